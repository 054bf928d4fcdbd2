package topology

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/siftbus/siftbus/routing"
)

// Shape is a generated network, such as ring:12. Its brokers are b1, b2 and so on.
type Shape struct {
	Kind    string
	Brokers int
}

func (s Shape) String() string { return fmt.Sprintf("%s:%d", s.Kind, s.Brokers) }

const specHint = "write chain:N, ring:N, star:N, tree:N, mesh:N, auto:N or the name of a GraphML file"

// kinds has what links and places the nodes of each shape.
var kinds = map[string]struct {
	link  func(nodes []Node) []Link
	place func(*Graph)
}{
	"chain": {linkEach(func(i, _ int) int { return max(i-1, 0) }), placeInRows},
	"ring":  {linkEach(func(i, n int) int { return (i + 1) % n }), placeInCircles},
	"star":  {linkEach(func(int, int) int { return 0 }), placeAsTree},
	"tree":  {linkEach(func(i, _ int) int { return (i - 1) / 2 }), placeAsTree},
	"mesh":  {linkAll, placeInCircles},
	"auto":  {linkAutomatically, placeInCircles},
}

// IsFile reports whether a spec names a map and not a shape.
func IsFile(spec string) bool {
	kind, size, _ := strings.Cut(spec, ":")
	_, known := kinds[kind]
	_, err := strconv.Atoi(size)
	return !known && err != nil && spec != ""
}

// ParseShape reads a spec such as ring:12.
func ParseShape(spec string) (Shape, error) {
	kind, size, _ := strings.Cut(spec, ":")
	n, err := strconv.Atoi(size)
	if _, known := kinds[kind]; !known || err != nil && !errors.Is(err, strconv.ErrRange) {
		return Shape{}, fmt.Errorf("%q is not a topology: %s", spec, specHint)
	}
	if n < 1 || n > maxBrokers {
		return Shape{}, fmt.Errorf("%s: a network has from 1 to %d brokers", spec, maxBrokers)
	}
	if links := n * (n - 1) / 2; kind == "mesh" && links > maxLinks {
		return Shape{}, fmt.Errorf("%s has %d links, over the limit of %d: try auto:%d", spec, links, maxLinks, n)
	}
	return Shape{kind, n}, nil
}

// Graph makes a shape that ParseShape has returned. With several zones, z1 has the first
// brokers, z2 the next, and so on.
func (s Shape) Graph(zones int) *Graph {
	g := &Graph{Nodes: make([]Node, s.Brokers), Automatic: s.Kind == "auto"}
	for i := range g.Nodes {
		if g.Nodes[i].Name = fmt.Sprint("b", i+1); zones > 1 {
			g.Nodes[i].Zone = fmt.Sprint("z", i*zones/s.Brokers+1)
		}
	}
	g.setLinks(kinds[s.Kind].link(g.Nodes))
	kinds[s.Kind].place(g)
	return g
}

func linkEach(to func(i, n int) int) func([]Node) []Link {
	return func(nodes []Node) (links []Link) {
		for i := range nodes {
			links = append(links, Link{A: i, B: to(i, len(nodes))})
		}
		return links
	}
}

func linkAll(nodes []Node) (links []Link) {
	for a := range nodes {
		for b := range a {
			links = append(links, Link{A: a, B: b})
		}
	}
	return links
}

func linkAutomatically(nodes []Node) (links []Link) {
	members, places := make([]routing.Member, len(nodes)), map[string]int{}
	for i, n := range nodes {
		members[i], places[n.Name] = routing.Member{Name: n.Name, Zone: n.Zone}, i
	}
	for i, m := range members {
		for _, name := range routing.AutomaticLinks(m, members) {
			links = append(links, Link{A: i, B: places[name]})
		}
	}
	return links
}
