package sim

import (
	"time"

	"github.com/siftbus/siftbus/sim/network"
	"github.com/siftbus/siftbus/sim/oracle"
	"github.com/siftbus/siftbus/sim/topology"
)

// Outcome is the answer to a scenario.
type Outcome struct {
	Name string `json:"name"`
	Seed uint64 `json:"seed"`
	Comparison
	Sweep *Swept `json:"sweep,omitempty"`

	Scenario Scenario        `json:"-"`
	Graph    *topology.Graph `json:"-"`
}

// Swept is the comparisons of a sweep, by ascending value.
type Swept struct {
	Parameter string  `json:"parameter"`
	Points    []Point `json:"points"`
}

// Point is the comparison at one value of a sweep.
type Point struct {
	Value float64 `json:"value"`
	Comparison
}

// Comparison is the results of all the strategies on the same network, clients and faults.
type Comparison struct {
	Brokers        int      `json:"brokers"`
	Links          int      `json:"links"`
	Subscriptions  int      `json:"subscriptions"` // those that churn adds included
	Events         int      `json:"events"`
	Publishers     int      `json:"publishers"`
	Recommended    string   `json:"recommended"`
	Recommendation string   `json:"recommendation"`
	Results        []Result `json:"results"`
}

// Result is what one strategy delivered and what it cost. Traffic counts on each link that it
// crosses. The fields from Published to Gaps are those of [oracle.Tally].
type Result struct {
	Strategy  string `json:"strategy"`
	Published int    `json:"published"`
	Expected  int    `json:"expected"`
	Delivered int    `json:"delivered"`
	Missed    int    `json:"missed"`
	Repeated  int    `json:"repeated"`
	Extra     int    `json:"extra"`
	Wrong     int    `json:"wrong"`
	Gaps      int    `json:"gaps"`

	EventMessages   int64 `json:"event_messages"`
	EventBytes      int64 `json:"event_bytes"`
	ControlMessages int64 `json:"control_messages"`
	ControlBytes    int64 `json:"control_bytes"`
	AckMessages     int64 `json:"ack_messages"`
	AckBytes        int64 `json:"ack_bytes"`
	TotalBytes      int64 `json:"total_bytes"`
	// Formation is the traffic before the first client comes, which no other figure counts.
	FormationMessages int64 `json:"formation_messages"`
	FormationBytes    int64 `json:"formation_bytes"`
	// NeedlessForwards is how often a home was sent an event that nobody there wanted.
	NeedlessForwards int64 `json:"needless_forwards"`

	// The filters that brokers hold for others at the end: all of them, and the most at one.
	RemoteFiltersTotal int `json:"remote_filters_total"`
	RemoteFiltersMax   int `json:"remote_filters_max"`

	BusiestBroker      string `json:"busiest_broker"`
	BusiestBrokerBytes int64  `json:"busiest_broker_bytes"`
	BusiestLink        string `json:"busiest_link"`
	BusiestLinkBytes   int64  `json:"busiest_link_bytes"`

	LatencyP50 float64 `json:"latency_p50_ms"`
	LatencyP99 float64 `json:"latency_p99_ms"`
	LatencyMax float64 `json:"latency_max_ms"`
	ConfirmP50 float64 `json:"confirm_p50_ms"`
	ConfirmP99 float64 `json:"confirm_p99_ms"`

	BrokerLoads []int64    `json:"-"` // bytes in and out, by node
	LinkLoads   []LinkLoad `json:"-"`
}

// LinkLoad is the bytes that crossed between two nodes, either way.
type LinkLoad struct {
	A, B  int
	Bytes int64
}

func resultOf(strategy string, g *topology.Graph, record *network.Record, tally oracle.Tally) Result {
	traffic, formation := record.Traffic, record.Formation
	r := Result{
		Strategy: strategy, Published: tally.Published, Expected: tally.Expected, Delivered: tally.Delivered,
		Missed: tally.Missed, Repeated: tally.Repeated, Extra: tally.Extra, Wrong: tally.Wrong, Gaps: tally.Gaps,
		EventMessages: traffic.Events.Messages, EventBytes: traffic.Events.Bytes,
		ControlMessages: traffic.Control.Messages, ControlBytes: traffic.Control.Bytes,
		AckMessages: traffic.Acks.Messages, AckBytes: traffic.Acks.Bytes, TotalBytes: traffic.Bytes(),
		FormationMessages: formation.Control.Messages + formation.Acks.Messages, FormationBytes: formation.Bytes(),
		LatencyP50: percentile(tally.Latencies, 50), LatencyP99: percentile(tally.Latencies, 99), LatencyMax: percentile(tally.Latencies, 100),
		ConfirmP50: percentile(tally.Confirmations, 50), ConfirmP99: percentile(tally.Confirmations, 99),
	}
	for i, b := range record.Brokers {
		r.NeedlessForwards += b.Needless
		r.RemoteFiltersTotal += b.Report.RemoteFilters
		r.RemoteFiltersMax = max(r.RemoteFiltersMax, b.Report.RemoteFilters)
		load := b.Sent.Bytes() + b.Received.Bytes()
		if r.BrokerLoads = append(r.BrokerLoads, load); load > r.BusiestBrokerBytes {
			r.BusiestBroker, r.BusiestBrokerBytes = g.Nodes[i].Name, load
		}
	}
	for _, l := range record.Links {
		load := l.AToB.Bytes() + l.BToA.Bytes()
		if r.LinkLoads = append(r.LinkLoads, LinkLoad{l.A, l.B, load}); load > r.BusiestLinkBytes {
			r.BusiestLink, r.BusiestLinkBytes = g.Nodes[l.A].Name+" - "+g.Nodes[l.B].Name, load
		}
	}
	return r
}

// percentile is by nearest rank, in milliseconds.
func percentile(sorted []time.Duration, percent int) float64 {
	if len(sorted) == 0 {
		return 0
	}
	rank := (int64(len(sorted))*int64(percent) + 99) / 100
	return float64(sorted[rank-1].Microseconds()) / 1000
}
