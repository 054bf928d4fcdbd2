package topology

import (
	"math"
	"slices"
)

func (n *Node) placeAt(radius, turn float64) {
	sin, cos := math.Sincos(2 * math.Pi * turn)
	n.X, n.Y = n.X+radius*sin, n.Y-radius*cos
}

// placeInRows winds a chain back and forth.
func placeInRows(g *Graph) {
	width := max(8, int(math.Sqrt(2*float64(len(g.Nodes)))))
	for i := range g.Nodes {
		row, column := i/width, i%width
		if row%2 == 1 {
			column = width - 1 - column
		}
		g.Nodes[i].X, g.Nodes[i].Y = float64(column), float64(row)
	}
}

// placeInCircles makes a circle of each zone, and a circle of those.
func placeInCircles(g *Graph) {
	var zones []string
	sizes, placed := map[string]float64{}, map[string]float64{}
	for _, n := range g.Nodes {
		if sizes[n.Zone]++; sizes[n.Zone] == 1 {
			zones = append(zones, n.Zone)
		}
	}
	for i := range g.Nodes {
		n := &g.Nodes[i]
		n.placeAt(0.55*float64(len(zones)), (float64(slices.Index(zones, n.Zone))+0.5)/float64(len(zones))+0.25)
		n.placeAt(1, placed[n.Zone]/sizes[n.Zone])
		placed[n.Zone]++
	}
}

// placeAsTree puts the first node in the middle, and gives each branch a wedge as wide as its
// share of the leaves.
func placeAsTree(g *Graph) {
	order, parents := g.Walk()
	leaves := make([]float64, len(order))
	for _, i := range slices.Backward(order[1:]) {
		leaves[i] = max(leaves[i], 1)
		leaves[parents[i]] += leaves[i]
	}
	depth, free := make([]float64, len(order)), make([]float64, len(order))
	for _, i := range order[1:] {
		parent := parents[i]
		depth[i], free[i] = depth[parent]+1, free[parent]
		free[parent] += leaves[i]
		g.Nodes[i].placeAt(depth[i], (free[i]+leaves[i]/2)/leaves[0])
	}
}
