package conformance

import (
	"flag"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/siftbus/siftbus/sim/network"
)

var (
	seeds    = flag.Uint64("seeds", 200, "how many seeds the fault search tries")
	onlySeed = flag.Uint64("seed", 0, "the one seed that the fault search replays")
)

// rareSeeds reach races that the first thousands of seeds seldom do. They are always tried.
var rareSeeds = []uint64{5178, 264, 378, 1308, 1874, 2609, 2619, 3979, 5089, 12054}

// recovery is how long after the last fault everything must work again.
const recovery = 8 * time.Second

// trial is a random plan, which ends with events that must all arrive.
type trial struct {
	plan      network.Plan
	weather   weather
	recovered time.Duration
}

func newTrial(r *rand.Rand, shape graph, m mix, w weather) trial {
	g := newGenerator(r, shape, m)
	end := w.fill(g)
	g.publishThroughout(end)
	if w.name != calm.name {
		end += recovery
	}
	g.publish(10, end, 100*ms)
	g.plan.Settle = 2 * time.Second
	return trial{g.plan, w, end}
}

func seededTrial(seed uint64) trial {
	r := rand.New(rand.NewPCG(seed, 1))
	return newTrial(r, pick(r, shapes...).build(r, 3+r.IntN(5)), pick(r, mixes...), weathers[seed%uint64(len(weathers))])
}

func (tr trial) faults(o *outcome) []string {
	faults := append(o.faults(tr.weather.lossless), o.lossesSince(tr.recovered)...)
	return append(faults, o.unrecovered()...)
}

func TestFaultSearch(t *testing.T) {
	slow(t)
	tried := slices.Clone(rareSeeds)
	for seed := range *seeds {
		tried = append(tried, seed+1)
	}
	if *onlySeed != 0 {
		tried = []uint64{*onlySeed}
	}
	delivered, missed := 0, 0
	for _, seed := range tried {
		tr := seededTrial(seed)
		o := run(t, tr.plan)
		delivered, missed = delivered+o.Delivered, missed+o.Missed
		if *onlySeed != 0 {
			o.describe(t.Logf)
		}
		if faults := tr.faults(o); len(faults) > 0 {
			t.Errorf("%s: %d faults, the first: %s\n\tgo test ./sim/conformance -run TestFaultSearch -v -seed %d", tr.weather.name, len(faults), faults[0], seed)
		}
	}
	t.Logf("%d events delivered, %d missed", delivered, missed)
	if len(tried) >= 100 && (delivered == 0 || missed == 0) {
		t.Error("the search is too gentle to show anything")
	}
}
