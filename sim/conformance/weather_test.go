package conformance

import (
	"slices"
	"time"

	"github.com/siftbus/siftbus/sim/network"
)

// weather is a kind of run: what goes wrong in it, and whether the promises allow a loss.
type weather struct {
	name     string
	lossless bool
	// fill adds subscriptions and changes to the plan, and returns when the faults are over.
	fill func(*generator) time.Duration
}

var (
	calm     = weather{"calm", true, (*generator).calm}
	weathers = []weather{
		calm,
		{"a path remains", true, (*generator).pathRemains},
		{"partitions within the buffers", true, (*generator).partitions},
		{"anything", false, (*generator).anything},
		{"anything, with small limits", false, (*generator).anythingWithSmallLimits},
	}
)

// calm has no faults: subscriptions come and go, and brokers join, leave and change strategy.
func (g *generator) calm() time.Duration {
	const span = 4 * time.Second
	for _, b := range g.spares(g.Rand) {
		at := g.within(span / 2)
		switch g.IntN(4) {
		case 0:
			g.brokers[b].Late = true
			g.change(at, network.Start, b)
		case 1:
			g.change(at, network.Leave, b)
		case 2:
			g.change(at, network.Leave, b)
			g.change(at+g.within(span/2), network.Start, b)
		}
	}
	g.changePolicies(span, g.IntN(2) == 0)
	g.subscribe(24, g.all(), span)
	return span
}

// pathRemains kills links, and brokers that are no home, one at a time.
func (g *generator) pathRemains() time.Duration {
	spare, at := g.spares(g.Rand), 500*ms
	for range 1 + g.IntN(3) {
		e, lasts := pick(g.Rand, g.edges...), g.within(pick(g.Rand, 500*ms, 4*time.Second))
		switch kind := pick(g.Rand, network.Crash, network.Crash, network.Cut, network.CutOneWay, network.Slow, network.Reset); {
		case kind == network.Crash:
			b := pick(g.Rand, spare...)
			g.change(at, kind, b)
			g.change(at+lasts, network.Start, b)
		case g.survives(e):
			g.breakLines(at, lasts, kind, e[:1], e[1:], 300*ms)
		}
		at += lasts + 3*time.Second
	}
	g.changePolicies(at, false)
	g.subscribe(20, g.allBut(spare), at)
	return at
}

// partitions splits the overlay, one way or both, after the subscriptions have been confirmed.
func (g *generator) partitions() time.Duration {
	at := 1500 * ms
	for range 1 + g.IntN(2) {
		lasts := g.within(6 * time.Second)
		g.breakLines(at, lasts, pick(g.Rand, network.Cut, network.CutOneWay), g.side(), nil, 0)
		at += lasts + 4*time.Second
	}
	g.subscribe(16, g.all(), 100*ms)
	return at
}

func (g *generator) side() []int { return g.Perm(len(g.brokers))[:1+g.IntN(len(g.brokers)-1)] }

func (g *generator) breakLines(at, lasts time.Duration, kind network.ChangeKind, brokers, others []int, slowest time.Duration) {
	c := g.change(at, kind, brokers...)
	if c.Others = others; kind == network.Slow {
		c.Delay = g.within(slowest)
	}
	g.change(at+lasts, network.Heal, brokers...).Others = others
}

// anything has faults of every kind, at once.
func (g *generator) anything() time.Duration {
	const span = 6 * time.Second
	undo := map[network.ChangeKind]network.ChangeKind{network.Crash: network.Start, network.Leave: network.Start, network.Pause: network.Resume}
	for range 1 + g.IntN(6) {
		at, lasts := g.within(span), g.within(pick(g.Rand, 300*ms, 3*time.Second, 8*time.Second))
		kind := pick(g.Rand, network.Crash, network.Crash, network.Leave, network.Pause, network.Cut, network.Cut, network.CutOneWay, network.Slow, network.Reset)
		if repair, onBroker := undo[kind]; onBroker {
			b := g.anyBroker()
			g.change(at, kind, b)
			g.change(at+lasts, repair, b)
		} else if e := pick(g.Rand, g.edges...); g.IntN(2) == 0 {
			g.breakLines(at, lasts, kind, e[:1], e[1:], 2*time.Second)
		} else {
			g.breakLines(at, lasts, kind, g.side(), nil, 2*time.Second)
		}
	}
	g.changePolicies(span, true)
	end := slices.MaxFunc(g.plan.Changes, func(a, b network.Change) int { return int(a.At - b.At) }).At
	g.subscribe(8, g.all(), 100*ms)
	g.subscribe(16, g.all(), end)
	if slices.ContainsFunc(g.plan.Changes, func(c network.Change) bool { return c.Kind == network.Leave }) {
		// A broker that was still draining when it should have started again has ended by now.
		end += 12 * time.Second
		g.change(end, network.Start, g.all()...)
	}
	return end
}

// anythingWithSmallLimits has partitions outlast the buffers, and some brokers' memory of others.
func (g *generator) anythingWithSmallLimits() time.Duration {
	for i := range g.brokers {
		b := &g.brokers[i]
		b.ForgetAfter = pick(g.Rand, 0, time.Second, 3*time.Second)
		b.PeerQueue, b.TotalQueue = pick(g.Rand, 0, 1, 2000), pick(g.Rand, 0, 3000)
	}
	wire := g.plan.Wire
	g.plan.Wire = func(from, to int) network.Wire {
		w := wire(from, to)
		w.Queue = 3000
		return w
	}
	return g.anything()
}
