package conformance

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/siftbus/siftbus/routing"
	"github.com/siftbus/siftbus/sim/network"
)

type edge [2]int

// graph is brokers, and the links that they have when all of them run.
type graph struct {
	brokers []network.Broker
	edges   []edge
}

var shapes = []struct {
	name  string
	build func(r *rand.Rand, n int) graph
}{
	{"chain", func(_ *rand.Rand, n int) graph { return chain(n) }},
	{"ring", func(_ *rand.Rand, n int) graph { return ring(n) }},
	{"star", func(_ *rand.Rand, n int) graph { return tree(n, func(int) int { return 0 }) }},
	{"random", randomGraph},
	{"zones", func(r *rand.Rand, n int) graph { return zones(n, 1+r.IntN(3)) }},
}

func unlinked(n int) (g graph) {
	for i := range n {
		g.brokers = append(g.brokers, network.Broker{Config: routing.Config{Member: routing.Member{Name: fmt.Sprint("b", i)}}})
	}
	return g
}

func (g *graph) link(a, b int) {
	if a != b && !slices.Contains(g.brokers[a].Neighbors, g.brokers[b].Name) {
		g.edges = append(g.edges, edge{a, b})
		g.brokers[a].Neighbors = append(g.brokers[a].Neighbors, g.brokers[b].Name)
		g.brokers[b].Neighbors = append(g.brokers[b].Neighbors, g.brokers[a].Name)
	}
}

func tree(n int, parent func(int) int) graph {
	g := unlinked(n)
	for i := 1; i < n; i++ {
		g.link(parent(i), i)
	}
	return g
}

func chain(n int) graph { return tree(n, func(i int) int { return i - 1 }) }

func ring(n int) graph {
	g := chain(n)
	g.link(n-1, 0)
	return g
}

func randomGraph(r *rand.Rand, n int) graph {
	g := tree(n, r.IntN)
	for range n {
		g.link(r.IntN(n), r.IntN(n))
	}
	for _, e := range g.edges {
		if r.IntN(4) == 0 {
			g.brokers[e[0]].Costs = map[string]uint32{g.brokers[e[1]].Name: 1 + r.Uint32N(3)}
		}
	}
	return g
}

// zones is brokers with automatic links.
func zones(n, count int) graph {
	g := unlinked(n)
	var members []routing.Member
	for i := range g.brokers {
		g.brokers[i].Zone = fmt.Sprint("z", i%count)
		members = append(members, g.brokers[i].Member)
	}
	for a, self := range members {
		for _, name := range routing.AutomaticLinks(self, members) {
			b := slices.IndexFunc(members, func(m routing.Member) bool { return m.Name == name })
			if !slices.Contains(g.edges, edge{b, a}) {
				g.edges = append(g.edges, edge{a, b})
			}
		}
	}
	return g
}

// survives reports whether the rest stay connected without one edge and any of some brokers.
func (g *graph) survives(cut edge, spare ...int) bool {
	reached := []int{}
	for first := 0; len(reached) == 0 && first < len(g.brokers); first++ {
		if !slices.Contains(spare, first) {
			reached = append(reached, first)
		}
	}
	for i := 0; i < len(reached); i++ {
		for _, e := range g.edges {
			side := slices.Index(e[:], reached[i])
			if side >= 0 && e != cut && !slices.Contains(spare, reached[i]) && !slices.Contains(reached, e[1-side]) {
				reached = append(reached, e[1-side])
			}
		}
	}
	return len(reached) == len(g.brokers)
}

// spares picks up to half the brokers, so that the rest are connected whichever of them run.
func (g *graph) spares(r *rand.Rand) (spare []int) {
	for _, b := range r.Perm(len(g.brokers)) {
		if len(spare) < len(g.brokers)/2 && g.survives(edge{}, append(spare, b)...) {
			spare = append(spare, b)
		}
	}
	return spare
}
