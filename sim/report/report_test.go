package report

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/siftbus/siftbus/sim"
)

// show runs a small scenario, and returns its table, page, chart and JSON.
func show(t *testing.T, change func(*sim.Scenario)) (*sim.Outcome, [4]string) {
	t.Helper()
	s := sim.Default()
	s.Network.Topology, s.Workload.Subscriptions, s.Workload.Events, s.Workload.Topics = "ring:5", new(60), new(200), 3
	change(&s)
	experiment, err := s.Prepare()
	if err != nil {
		t.Fatal(err)
	}
	o, err := experiment.Run(t.Context(), func() {})
	if err != nil {
		t.Fatal(err)
	}
	var out [4]bytes.Buffer
	if err := errors.Join(Text(&out[0], o), HTML(&out[1], o), Chart(&out[2], o), json.NewEncoder(&out[3]).Encode(o)); err != nil {
		t.Fatal(err)
	}
	return o, [4]string{out[0].String(), out[1].String(), out[2].String(), out[3].String()}
}

func TestTheSameSeedGivesTheSameBytes(t *testing.T) {
	t.Parallel()
	with := func(seed uint64) [4]string {
		_, out := show(t, func(s *sim.Scenario) {
			s.Seed, s.Workload.Churn, s.Sweep = seed, 10, sim.Sweep{Parameter: "locality", Values: []float64{0, 1}}
			s.Faults = []sim.Fault{{At: 2e9, Do: "crash", Brokers: []string{"b2"}, For: 1e9}, {At: 5e9, Do: "partition", Brokers: []string{"b4"}, For: 3e9}}
		})
		return out
	}
	first, again, other := with(1), with(1), with(2)
	for i := range first {
		if first[i] != again[i] || first[i] == other[i] {
			t.Errorf("output %d: same as with its seed: %v; same as with another: %v", i, first[i] == again[i], first[i] == other[i])
		}
	}
}

func TestFiguresAreShown(t *testing.T) {
	o, out := show(t, func(s *sim.Scenario) { s.Strategies = []string{"flooding", "filtering"} })
	for _, want := range []string{`Deliveries +flooding +filtering\n`, `remote filters +0 +240\n`, `event messages +800 `, `\nUse filtering: .*\n$`} {
		if !regexp.MustCompile(want).MatchString(out[0]) {
			t.Errorf("no %q in\n%s", want, out[0])
		}
	}
	if page := out[1]; !strings.Contains(page, o.Recommendation) || strings.Count(page, "<circle") != 2*5 || strings.Count(page, "<polyline") != 2*5 {
		t.Error("the page lacks the recommendation, or a ring of five for each strategy")
	}
}

func TestUsersTextStaysText(t *testing.T) {
	const hostile = `</title><script>alert(1)</script><img src="x">`
	var escaped bytes.Buffer
	path := filepath.Join(t.TempDir(), "<img>.graphml")
	err := xml.EscapeText(&escaped, []byte(hostile))
	if err := errors.Join(err, os.WriteFile(path, []byte(strings.ReplaceAll(
		`<graphml><node id="@"/><node id="b"/><edge source="@" target="b"/></graphml>`, "@", escaped.String())), 0o600)); err != nil {
		t.Fatal(err)
	}
	_, out := show(t, func(s *sim.Scenario) {
		s.Name, s.Description, s.Network.Topology = hostile+"\x1b[2J", hostile, path
		s.Faults = []sim.Fault{{Do: "pause", Brokers: []string{hostile}, For: 1e8}}
	})
	if found := regexp.MustCompile(`<script|<img|<link|url\(|href=`).FindString(out[1]); found != "" || !strings.Contains(out[1], "&lt;script&gt;") {
		t.Errorf("the page has %q, or lacks the name", found)
	}
	if strings.Contains(out[0], "\x1b") {
		t.Error("the table has an escape sequence")
	}
}

func TestPicturesAreSoundWithNothingToShow(t *testing.T) {
	for _, change := range []func(*sim.Scenario){
		func(s *sim.Scenario) { s.Network.Topology = "chain:1" },
		func(s *sim.Scenario) { s.Workload.Events, s.Workload.Subscriptions = new(0), new(0) },
		func(s *sim.Scenario) {
			s.Network.Topology, s.Sweep = "star:1", sim.Sweep{Parameter: "events", Values: []float64{0, 1}}
		},
	} {
		_, out := show(t, change)
		if found := regexp.MustCompile(`NaN|Inf\b|Zgotmpl|%!`).FindString(out[0] + out[1] + out[2]); found != "" {
			t.Errorf("found %q", found)
		}
		for decoder := xml.NewDecoder(strings.NewReader(out[2])); ; {
			if _, err := decoder.Token(); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				t.Fatalf("the chart is not XML: %v", err)
			}
		}
	}
}
