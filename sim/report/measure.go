// Package report shows the outcome of a simulation: as a table, a web page or one chart.
package report

import (
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/siftbus/siftbus/sim"
)

// measure is a row of the table, or what a chart shows.
type measure struct {
	label  string
	of     func(sim.Result) float64
	format func(float64) string
	where  func(sim.Result) string // names the broker or the link, if it is about one
}

type section struct {
	title    string
	isCost   bool // less is better
	measures []measure
}

func counted[N int | int64](label string, of func(sim.Result) N) measure {
	return measure{label: label, of: func(r sim.Result) float64 { return float64(of(r)) }, format: count}
}

func sized(label string, of func(sim.Result) int64) measure {
	m := counted(label, of)
	m.format = size
	return m
}

func timed(label string, of func(sim.Result) float64) measure {
	return measure{label: label, of: of, format: func(ms float64) string { return fmt.Sprintf("%.1f ms", ms) }}
}

func (m measure) at(where func(sim.Result) string) measure {
	m.where = where
	return m
}

func count(x float64) string { return humanize.Comma(int64(math.Round(x))) }
func size(x float64) string  { return humanize.Bytes(uint64(math.Round(x))) }

var (
	totalBytes    = sized("total bytes", func(r sim.Result) int64 { return r.TotalBytes })
	eventBytes    = sized("event bytes", func(r sim.Result) int64 { return r.EventBytes })
	controlBytes  = sized("control bytes", func(r sim.Result) int64 { return r.ControlBytes })
	ackBytes      = sized("acknowledgement bytes", func(r sim.Result) int64 { return r.AckBytes })
	eventMessages = counted("event messages", func(r sim.Result) int64 { return r.EventMessages })
	needless      = counted("needless forwards", func(r sim.Result) int64 { return r.NeedlessForwards })
	largestTable  = counted("largest table", func(r sim.Result) int { return r.RemoteFiltersMax })
	latencyP99    = timed("latency p99", func(r sim.Result) float64 { return r.LatencyP99 })
	confirmP99    = timed("time to confirm p99", func(r sim.Result) float64 { return r.ConfirmP99 })
	busiestBroker = sized("busiest broker", func(r sim.Result) int64 { return r.BusiestBrokerBytes }).
			at(func(r sim.Result) string { return r.BusiestBroker })
	busiestLink = sized("busiest link", func(r sim.Result) int64 { return r.BusiestLinkBytes }).
			at(func(r sim.Result) string { return r.BusiestLink })
)

var sections = []section{
	{"Deliveries", false, []measure{
		counted("expected", func(r sim.Result) int { return r.Expected }),
		counted("delivered", func(r sim.Result) int { return r.Delivered }),
		counted("missed", func(r sim.Result) int { return r.Missed }),
		counted("repeated", func(r sim.Result) int { return r.Repeated }),
		counted("not matching", func(r sim.Result) int { return r.Wrong }),
		counted("gaps reported", func(r sim.Result) int { return r.Gaps }),
	}},
	{"Traffic", true, []measure{
		eventMessages,
		counted("control messages", func(r sim.Result) int64 { return r.ControlMessages }),
		needless, eventBytes, controlBytes, ackBytes, totalBytes, busiestBroker, busiestLink,
	}},
	{"Tables", true, []measure{
		counted("remote filters", func(r sim.Result) int { return r.RemoteFiltersTotal }),
		largestTable,
	}},
	{"Time", true, []measure{
		timed("latency p50", func(r sim.Result) float64 { return r.LatencyP50 }),
		latencyP99,
		timed("time to confirm p50", func(r sim.Result) float64 { return r.ConfirmP50 }),
		confirmP99,
	}},
}

func (m measure) values(results []sim.Result) (values []float64) {
	for _, r := range results {
		values = append(values, m.of(r))
	}
	return values
}

// table is figures with a column for each strategy.
type table []group

type group struct {
	Title string
	Rows  []row
}

type row struct {
	Label string
	Cells []cell
}

type cell struct {
	Text, Where string
	Best        bool
}

func (m measure) row(results []sim.Result, isCost bool) row {
	r, values := row{Label: m.label}, m.values(results)
	least, most := m.format(slices.Min(values)), m.format(slices.Max(values))
	for i, value := range values {
		c := cell{Text: m.format(value)}
		if c.Best = isCost && c.Text == least && least != most; m.where != nil {
			c.Where = m.where(results[i])
		}
		r.Cells = append(r.Cells, c)
	}
	return r
}

func resultsTable(o *sim.Outcome) (t table) {
	for _, s := range sections {
		g := group{Title: s.title}
		for _, m := range s.measures {
			g.Rows = append(g.Rows, m.row(o.Results, s.isCost))
		}
		t = append(t, g)
	}
	if o.Sweep != nil {
		g := group{Title: "Total bytes by " + o.Sweep.Parameter}
		for _, p := range o.Sweep.Points {
			r := totalBytes.row(p.Results, true)
			r.Label = humanize.Commaf(p.Value)
			g.Rows = append(g.Rows, r)
		}
		t = append(t, g)
	}
	return t
}

func summary(o *sim.Outcome) string {
	several := func(n int, noun string) string {
		if n != 1 {
			noun += "s"
		}
		return count(float64(n)) + " " + noun
	}
	return fmt.Sprintf("%s, %s, %s, %s from %s, seed %d", several(o.Brokers, "broker"), several(o.Links, "link"),
		several(o.Subscriptions, "subscription"), several(o.Events, "event"), several(o.Publishers, "publisher"), o.Seed)
}

// crossings says where along a sweep the recommendation changes.
func crossings(s *sim.Swept) string {
	text := fmt.Sprintf("By %s: %s", s.Parameter, s.Points[0].Recommended)
	if !slices.ContainsFunc(s.Points, func(p sim.Point) bool { return p.Recommended != s.Points[0].Recommended }) {
		return text + " throughout."
	}
	text += " at " + humanize.Commaf(s.Points[0].Value)
	for i, p := range s.Points[1:] {
		if p.Recommended != s.Points[i].Recommended {
			text += fmt.Sprintf(", %s from %s", p.Recommended, humanize.Commaf(p.Value))
		}
	}
	return text + "."
}
