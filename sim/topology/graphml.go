package topology

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/siftbus/siftbus/internal/textfile"
)

const maxMapBytes = 64 << 20

// element is a key, a node or an edge of a GraphML file.
type element struct {
	ID      string `xml:"id,attr"`
	For     string `xml:"for,attr"`
	Name    string `xml:"attr.name,attr"`
	Default string `xml:"default"`
	Source  string `xml:"source,attr"`
	Target  string `xml:"target,attr"`
	Data    []struct {
		Key   string `xml:"key,attr"`
		Value string `xml:",chardata"`
	} `xml:"data"`
	kind string
	line int
}

// document is a GraphML file. It keeps the first thing that is wrong with it.
type document struct {
	name               string
	keys, nodes, edges []element
	err                error
}

// Load reads a GraphML file.
func Load(path string) (*Graph, error) {
	text, err := textfile.ReadAtMost(path, maxMapBytes)
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("there is no file %s: %s", path, specHint)
	} else if err != nil {
		return nil, err
	}
	d := &document{name: path}
	d.parse(text)
	g := &Graph{}
	places, points := d.readNodes(g)
	if d.readEdges(g, places); d.err != nil {
		return nil, d.err
	}
	if _, parents := g.Walk(); slices.Contains(parents, -1) {
		lost := slices.Index(parents, -1)
		d.fail(d.nodes[lost].line, "no path leads from node %q to node %q: the map must be connected", g.Nodes[0].Name, g.Nodes[lost].Name)
		return nil, d.err
	}
	if slices.ContainsFunc(points, func(p point) bool { return p != point{} }) {
		placeOnGlobe(g, points)
	} else {
		placeAsTree(g)
	}
	return g, nil
}

func (d *document) fail(line int, format string, args ...any) {
	if d.err == nil {
		d.err = fmt.Errorf("%s:%d: %s", d.name, line, fmt.Sprintf(format, args...))
	}
}

func (d *document) parse(text []byte) {
	decoder := xml.NewDecoder(bytes.NewReader(text))
	// A byte order mark has been followed already. Other text must be valid as UTF-8.
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	lists := map[string]*[]element{"key": &d.keys, "node": &d.nodes, "edge": &d.edges}
	limits := map[string]int{"key": 1000, "node": maxBrokers, "edge": maxLinks}
	for d.err == nil {
		token, err := decoder.Token()
		line, _ := decoder.InputPos()
		if start, ok := token.(xml.StartElement); ok && lists[start.Name.Local] != nil {
			e, list := element{kind: start.Name.Local, line: line}, lists[start.Name.Local]
			err = decoder.DecodeElement(&e, &start)
			if *list = append(*list, e); len(*list) > limits[e.kind] {
				d.fail(line, "over the limit of %d %ss", limits[e.kind], e.kind)
			}
		}
		if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
			d.fail(syntax.Line, "not valid XML: %s", syntax.Msg)
		} else if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			d.fail(line, "%v", err)
		}
	}
	if len(d.nodes) == 0 {
		d.fail(1, "there is no <node>, so this is not a GraphML map")
	}
}

// value returns an element's data of any of these names, in any case.
func (d *document) value(e element, names ...string) string {
	for _, key := range d.keys {
		if !slices.Contains([]string{e.kind, "all", ""}, key.For) || !slices.Contains(names, strings.ToLower(cmp.Or(key.Name, key.ID))) {
			continue
		}
		value := key.Default
		for _, data := range e.Data {
			if data.Key == key.ID {
				value = data.Value
			}
		}
		if value = strings.Join(strings.Fields(value), " "); value != "" {
			return value
		}
	}
	return ""
}

func (d *document) number(e element, least, most float64, names ...string) (x float64, given bool) {
	text := d.value(e, names...)
	if text == "" {
		return 0, false
	}
	x, err := strconv.ParseFloat(text, 64)
	if within := least <= x && x <= most; err != nil || !within {
		d.fail(e.line, "this %s's %s is %q, not a number from %g to %g", e.kind, names[0], text, least, most)
	}
	return x, true
}

// readNodes names each node by its label, with its id if that is needed to tell it from others.
func (d *document) readNodes(g *Graph) (places map[string]int, points []point) {
	places, points = map[string]int{}, make([]point, len(d.nodes))
	uses := map[string]int{}
	for i, e := range d.nodes {
		if _, taken := places[e.ID]; taken || e.ID == "" {
			d.fail(e.line, "the node's id %q is empty or already used", e.ID)
			return nil, nil
		}
		name := cmp.Or(d.value(e, "label", "name"), e.ID)
		places[e.ID], g.Nodes = i, append(g.Nodes, Node{Name: name})
		uses[name]++
		latitude, north := d.number(e, -90, 90, "latitude", "lat")
		longitude, east := d.number(e, -360, 360, "longitude", "lon", "lng")
		if north && east {
			points[i] = pointAt(latitude, longitude)
		}
	}
	for i := range g.Nodes {
		if n := &g.Nodes[i]; uses[n.Name] > 1 {
			for uses[n.Name] > 0 {
				n.Name += "#" + d.nodes[i].ID
			}
			uses[n.Name]++
		}
	}
	return places, points
}

func (d *document) readEdges(g *Graph, places map[string]int) {
	var links []Link
	for _, e := range d.edges {
		for _, id := range []string{e.Source, e.Target} {
			if _, known := places[id]; !known {
				d.fail(e.line, "the edge names the node %q, and no node has that id", id)
			}
		}
		link := Link{A: places[e.Source], B: places[e.Target]}
		if ms, given := d.number(e, 0, 500, "delay_ms"); given {
			link.Delay = max(time.Duration(ms*float64(time.Millisecond)), leastDelay)
		}
		bits, _ := d.number(e, 8000, 1e15, "linkspeedraw")
		link.Bandwidth = bits / 8
		links = append(links, link)
	}
	g.setLinks(links)
}
