package network_test

import (
	"strings"
	"testing"
	"time"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter"
	"github.com/siftbus/siftbus/routing"
	"github.com/siftbus/siftbus/sim/network"
)

// pair has b0 publish ten events of 100 kB at once, at 1 s, to a subscriber on b1.
func pair(wire network.Wire) network.Plan {
	plan := network.Plan{
		Brokers:       make([]network.Broker, 2),
		Wire:          func(int, int) network.Wire { return wire },
		Subscriptions: []network.Subscription{{Home: 1, Filter: filter.MustCompile("")}},
		Publishers:    []network.Publisher{{Advertise: []*filter.Filter{filter.MustCompile("")}}},
	}
	plan.Brokers[0].Name, plan.Brokers[1].Name = "b0", "b1"
	for i := range time.Duration(10) {
		e := event.Event{Topic: "t", Raw: true, Body: make([]byte, 100_000)}
		plan.Events = append(plan.Events, network.Event{Event: e, At: time.Second - i})
	}
	return plan
}

func run(t *testing.T, plan network.Plan) *network.Record {
	t.Helper()
	record, err := network.Run(plan)
	if err != nil {
		t.Fatal(err)
	}
	return record
}

func near(got, want time.Duration) bool { return (got - want).Abs() < 3*time.Millisecond }

func TestEventsTakeTheDelayAndTheirTimeOnTheWire(t *testing.T) {
	record := run(t, pair(network.Wire{Delay: 30 * time.Millisecond, Bandwidth: 1e6}))
	if len(record.Streams[0]) != 11 || len(record.Links) != 1 || record.Links[0].AToB.Events.Messages != 10 {
		t.Fatalf("the stream is %v, and the links %v", record.Streams[0], record.Links)
	}
	for i, entry := range record.Streams[0][1:] {
		if want := time.Duration(1030+100*(i+1)) * time.Millisecond; !near(entry.At, want) {
			t.Errorf("event %d arrived at %v, want %v", i, entry.At, want)
		}
	}
}

func TestControlMessagesPassQueuedEvents(t *testing.T) {
	plan := pair(network.Wire{Delay: 30 * time.Millisecond, Bandwidth: 1e6})
	on, _ := filter.MustCompile("").On("other")
	plan.Subscriptions = append(plan.Subscriptions, network.Subscription{Filter: on, From: 1100 * time.Millisecond})
	record := run(t, plan.WithPolicy(routing.Uniform(routing.Filtering)))
	if confirmed := record.Streams[1][0].At; !near(confirmed, 1160*time.Millisecond) {
		t.Errorf("confirmed at %v, which is not one round trip after 1.1 s", confirmed)
	}
}

func TestWhatAFullQueueDropsIsSentAgain(t *testing.T) {
	record := run(t, pair(network.Wire{Delay: time.Millisecond, Bandwidth: 1e8, Queue: 250_000}))
	if stream := record.Streams[0]; len(stream) != 11 || stream[10].At < 1200*time.Millisecond {
		t.Errorf("the stream is %v, want ten events of which the last waited for a probe", stream)
	}
}

func TestBadPlansAreRefused(t *testing.T) {
	for want, spoil := range map[string]func(*network.Plan){
		"no brokers":                           func(p *network.Plan) { p.Brokers = nil },
		`broker 1: its name "b0"`:              func(p *network.Plan) { p.Brokers[1].Name = "b0" },
		`broker 0: there is no broker "x"`:     func(p *network.Plan) { p.Brokers[0].Neighbors = []string{"x"} },
		"broker 0: unknown strategy":           func(p *network.Plan) { p.Brokers[0].Policy = routing.Uniform("x") },
		"subscription 0: there is no broker 2": func(p *network.Plan) { p.Subscriptions[0].Home = 2 },
		"event 3: there is no publisher 1":     func(p *network.Plan) { p.Events[3].Publisher = 1 },
		"event 4: invalid JSON":                func(p *network.Plan) { p.Events[4].Raw = false },
		"change 0: there is no broker -1":      func(p *network.Plan) { p.Changes = []network.Change{{Brokers: []int{-1}}} },
	} {
		plan := pair(network.DefaultWire)
		spoil(&plan)
		if _, err := network.Run(plan); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
