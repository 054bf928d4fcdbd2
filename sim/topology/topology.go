// Package topology makes the networks that the simulator runs on: generated shapes, and maps
// read from GraphML.
package topology

import (
	"cmp"
	"slices"
	"time"
)

// Limits on a network.
const (
	maxBrokers = 2000
	maxLinks   = 50_000
)

// Graph is a connected network of brokers.
type Graph struct {
	Nodes []Node
	Links []Link // sorted, with A below B
	// Automatic says that the brokers choose their own links, and will choose others after a fault.
	Automatic bool
}

// Node is a broker, and where to draw it. Y grows downward, and the scale is arbitrary.
type Node struct {
	Name, Zone string
	X, Y       float64
}

// Link joins two nodes. A Delay or a Bandwidth of 0 is one that the map does not give.
type Link struct {
	A, B      int
	Delay     time.Duration
	Bandwidth float64 // bytes a second
}

// Link returns the link between two nodes, or the zero Link.
func (g *Graph) Link(a, b int) (Link, bool) {
	i, found := slices.BinarySearchFunc(g.Links, Link{A: min(a, b), B: max(a, b)}, compareLinks)
	if !found {
		return Link{}, false
	}
	return g.Links[i], true
}

// Neighbors lists, for each node, those that it is linked to.
func (g *Graph) Neighbors() [][]int {
	neighbors := make([][]int, len(g.Nodes))
	for _, l := range g.Links {
		neighbors[l.A], neighbors[l.B] = append(neighbors[l.A], l.B), append(neighbors[l.B], l.A)
	}
	return neighbors
}

// Walk goes breadth first from the first node. It returns the nodes in that order, and for each
// node the one that it was reached from, or -1 if it was not.
func (g *Graph) Walk() (order, parents []int) {
	neighbors := g.Neighbors()
	order, parents = []int{0}, slices.Repeat([]int{-1}, len(g.Nodes))
	parents[0] = 0
	for i := 0; i < len(order); i++ {
		for _, next := range neighbors[order[i]] {
			if parents[next] < 0 {
				parents[next], order = order[i], append(order, next)
			}
		}
	}
	return order, parents
}

func compareLinks(a, b Link) int { return cmp.Or(a.A-b.A, a.B-b.B) }

// setLinks drops loops, and makes one link of several between the same nodes: as quick as the
// quickest, and as wide as all of them.
func (g *Graph) setLinks(links []Link) {
	for i, l := range links {
		links[i].A, links[i].B = min(l.A, l.B), max(l.A, l.B)
	}
	slices.SortStableFunc(links, compareLinks)
	for _, l := range links {
		switch last := len(g.Links) - 1; {
		case l.A == l.B:
		case last >= 0 && compareLinks(g.Links[last], l) == 0:
			kept := &g.Links[last]
			kept.Delay = min(cmp.Or(kept.Delay, l.Delay), cmp.Or(l.Delay, kept.Delay))
			kept.Bandwidth += l.Bandwidth
		default:
			g.Links = append(g.Links, l)
		}
	}
}
