package conformance

import (
	"slices"
	"testing"
	"time"

	"github.com/siftbus/siftbus/routing"
	"github.com/siftbus/siftbus/sim/network"
)

func (o *outcome) mustHaveResent(t *testing.T) {
	t.Helper()
	if !slices.ContainsFunc(o.Events, func(e network.EventRecord) bool { return e.Resent }) {
		t.Error("nothing was sent again, so there was no race")
	}
}

func TestEventsKeepTheirOrderWhenTheEntryChanges(t *testing.T) {
	eachStrategy(t, func(t *testing.T, policy routing.Policy) {
		for _, kind := range []network.ChangeKind{network.Crash, network.Leave, network.Pause} {
			s := newScript(zones(3, 1), policy)
			// What the first entry sent is still on its way when the second one's copies arrive.
			s.Wire = func(from, _ int) network.Wire {
				return network.Wire{Delay: []time.Duration{80 * ms, ms, ms}[from]}
			}
			s.subscribe(2, "", 0, 0)
			s.stream(0, 300, 500*ms, 2*ms)
			s.change(900*ms, kind, 0)
			s.change(5*time.Second, network.Resume, 0)
			s.mustDeliver(t, 300).mustHaveResent(t)
		}
	})
}

func TestEventsKeepTheirOrderWhenTheMatcherChanges(t *testing.T) {
	t.Parallel()
	for _, kind := range []network.ChangeKind{network.Crash, network.Leave, network.Cut, network.SetPolicy} {
		s := newScript(zones(4, 1), hashedByX)
		s.delay(20 * ms)
		s.subscribe(1, "", 0, 0)
		for i := range 400 {
			s.publish(0, i%20, 500*ms+time.Duration(i)*ms)
		}
		if c := s.change(700*ms, kind, 2, 3); kind == network.SetPolicy {
			c.Brokers, c.Policy = []int{0}, routing.Uniform(routing.Filtering)
		}
		s.change(5*time.Second, network.Heal, 2, 3)
		s.mustDeliver(t, 400).mustHaveResent(t)
	}
}

func TestALateConfirmationOfAWithdrawnClaimIsIgnored(t *testing.T) {
	t.Parallel()
	s := newScript(chain(2), routing.Uniform(routing.Flooding))
	s.delay(200 * ms)
	s.publish(0, 0, 0)
	for at, strategy := range []string{routing.Filtering, routing.Flooding, routing.Filtering} {
		s.change(time.Second+time.Duration(at)*120*ms, network.SetPolicy, 0).Policy = routing.Uniform(strategy)
	}
	// The home subscribes while it knows of no claim. Its confirmation of the first claim arrives
	// at 1.4 s, and the filter not until 1.64 s.
	s.subscribe(1, "", 1350*ms, 0)
	s.stream(0, 20, 1410*ms, 10*ms)
	s.mustDeliver(t, 20)
}

func TestAMatcherAnswersOnlyAfterItsHomes(t *testing.T) {
	t.Parallel()
	s := newScript(zones(3, 1), hashedByX)
	s.change(0, network.Slow, 2).Delay = 100 * ms
	s.subscribe(2, "", 0, 0)
	s.stream(0, 50, time.Second, ms)
	o := s.mustDeliver(t, 50)
	for _, entry := range o.Streams[0][1:] {
		if o.Events[entry.Event].Answered.Before(entry.Moment) {
			t.Errorf("event %d was acknowledged before its home had it", entry.Event)
		}
	}
	if o.Brokers[1].Matched == 0 {
		t.Error("no event had a matcher between its entry and its home")
	}
}

func TestBrokersThatMatchForEachOtherDoNotDeadlock(t *testing.T) {
	t.Parallel()
	s := newScript(chain(2), hashedByX)
	s.delay(20 * ms)
	// Each way there is several times more than a channel's window, all at once.
	key := make([]byte, 256<<10)
	for b := range 2 {
		s.subscribe(b, "", 0, 0)
		for x := range 100 {
			s.publish(b, x, 200*ms+time.Duration(x/50)).Key = key
		}
	}
	s.mustDeliver(t, 400)
}
