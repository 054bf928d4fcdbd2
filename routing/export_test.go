package routing_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter"
	"github.com/siftbus/siftbus/routing"
)

// many is more filters than a node handles in one piece.
const many = 7000

// crowdedChain is three brokers, of which the second has many subscriptions and the third one.
func crowdedChain(first routing.Policy) *bench {
	b := newChain(routing.Config{Policy: first}, routing.Config{}, routing.Config{})
	for i := range many {
		b.nodes[1].Subscribe(filter.MustCompile(fmt.Sprint("x == ", i)), func(routing.Confirmation) {})
	}
	b.nodes[2].Subscribe(filter.MustCompile("x == -1"), func(routing.Confirmation) {})
	b.settle()
	return b
}

func reading(t *testing.T, topic, body string) *event.Reader {
	t.Helper()
	var r event.Reader
	if err := r.Read(&event.Event{Topic: topic, Body: []byte(body)}); err != nil {
		t.Fatal(err)
	}
	return &r
}

func TestAClaimThatKeepsChangingIsConfirmed(t *testing.T) {
	b := crowdedChain(routing.Uniform(routing.Flooding))
	for i := range 30 {
		b.nodes[0].SetPolicy(routing.Policy{
			{Topics: "steady", Strategy: routing.Filtering}, {Topics: fmt.Sprint("t", i), Strategy: routing.Filtering},
		})
		b.step()
	}
	if homes := b.nodes[0].TraceHomes(reading(t, "steady", `{"x": -2}`)); len(homes) != 0 {
		t.Errorf("an event that nobody wants still goes to %+v", homes)
	}
	if homes := b.nodes[0].TraceHomes(reading(t, "steady", `{"x": 6999}`)); len(homes) != 1 || !homes[0].Matched {
		t.Errorf("a wanted event goes to %+v", homes)
	}
}

func TestTheFiltersOfABrokerThatLeftCountForNothingWhileTheyAreRemoved(t *testing.T) {
	b := crowdedChain(routing.Uniform(routing.Filtering))
	b.nodes[0].LinkUp(routing.Member{Name: "b2", Boot: 3})
	b.nodes[2].LinkUp(routing.Member{Name: "b0", Boot: 1})
	b.settle()
	b.nodes[1].Leave()
	b.step()
	matcher, pieces := b.nodes[0], 0
	for ; matcher.Flush(); pieces++ {
		var s routing.Sorter
		s.Begin(matcher, routing.Origin{}, routing.AsMatcher)
		for x := range 100 {
			s.Sort(reading(t, "t", fmt.Sprintf(`{"x": %d}`, x)))
		}
		matcher.Send(s.End(), func([]string) {})
	}
	if report := matcher.Report(); pieces < 2 || report.CopiesSent != 0 || report.RemoteFilters != 1 {
		t.Errorf("after %d pieces, %d events were sent and %d filters are held", pieces, report.CopiesSent, report.RemoteFilters)
	}
}

// Dropping this many filters for an absent peer has the export start afresh, from within its scan.
func TestAResyncThatBeginsDuringAScanLeavesNoFilterOut(t *testing.T) {
	b := newChain(routing.Config{Policy: routing.Uniform(routing.Filtering)}, routing.Config{})
	matcher, home := b.nodes[0], b.nodes[1]
	for i := range 3 * many {
		f, _ := filter.MustCompile("").On(fmt.Sprint("t", i))
		home.Subscribe(f, func(routing.Confirmation) {})
	}
	b.settle()
	matcher.SetPolicy(routing.Policy{{Topics: "t0", Strategy: routing.Filtering}})
	b.step()
	home.LinkDown(1)
	for range 3 {
		b.now = b.now.Add(500 * time.Millisecond)
		home.Tick(b.now)
	}
	b.settle()
	home.LinkUp(routing.Member{Name: "b0", Boot: 1})
	b.settle()
	if homes := matcher.TraceHomes(reading(t, "t0", "{}")); len(homes) != 1 || !homes[0].Matched || matcher.Report().RemoteFilters != 1 {
		t.Errorf("the event goes to %+v, and %d filters are held", homes, matcher.Report().RemoteFilters)
	}
}
