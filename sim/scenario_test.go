package sim

import (
	"os"
	"strings"
	"testing"
)

func TestWhatIsWrongIsNamedWithItsPlace(t *testing.T) {
	t.Chdir(t.TempDir())
	write := func(name, text string) {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("good.jsonl", `{"x": 1}`)
	write("bad.jsonl", "{\"x\": 1}\n{\"x\": }\n")
	write("good.txt", "x > 0\n")
	write("bad.txt", "x > 0\n\nx = 1\n")
	write("empty.txt", "\n")
	write("bad.graphml", "<graphml>\n<node id='a'/>\n<edge source='a' target='b'/></graphml>")
	const files = "workload:\n  files:\n    - topic: t\n"
	for text, want := range map[string]string{
		"seed: 1\nworkloda: {}":                                 `s.yaml:2: unknown field "workloda"`,
		"\nstrategies: [flooding, gossip]":                      `s.yaml:2: strategies: unknown strategy "gossip"`,
		"strategies: [auto, auto]":                              "s.yaml:1: strategies: auto is named twice",
		"network:\n  topology: cube:8":                          `s.yaml:2: network.topology: "cube:8" is not a topology`,
		"network:\n  topology: mesh:1000":                       "s.yaml:2: network.topology: mesh:1000 has 499500 links, over the limit",
		"network:\n  topology: bad.graphml":                     `s.yaml:2: network.topology: bad.graphml:3: the edge names the node "b"`,
		"network:\n  delay: 5":                                  `s.yaml:2: "5" is not a duration`,
		"workload:\n  topics: 3\n  selectivity: 2":              "s.yaml:3: workload.selectivity: 2 is not between",
		"workload:\n  skew: .nan":                               "s.yaml:2: workload.skew: NaN is not between",
		"workload:\n  events: -1":                               "s.yaml:2: workload.events: -1 is not between",
		"workload:\n  churn: 90000\n  duration: 1h":             "s.yaml:2: workload: with churn there are",
		"workload: {topics: 1, selectivity: 1, events: 40000}":  "s.yaml:1: workload: it makes about 40 million deliveries",
		"rendezvous:\n  slice_by: value\n  range: [2, 1]":       "s.yaml:2: rendezvous: range must be",
		"faults:\n- {do: heal, brokers: [b1]}\n- {do: explode}": `s.yaml:3: faults[1].do: "explode" is not a fault`,
		"faults:\n- do: crash\n  brokers: [b99]":                `s.yaml:3: faults[0].brokers: there is no broker "b99"`,
		"faults:\n- {do: crash}":                                "s.yaml:2: faults[0]: name its brokers",
		"faults:\n- {do: cut, brokers: [b1, b9]}":               "s.yaml:2: faults[0].brokers: a cut takes the two ends of one link",
		"faults:\n- {at: 1m, do: crash, brokers: [b1]}":         "s.yaml:2: faults[0].at: 1m0s is not between 0s and 10s",
		"faults:\n- {do: heal, brokers: [b1], for: 1s}":         "s.yaml:2: faults[0].for: a heal cannot be undone",
		"sweep: {parameter: colour, values: [1, 2]}":            `s.yaml:1: sweep: "colour" cannot be swept`,
		"sweep: {parameter: topics, values: [1, 2.5]}":          "s.yaml:1: sweep: topics cannot be 2.5",
		"sweep: {parameter: locality, values: [1, 2]}":          "s.yaml:1: sweep: at locality = 2: workload.locality: 2 is not between",
		files: "s.yaml:3: workload.files[0]: it needs a topic",
		files + "      events: bad.jsonl\n      filters: good.txt":   "s.yaml:4: workload.files[0].events: bad.jsonl:2: ",
		files + "      events: good.jsonl\n      filters: bad.txt":   "s.yaml:5: workload.files[0].filters: bad.txt:3: ",
		files + "      events: good.jsonl\n      filters: empty.txt": "s.yaml:5: workload.files[0].filters: empty.txt is empty",
	} {
		write("s.yaml", text)
		if _, err := Load("s.yaml", nil); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q\ngot  %v\nwant %s", text, err, want)
		}
	}

	write("s.yaml", "network:\n  topology: ring:4")
	_, err := Load("s.yaml", func(s *Scenario) { s.Network.Topology = "ring:0" })
	if err == nil || strings.Contains(err.Error(), "s.yaml") {
		t.Errorf("got %v; want an error that does not blame the file for an override", err)
	}
}
