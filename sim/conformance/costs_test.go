package conformance

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/routing"
	"github.com/siftbus/siftbus/sim/network"
)

func TestFloodingCostsOneMessageForEachOtherBroker(t *testing.T) {
	t.Parallel()
	const n, each = 12, 5
	for _, shape := range shapes {
		s := newScript(shape.build(rand.New(rand.NewPCG(1, 2)), n), routing.Uniform(routing.Flooding))
		for b := range n {
			s.stream(b, each, 0, ms)
		}
		if o := s.mustDeliver(t, 0); o.Traffic.Events.Messages != n*each*(n-1) {
			t.Errorf("%s: %d messages, want %d", shape.name, o.Traffic.Events.Messages, n*each*(n-1))
		}
	}
}

func TestFilteringCostsTheLinksToMatchingHomes(t *testing.T) {
	t.Parallel()
	const n = 15
	r, parent := rand.New(rand.NewPCG(3, 4)), func(b int) int { return (b - 1) / 2 }
	s := newScript(tree(n, parent), routing.Uniform(routing.Filtering))
	want, deliveries := 0, 0
	for x := range 50 {
		entry, links := r.IntN(n), map[int]bool{} // a link goes by its lower end
		for _, home := range r.Perm(n)[:r.IntN(5)] {
			s.subscribe(home, fmt.Sprint("x == ", x), 0, 0)
			deliveries++
			for a, b := entry, home; a != b; a, b = min(a, b), parent(max(a, b)) {
				links[max(a, b)] = true
			}
		}
		s.publish(entry, x, time.Second)
		want += len(links)
	}
	if o := s.mustDeliver(t, deliveries); o.Traffic.Events.Messages != int64(want) {
		t.Errorf("%d messages, want %d", o.Traffic.Events.Messages, want)
	}
}

func TestFiltersThatCoverNoneReachEveryOtherBroker(t *testing.T) {
	t.Parallel()
	const n, filters = 7, 100
	s := newScript(ring(n), routing.Uniform(routing.Filtering))
	for x := range filters {
		s.subscribe(x%n, fmt.Sprint("x == ", x), 0, 0)
	}
	held := 0
	for _, b := range s.mustDeliver(t, 0).Brokers {
		held += b.Report.RemoteFilters
	}
	if held != filters*(n-1) {
		t.Errorf("%d remote entries, want %d", held, filters*(n-1))
	}
}

// A threshold is sent only if it is the lowest so far, which the i-th is with a chance of 1/i.
func TestRandomThresholdsSendAboutLnNFilters(t *testing.T) {
	t.Parallel()
	const n, runs = 100, 50
	r, sent, lowestSoFar := rand.New(rand.NewPCG(5, 6)), 0, 0
	for range runs {
		s, lowest := newScript(chain(2), routing.Uniform(routing.Filtering)), n
		for i, threshold := range r.Perm(n) {
			s.subscribe(0, fmt.Sprint("x > ", threshold), time.Duration(i)*ms, 0)
			if threshold < lowest {
				lowest, lowestSoFar = threshold, lowestSoFar+1
			}
		}
		s.Tap = func(_, _ int, p *routing.Packet) *routing.Packet {
			for i := 0; p.Control != nil && i < len(p.Control.Updates); i++ {
				if p.Control.Updates[i].Op == routing.AddFilter {
					sent++
				}
			}
			return p
		}
		if held := s.mustDeliver(t, 0).Brokers[1].Report.RemoteFilters; held != 1 {
			t.Errorf("%d filters are held at the end, want 1", held)
		}
	}
	// The mean of 50 runs has a standard deviation of 0.27.
	if mean, want := float64(sent)/runs, math.Log(n)+0.58; sent != lowestSoFar || math.Abs(mean-want) > 0.8 {
		t.Errorf("%d filters sent, want %d; %.2f a run, want about %.2f", sent, lowestSoFar, mean, want)
	}
}

func TestRendezvousSpreadsTheFiltersOfOneTopic(t *testing.T) {
	slow(t)
	const n, filters, slices = 8, 80_000, 64
	cells := routing.Cells{Field: fieldX}
	for i := 1; i < slices; i++ {
		cells.Cuts = append(cells.Cuts, float64(i*filters/slices))
	}
	s := newScript(zones(n, 1), routing.Policy{{Topics: "t", Strategy: routing.Rendezvous, Cells: cells}})
	for x := range filters {
		s.subscribe(x%n, fmt.Sprintf("x in %d..%d", x, x+2), 0, 0)
	}
	for b := range n {
		s.publish(b, 9_999*b+5, time.Second)
	}
	for i, b := range s.mustDeliver(t, 3*n).Brokers {
		if held := b.Report.RemoteFilters; held == 0 || held > filters/n*3/2 {
			t.Errorf("broker %d holds %d filters, and its share is %d", i, held, filters/n)
		}
	}
}

func TestManyTopicsKeepClaimsAndControlTrafficBounded(t *testing.T) {
	slow(t)
	const count, batch = 100_000, 10
	for _, format := range []string{"t%d", "sensors.s%d.temperature"} {
		s := newScript(chain(2), routing.Uniform(routing.Advertisement))
		s.Subscriptions = []network.Subscription{{Home: 1, Filter: on(fmt.Sprintf(format, count-1), "")}}
		for i := range count {
			e := event.Event{Topic: fmt.Sprintf(format, i), Raw: true}
			s.Events = append(s.Events, network.Event{Event: e, At: time.Duration(i/batch) * ms / 10})
		}
		claims, regions := 0, 0
		s.Tap = func(_, _ int, p *routing.Packet) *routing.Packet {
			if p.Control != nil && p.Control.Claim != nil {
				claims, regions = claims+1, max(regions, len(p.Control.Claim.Regions))
			}
			return p
		}
		o := s.mustDeliver(t, 1)
		if claims > 50 || regions > 128 || o.Traffic.Control.Bytes > 100<<10 || o.Traffic.Events.Messages > count/10 {
			t.Errorf("%s: %d claims of up to %d regions, and traffic of %+v", format, claims, regions, o.Traffic)
		}
	}
}
