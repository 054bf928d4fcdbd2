package conformance

import (
	"fmt"
	"testing"
	"time"

	"github.com/siftbus/siftbus/routing"
	"github.com/siftbus/siftbus/sim/network"
)

func TestEitherOfTwoAlikeSubscribersMayLeave(t *testing.T) {
	eachStrategy(t, func(t *testing.T, policy routing.Policy) {
		for _, pair := range [][2]string{{"x >= 10", "x >= 10"}, {"x >= 0", "x >= 10"}, {"x >= 10", "x >= 0"}} {
			s := newScript(chain(3), policy)
			leaves, stays := s.subscribe(0, pair[0], 0, 150*ms), s.subscribe(0, pair[1], 10*ms, 0)
			s.stream(2, 100, 100*ms, ms)
			o := runLossless(t, s.Plan)
			if got, want := len(o.Streams[stays])-1, len(o.matches[stays]); got != want {
				t.Errorf("%q: the one that stayed got %d events of %d", pair, got, want)
			}
			if left := o.Streams[leaves]; len(left) < 3 || left[len(left)-1].Kind != network.Unsubscribed {
				t.Errorf("%q: the one that left saw %v", pair, left)
			}
		}
	})
}

func TestAnEventRightAfterTheConfirmationArrives(t *testing.T) {
	eachStrategy(t, func(t *testing.T, policy routing.Policy) {
		s := newScript(chain(3), policy)
		for x := range 1000 {
			at := time.Duration(x) * 3 * ms
			s.publish(2, x, at).Awaits = []int{s.subscribe(0, fmt.Sprint("x == ", x), at, 0)}
			if x%250 == 100 {
				s.change(at, network.Crash, 2)
				s.change(at+ms, network.Start, 2)
			}
		}
		s.mustDeliver(t, 1000)
	})
}

func TestARestartedBrokerLearnsTheFilters(t *testing.T) {
	eachStrategy(t, func(t *testing.T, policy routing.Policy) {
		s := newScript(chain(3), policy)
		s.subscribe(0, "x < 5", 0, 0)
		s.change(100*ms, network.Crash, 2)
		s.change(200*ms, network.Start, 2)
		s.stream(2, 10, 201*ms, 100*ms)
		if o := s.mustDeliver(t, 5); o.Events[0].Handled[0].Broker != 2 {
			t.Errorf("the events entered at %v", o.Events[0].Handled)
		}
	})
}

func TestAFilterThatComesAndGoesWhileALinkReconnects(t *testing.T) {
	eachStrategy(t, func(t *testing.T, policy routing.Policy) {
		s := newScript(chain(3), policy)
		s.publish(2, 99, 0)
		for at := 100 * ms; at < 140*ms; at += 2 * ms {
			s.subscribe(0, "x < 5", at, at+ms)
			if at%(6*ms) == 0 {
				s.change(at+ms/2, network.Reset, 1)
			}
		}
		s.subscribe(0, "x < 5", 140*ms, 0)
		for entry := range 3 {
			s.stream(entry, 10, time.Second, ms)
		}
		s.mustDeliver(t, 15)
	})
}

func TestARollingRestartLosesNothing(t *testing.T) {
	eachStrategy(t, func(t *testing.T, policy routing.Policy) {
		s := newScript(zones(3, 1), policy)
		s.Jitter = 2 * ms
		for b := range 3 {
			at := time.Duration(1+2*b) * 300 * ms
			s.subscribe(b, "", 0, 0)
			s.stream(b, 700, 100*ms, 3*ms)
			s.change(at, network.Leave, b)
			s.change(at+200*ms, network.Start, b)
		}
		for i, b := range s.mustDeliver(t, 3*3*700).Brokers {
			if !b.Stopped.Happened() || !b.Running {
				t.Errorf("broker %d did not restart", i)
			}
		}
	})
}

func TestABacklogThatOverflowsGivesAGap(t *testing.T) {
	t.Parallel()
	s := newScript(chain(2), routing.Uniform(routing.Filtering))
	s.Brokers[0].PeerQueue = 10_000
	s.subscribe(1, "", 0, 0)
	s.stream(0, 500, 100*ms, 10*ms)
	s.change(200*ms, network.Cut, 0)
	s.change(4500*ms, network.Heal, 0)
	o := run(t, s.Plan)
	if faults := append(o.faults(false), o.unrecovered()...); len(faults) > 0 || o.Gaps != 1 || o.Missed == 0 {
		t.Errorf("%d missed, %d gaps, %q", o.Missed, o.Gaps, faults)
	}
}

// So much changes behind a partition that the home sends its filters afresh, and not the changes.
func TestChurnBehindAPartitionIsNotReplayed(t *testing.T) {
	t.Parallel()
	const churn = 15_000
	s := newScript(chain(2), routing.Uniform(routing.Filtering))
	s.subscribe(1, "x == 1", 0, 0)
	s.change(100*ms, network.Cut, 0)
	for i := range time.Duration(churn) {
		s.Subscriptions = append(s.Subscriptions, network.Subscription{
			Home: 1, Filter: on("other", ""), From: 3*time.Second + i*ms/10, Until: 3*time.Second + i*ms/10 + ms/20,
		})
	}
	s.subscribe(1, "x == 2", 4900*ms, 0)
	s.change(5*time.Second, network.Heal, 0)
	s.stream(0, 4, 7*time.Second, ms)
	updates := 0
	s.Tap = func(_, _ int, p *routing.Packet) *routing.Packet {
		if p.Control != nil {
			updates += len(p.Control.Updates)
		}
		return p
	}
	if o := s.mustDeliver(t, 2); updates >= churn || o.Brokers[0].Report.RemoteFilters != 2 {
		t.Errorf("%d updates were sent, and %d filters are held", updates, o.Brokers[0].Report.RemoteFilters)
	}
}
