package topology

import (
	"math"
	"slices"
	"time"
)

const (
	earthRadius = 6371.0    // km
	fibreSpeed  = 200_000.0 // km a second
	// leastDelay is for nodes in the same place.
	leastDelay = 100 * time.Microsecond
)

// point is a direction from the centre of the earth. The zero point is an unknown place.
type point [3]float64

func pointAt(latitude, longitude float64) point {
	sinLat, cosLat := math.Sincos(latitude * math.Pi / 180)
	sinLon, cosLon := math.Sincos(longitude * math.Pi / 180)
	return point{cosLat * cosLon, cosLat * sinLon, sinLat}
}

func (p point) plus(q point) point { return point{p[0] + q[0], p[1] + q[1], p[2] + q[2]} }

func (p point) unit() point {
	length := math.Sqrt(p[0]*p[0] + p[1]*p[1] + p[2]*p[2])
	if length == 0 {
		return pointAt(0, 0)
	}
	return point{p[0] / length, p[1] / length, p[2] / length}
}

func (p point) longitude() float64 { return math.Atan2(p[1], p[0]) }

// delayTo is the time that light in fibre takes along the great circle.
func (p point) delayTo(q point) time.Duration {
	angle := math.Acos(max(-1, min(1, p[0]*q[0]+p[1]*q[1]+p[2]*q[2])))
	return max(time.Duration(angle*earthRadius/fibreSpeed*float64(time.Second)).Round(time.Microsecond), leastDelay)
}

// placeOnGlobe puts each node without a place amid its neighbors, and gives each link without a
// delay that of its length. At least one node must have a place.
func placeOnGlobe(g *Graph, points []point) {
	for neighbors := g.Neighbors(); slices.Contains(points, point{}); {
		known := slices.Clone(points)
		for i := range points {
			placed := func(n int) bool { return known[n] != point{} }
			if placed(i) || !slices.ContainsFunc(neighbors[i], placed) {
				continue
			}
			for _, n := range neighbors[i] {
				points[i] = points[i].plus(known[n])
			}
			points[i] = points[i].unit()
		}
	}
	for i, l := range g.Links {
		if l.Delay == 0 {
			g.Links[i].Delay = points[l.A].delayTo(points[l.B])
		}
	}
	var middle point
	for _, p := range points {
		middle = middle.plus(p)
	}
	squeeze := max(math.Cos(math.Asin(middle.unit()[2])), 0.6)
	for i, p := range points {
		g.Nodes[i].X = squeeze * math.Remainder(p.longitude()-middle.longitude(), 2*math.Pi)
		g.Nodes[i].Y = -math.Asin(p[2])
	}
	spreadStacked(g.Nodes)
}

// spreadStacked moves the nodes that would be drawn on top of another to a spiral around it.
func spreadStacked(nodes []Node) {
	const goldenAngle = 2.39996
	step := 1e-6
	for _, n := range nodes {
		step = max(step, math.Hypot(n.X-nodes[0].X, n.Y-nodes[0].Y)/30)
	}
	stacked := map[[2]float32]float64{}
	for i, n := range nodes {
		place := [2]float32{float32(n.X), float32(n.Y)}
		below := stacked[place]
		stacked[place]++
		sin, cos := math.Sincos(below * goldenAngle)
		nodes[i].X, nodes[i].Y = n.X+step*math.Sqrt(below)*cos, n.Y+step*math.Sqrt(below)*sin
	}
}
