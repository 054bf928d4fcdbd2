package conformance

import (
	"slices"
	"testing"

	"github.com/siftbus/siftbus/routing"
	"github.com/siftbus/siftbus/sim/oracle"
)

// Each bug is planted on the wire, where it does what a broker with that bug would.
var plantedBugs = []struct {
	name   string
	breach oracle.BreachKind
	plant  func(p *routing.Packet)
}{
	{"covering narrows filters", oracle.SilentLoss, func(p *routing.Packet) {
		if p.Control == nil {
			return
		}
		control := *p.Control
		p.Control, control.Updates = &control, slices.Clone(control.Updates)
		for i, update := range control.Updates {
			if update.Op == routing.AddFilter && update.Filter.Text() == "" {
				control.Updates[i].Filter = on(update.Filter.Topic(), "x != nil")
			}
		}
	}},
	{"ids are scoped to the matcher", oracle.Repeated, func(p *routing.Packet) {
		if p.Lane == routing.DeliverLane && p.Batch != nil && p.Hops == 0 {
			batch := *p.Batch
			p.Batch, batch.Publisher = &batch, batch.Publisher+uint64(p.From)
		}
	}},
	{"a backlog may follow newer events", oracle.Reordered, func(p *routing.Packet) {
		if p.Lane == routing.DeliverLane && p.Batch != nil {
			batch := *p.Batch
			p.Batch, batch.Order, batch.Scheme, batch.Late = &batch, uint64(p.From), 0, false
		}
	}},
	{"a mark overtakes the backlog", oracle.EarlyCatch, func(p *routing.Packet) {
		// Some batches of a backlog become the answer to every mark, and no state says what is owed.
		if p.Batch != nil && p.Batch.Late && len(p.To) == 1 && p.To[0].Sequence%4 == 0 {
			p.To = []routing.Stamp{{Boot: p.To[0].Boot, Sequence: p.To[0].Sequence, First: p.To[0].First}}
			p.Batch, p.Mark = nil, 1<<63
		}
		p.States = slices.Clone(p.States)
		for i, state := range p.States {
			silent := *state
			silent.Owes, p.States[i] = nil, &silent
		}
	}},
}

func TestTheSearchFindsPlantedBugs(t *testing.T) {
	slow(t)
	for _, bug := range plantedBugs {
		t.Run(bug.name, func(t *testing.T) {
			for seed := uint64(1); seed <= 200; seed++ {
				plan := seededTrial(seed).plan
				plan.Tap = func(_, _ int, p *routing.Packet) *routing.Packet {
					planted := *p
					bug.plant(&planted)
					return &planted
				}
				if slices.ContainsFunc(run(t, plan).breaches, func(b oracle.Breach) bool { return b.Kind == bug.breach }) {
					t.Log("found by seed", seed)
					return
				}
			}
			t.Errorf("in 200 seeds, no event %s", bug.breach)
		})
	}
}
