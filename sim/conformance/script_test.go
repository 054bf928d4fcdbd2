package conformance

import (
	"fmt"
	"testing"
	"time"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/routing"
	"github.com/siftbus/siftbus/sim/network"
)

// script writes a plan by hand. Publisher i enters at broker i.
type script struct{ network.Plan }

func newScript(g graph, policy routing.Policy) *script {
	s := &script{network.Plan{Brokers: g.brokers, Settle: 2 * time.Second}.WithPolicy(policy)}
	for b := range g.brokers {
		s.Publishers = append(s.Publishers, network.Publisher{Entry: b})
	}
	return s
}

func (s *script) delay(d time.Duration) {
	s.Wire = func(int, int) network.Wire { return network.Wire{Delay: d} }
}

func (s *script) subscribe(home int, text string, from, until time.Duration) int {
	s.Subscriptions = append(s.Subscriptions, network.Subscription{Home: home, Filter: on("t", text), From: from, Until: until})
	return len(s.Subscriptions) - 1
}

func (s *script) publish(entry, x int, at time.Duration) *network.Event {
	e := event.Event{Topic: "t", Body: fmt.Appendf(nil, `{"x": %d}`, x)}
	s.Events = append(s.Events, network.Event{Event: e, At: at, Publisher: entry})
	return &s.Events[len(s.Events)-1]
}

// stream publishes x = 0, 1... at an interval.
func (s *script) stream(entry, count int, from, interval time.Duration) {
	for x := range count {
		s.publish(entry, x, from+time.Duration(x)*interval)
	}
}

func (s *script) change(at time.Duration, kind network.ChangeKind, brokers ...int) *network.Change {
	s.Changes = append(s.Changes, network.Change{At: at, Kind: kind, Brokers: brokers})
	return &s.Changes[len(s.Changes)-1]
}

// mustDeliver runs the script, which must make this many deliveries and lose nothing.
func (s *script) mustDeliver(t *testing.T, want int) *outcome {
	t.Helper()
	o := runLossless(t, s.Plan)
	if o.Delivered != want {
		t.Errorf("%d deliveries, want %d", o.Delivered, want)
	}
	return o
}

func eachStrategy(t *testing.T, test func(t *testing.T, policy routing.Policy)) {
	t.Parallel()
	for i, rule := range rules() {
		t.Run(mixes[i].name, func(t *testing.T) { test(t, routing.Policy{rule}) })
	}
}

var hashedByX = routing.Policy{{Topics: event.AllTopics, Strategy: routing.Rendezvous, Cells: routing.Cells{Field: fieldX, Hashed: 64}}}
