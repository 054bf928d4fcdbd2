package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/siftbus/siftbus/sim"
	"github.com/siftbus/siftbus/sim/topology"
)

const (
	mostLinksDrawn = 3000 // the busiest
	mostNamesDrawn = 45
)

// heat colours loads on one logarithmic scale, so that the pictures of strategies can be compared.
type heat struct{ least, most float64 }

func heatOf(results []sim.Result) heat {
	h := heat{least: math.Inf(1), most: 10}
	for _, r := range results {
		h.most = max(h.most, float64(r.BusiestBrokerBytes))
		for _, l := range r.LinkLoads {
			h.least = min(h.least, float64(l.Bytes))
		}
	}
	h.least = min(max(h.least, h.most/1000), h.most/10)
	return h
}

func (h heat) level(bytes int64) float64 {
	return max(0, math.Log(float64(bytes)/h.least)/math.Log(h.most/h.least))
}

func heatColour(level float64) string {
	stops := [][3]float64{{190, 208, 224}, {94, 170, 168}, {240, 190, 70}, {226, 96, 48}, {128, 18, 62}}
	position := level * float64(len(stops)-1)
	i := min(int(position), len(stops)-2)
	mix := func(c int) int { return int(stops[i][c] + (stops[i+1][c]-stops[i][c])*(position-float64(i))) }
	return fmt.Sprintf("#%02x%02x%02x", mix(0), mix(1), mix(2))
}

func networkPicture(g *topology.Graph, r sim.Result, h heat, width float64) *drawing {
	places, height := fit(g.Nodes, width, 600)
	d := &drawing{Title: "The network under " + r.Strategy, Width: width, Height: height + 50}
	radius := max(2.5, min(9, 60/math.Sqrt(float64(len(g.Nodes)))))
	weight := max(0.25, min(1, 9/math.Sqrt(float64(len(r.LinkLoads)))))

	links := slices.SortedStableFunc(slices.Values(r.LinkLoads), func(a, b sim.LinkLoad) int { return cmp.Compare(a.Bytes, b.Bytes) })
	for _, l := range links[max(len(links)-mostLinksDrawn, 0):] {
		level := h.level(l.Bytes)
		d.stroke(heatColour(level), weight*(1.5+4*level), places[l.A], places[l.B]).Tip =
			fmt.Sprintf("%s - %s: %s", g.Nodes[l.A].Name, g.Nodes[l.B].Name, size(float64(l.Bytes)))
	}
	for i, n := range g.Nodes {
		x, y, load := places[i][0], places[i][1], r.BrokerLoads[i]
		d.Dots = append(d.Dots, dot{x, y, radius, heatColour(h.level(load)), n.Name + ": " + size(float64(load))})
	}
	for _, i := range busiest(r.BrokerLoads, mostNamesDrawn) {
		d.writeIfRoom(places[i][0], places[i][1]-radius-9, shorten(g.Nodes[i].Name, 20))
	}

	const steps, step = 40, 6
	left := (width - steps*step) / 2
	for i := range steps {
		d.Boxes = append(d.Boxes, box{X: left + float64(i*step), Y: height + 15, Width: step + 1, Height: 10, Colour: heatColour(float64(i) / (steps - 1))})
	}
	d.write(left-8, height+20, "end", faint, size(h.least)+" or less")
	d.write(left+steps*step+9, height+20, "start", faint, size(h.most))
	return d
}

// busiest returns the places of the highest loads: all of a few, or the first few of many.
func busiest(loads []int64, few int) []int {
	order := make([]int, len(loads))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(loads[b], loads[a]) })
	if len(order) > few {
		return order[:few/4]
	}
	return order
}

func (d *drawing) writeIfRoom(x, y float64, text string) {
	if !slices.ContainsFunc(d.Labels, func(l label) bool {
		return math.Abs(l.Y-baseline-y) < textSize && math.Abs(l.X-x) < letterWidth*float64(len(l.Text)+len(text)+1)/2
	}) {
		d.write(x, y, "middle", ink, text)
	}
}

// fit scales the nodes' places into a picture that is no higher than it needs to be.
func fit(nodes []topology.Node, width, mostHeight float64) (places [][2]float64, height float64) {
	const side, top = 80, 40
	left, right, high, low := math.Inf(1), math.Inf(-1), math.Inf(1), math.Inf(-1)
	for _, n := range nodes {
		left, right, high, low = min(left, n.X), max(right, n.X), min(high, n.Y), max(low, n.Y)
	}
	scale := min((width-2*side)/max(right-left, 1e-9), (mostHeight-2*top)/max(low-high, 1e-9))
	for _, n := range nodes {
		places = append(places, [2]float64{width/2 + (n.X-(left+right)/2)*scale, top + (n.Y-high)*scale})
	}
	return places, (low-high)*scale + 2*top
}
