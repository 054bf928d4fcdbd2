package topology

import (
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

func TestShapesAreConnectedAndDrawnApart(t *testing.T) {
	for kind := range kinds {
		for _, n := range []int{1, 2, 3, 17, 60} {
			g := Shape{kind, n}.Graph(1 + n/30)
			if order, _ := g.Walk(); len(order) != n {
				t.Errorf("%s:%d: only %d nodes are connected", kind, n, len(order))
			}
			for i, a := range g.Nodes {
				if slices.ContainsFunc(g.Nodes[:i], func(b Node) bool { return !(math.Hypot(a.X-b.X, a.Y-b.Y) > 0.01) }) {
					t.Errorf("%s:%d: %s is drawn over another node", kind, n, a.Name)
				}
			}
		}
	}
}

func TestBadShapes(t *testing.T) {
	for _, spec := range []string{"", "ring", "ring:", "ring:x", "ring:0", "ring:-3", "ring:2001", "ring:99999999999999999999", "cube:3", "mesh:400"} {
		if _, err := ParseShape(spec); err == nil || IsFile(spec) {
			t.Errorf("%q: got %v, and IsFile %v", spec, err, IsFile(spec))
		}
	}
}

const head = `<?xml version="1.0" encoding="utf-8"?><graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="g" for="graph" attr.name="label"/><key id="l" for="node" attr.name="label"/>
<key id="y" for="node" attr.name="Latitude"/><key id="x" for="node" attr.name="Longitude"/>
<key id="s" for="edge" attr.name="LinkSpeedRaw"/><key id="d" for="edge" attr.name="delay_ms"/><graph>
`

const tail = "</graph></graphml>"

// untidy has a label twice, a node with no place, a doubled edge and a loop. Its ends are a quarter
// of the equator apart, which is 10,008 km.
const untidy = head + `<node id="0"><data key="l">Port</data><data key="y">0</data><data key="x">135</data></node>
<node id="1"/>
<node id="2"><data key="l">Port</data><data key="y">0</data><data key="x">-135</data></node>
<node id="3"><data key="l"> São
  Tomé </data></node>
<edge source="0" target="2"><data key="s">8e6</data></edge>
<edge source="2" target="0"><data key="s">16e6</data></edge>
<edge source="0" target="1"/><edge source="1" target="2"/><edge source="1" target="1"/>
<edge source="3" target="1"><data key="d">7</data></edge>` + tail

func TestAnUntidyMap(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.Replace(untidy, "utf-8", "utf-16", 1))
	for _, text := range []string{untidy, "\ufeff" + strings.ReplaceAll(untidy, "\n", "\r\n"), utf16} {
		g, err := load(t, text)
		if err != nil {
			t.Fatal(err)
		}
		var names []string
		for _, n := range g.Nodes {
			names = append(names, n.Name)
		}
		if want := []string{"Port#0", "1", "Port#2", "São Tomé"}; !slices.Equal(names, want) {
			t.Errorf("got names %q, want %q", names, want)
		}
		for i := range g.Links {
			g.Links[i].Delay = g.Links[i].Delay.Round(time.Millisecond)
		}
		const ms = time.Millisecond
		if want := []Link{{0, 1, 25 * ms, 0}, {0, 2, 50 * ms, 3e6}, {1, 2, 25 * ms, 0}, {1, 3, 7 * ms, 0}}; !slices.Equal(g.Links, want) {
			t.Errorf("got links %v, want %v", g.Links, want)
		}
	}
}

func TestBadMaps(t *testing.T) {
	for text, want := range map[string]string{
		"":                                "m:1: there is no <node>",
		`{"nodes": []}`:                   "m:1: there is no <node>",
		head + "<node id='a'>\n</edge>":   "m:6: not valid XML",
		head + "<node id='a'/>":           "m:5: not valid XML",
		head + "<node id='\xe9'/>" + tail: "m:5: not valid XML: invalid UTF-8",
		head + "<node id='a'/>\n<node id='a'/>" + tail:                `m:6: the node's id "a" is empty or already used`,
		head + "<node id='a'/>\n<node id='b'/>" + tail:                `m:6: no path leads from node "a" to node "b"`,
		head + "<node id='a'/>\n<edge source='a' target='c'/>" + tail: `m:6: the edge names the node "c"`,
		head + "<node id='a'><data key='y'>59,9</data></node>" + tail: `m:5: this node's latitude is "59,9"`,
		head + "<node id='a'><data key='x'>NaN</data></node>" + tail:  `m:5: this node's longitude is "NaN"`,
		head + strings.Repeat("<node id='a'/>", maxBrokers+1) + tail:  "m:5: over the limit of 2000 nodes",
	} {
		if _, err := load(t, text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got  %v\nwant %s", err, want)
		}
	}
}

// load reads text as the file m.
func load(t *testing.T, text string) (*Graph, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.WriteFile("m", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load("m")
}
