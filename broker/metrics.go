package broker

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
)

// newMetrics returns the registry that /metrics serves.
func (b *Broker) newMetrics() *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), collector{b})
	return registry
}

// collector reads the counts that the broker keeps anyway, so metrics cost nothing between scrapes.
// No label comes from a client: the only one that is not fixed is a peer's name.
type collector struct{ *Broker }

// Describe sends nothing, which makes this an unchecked collector: the links come and go.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	emit := func(kind prometheus.ValueType) func(name, help string, value float64, label ...string) {
		return func(name, help string, value float64, label ...string) {
			labels := prometheus.Labels{}
			if len(label) == 2 {
				labels[label[0]] = label[1]
			}
			out <- prometheus.MustNewConstMetric(prometheus.NewDesc("siftbus_"+name, help, nil, labels), kind, value)
		}
	}
	counter, gauge := emit(prometheus.CounterValue), emit(prometheus.GaugeValue)
	s := c.hub.Stats()

	counter("events_published_total", "Events taken from clients.", float64(s.Published))
	counter("events_received_total", "Events from other brokers.", float64(s.Received))
	counter("events_refused_total", "Events that were refused, each with an error to its publisher.", float64(s.Refused))
	counter("events_delivered_total", "Events for subscribers, once for each subscription matched.", float64(s.Delivered))
	counter("events_unmatched_total", "Events that no subscription here matched.", float64(s.Unmatched))
	counter("copies_sent_total", "Times that an event was sent to another broker.", float64(s.CopiesSent))
	counter("copies_filtered_total", "Times that another broker was left out because none of its filters matched.", float64(s.CopiesSpared))
	const dropped = "Deliveries that were dropped, each with a gap to its subscriber."
	counter("events_dropped_total", dropped, float64(s.DroppedSlowReader), "reason", "slow_reader")
	counter("events_dropped_total", dropped, float64(s.DroppedBrokerFull), "reason", "broker_full")
	counter("events_dropped_total", dropped, float64(s.DroppedOvertaken), "reason", "overtaken")
	counter("events_dropped_total", dropped, float64(s.Shed), "reason", "peer_unreachable")
	counter("match_seconds_total", "Time spent reading and matching events.", s.Matching.Seconds())

	const queued = "Bytes waiting to be sent."
	gauge("queue_bytes", queued, float64(s.QueuedBytes), "for", "subscribers")
	gauge("queue_bytes", queued, float64(s.Report.QueuedBytes), "for", "peers")
	gauge("connections", "Open TCP connections to the gRPC and HTTP listeners.", float64(c.connections.Load()))
	gauge("subscriptions", "Subscriptions of this broker's clients.", float64(s.Subscriptions))
	gauge("remote_filters", "Filters held for other brokers.", float64(s.RemoteFilters))
	gauge("claim_regions", "Regions in this broker's claim.", float64(len(s.Claims)))
	reachable := 0
	for _, m := range s.Members {
		reachable += int(oneIf(m.Reachable))
	}
	const members = "Brokers in the overlay, this one included."
	gauge("members", members, float64(reachable), "state", "reachable")
	gauge("members", members, float64(len(s.Members)-reachable), "state", "unreachable")

	for _, l := range c.links.Links() {
		gauge("link_up", "Whether the link is up.", oneIf(l.Up), "peer", l.Peer)
		gauge("link_round_trip_seconds", "The link's last round trip.", l.RoundTripMs/1000, "peer", l.Peer)
		counter("link_sent_events_total", "Events sent on the link.", float64(l.EventsSent), "peer", l.Peer)
		counter("link_sent_bytes_total", "Bytes sent on the link.", float64(l.BytesSent), "peer", l.Peer)
		counter("link_received_events_total", "Events received on the link.", float64(l.EventsReceived), "peer", l.Peer)
		counter("link_received_bytes_total", "Bytes received on the link.", float64(l.BytesReceived), "peer", l.Peer)
	}
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
