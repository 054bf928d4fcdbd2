package conformance

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/routing"
	"github.com/siftbus/siftbus/sim/network"
)

func eachShapeAndMix(t *testing.T, test func(t *testing.T, r *rand.Rand, shape func(n int) graph, m mix)) {
	for i, shape := range shapes {
		for j, m := range mixes {
			t.Run(shape.name+"/"+m.name, func(t *testing.T) {
				t.Parallel()
				r := rand.New(rand.NewPCG(uint64(i), uint64(j)))
				test(t, r, func(n int) graph { return shape.build(r, n) }, m)
			})
		}
	}
}

func TestEachMatchArrivesOnceAndInOrder(t *testing.T) {
	slow(t)
	eachShapeAndMix(t, func(t *testing.T, r *rand.Rand, shape func(int) graph, m mix) {
		for _, n := range []int{3, 9} {
			tr := newTrial(r, shape(n), m, calm)
			o := run(t, tr.plan)
			if faults := tr.faults(o); len(faults) > 0 || o.Delivered == 0 {
				t.Errorf("%d brokers, %d delivered: %q", n, o.Delivered, faults)
			}
		}
	})
}

func TestLargeZonesConform(t *testing.T) {
	slow(t)
	r := rand.New(rand.NewPCG(1, 1))
	tr := newTrial(r, zones(2*routing.MeshLimit+4, 2), mixes[len(mixes)-1], calm)
	if faults := tr.faults(run(t, tr.plan)); len(faults) > 0 {
		t.Error(faults)
	}
}

// An event may cross a link on the way to its matcher, and again on the way from it.
func TestALinkCarriesAnEventOnce(t *testing.T) {
	t.Parallel()
	type crossing struct {
		link edge
		lane routing.Lane
		id   event.ID
	}
	eachShapeAndMix(t, func(t *testing.T, r *rand.Rand, shape func(int) graph, m mix) {
		g := newGenerator(r, shape(8), m)
		g.subscribe(20, g.all(), 500*ms)
		g.publishThroughout(500 * ms)
		g.plan.Settle = 1000 * ms
		crossed := map[crossing]bool{}
		g.plan.Tap = func(from, to int, p *routing.Packet) *routing.Packet {
			for _, e := range eventsOf(p) {
				c := crossing{edge{min(from, to), max(from, to)}, p.Lane, e.ID}
				if crossed[c] {
					t.Errorf("twice: %+v", c)
				}
				crossed[c] = true
			}
			return p
		}
		if o := runLossless(t, g.plan); len(crossed) == 0 || int64(len(crossed)) != o.Traffic.Events.Messages {
			t.Errorf("%d crossings, and %d counted", len(crossed), o.Traffic.Events.Messages)
		}
	})
}

func eventsOf(p *routing.Packet) (events []event.Event) {
	if p.Batch == nil {
		return nil
	}
	for rest := p.Batch.Events; len(rest) > 0; {
		events = append(events, event.Event{})
		_, rest, _ = rest.Next(&events[len(events)-1])
	}
	return events
}

func TestTheSameSeedGivesTheSameRun(t *testing.T) {
	t.Parallel()
	var last *network.Record
	for seed := range uint64(2 * len(weathers)) {
		first, second := run(t, seededTrial(seed).plan).Record, run(t, seededTrial(seed).plan).Record
		if !reflect.DeepEqual(first, second) || reflect.DeepEqual(first, last) {
			t.Errorf("seed %d: the run depends on something else than its seed", seed)
		}
		last = first
	}
}
