package sim

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/siftbus/siftbus/internal/yamlfile"
	"github.com/siftbus/siftbus/sim/topology"
)

// Sweep runs a scenario again for each of several values of one parameter.
type Sweep struct {
	Parameter string    `yaml:"parameter"`
	Values    []float64 `yaml:"values"`
}

const maxSweepValues = 25

// wholeParameters and realParameters set what can be swept.
var (
	wholeParameters = map[string]func(*Scenario, int){
		"subscriptions": func(s *Scenario, n int) { s.Workload.Subscriptions = &n },
		"events":        func(s *Scenario, n int) { s.Workload.Events = &n },
		"publishers":    func(s *Scenario, n int) { s.Workload.Publishers = n },
		"batch":         func(s *Scenario, n int) { s.Workload.Batch = n },
		"topics":        func(s *Scenario, n int) { s.Workload.Topics = n },
		"event_size":    func(s *Scenario, n int) { s.Workload.EventSize = yamlfile.Size(n) },
		"brokers": func(s *Scenario, n int) {
			kind, _, _ := strings.Cut(s.Network.Topology, ":")
			s.Network.Topology = topology.Shape{Kind: kind, Brokers: n}.String()
		},
	}
	realParameters = map[string]func(*Scenario, float64){
		"selectivity": func(s *Scenario, x float64) { s.Workload.Selectivity = x },
		"skew":        func(s *Scenario, x float64) { s.Workload.Skew = x },
		"locality":    func(s *Scenario, x float64) { s.Workload.Locality = x },
		"churn":       func(s *Scenario, x float64) { s.Workload.Churn = x },
	}
	generatedOnly = []string{"topics", "event_size", "selectivity", "skew"}
)

// Parameters lists what can be swept.
func Parameters() []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(wholeParameters)), maps.Keys(realParameters))
	slices.Sort(names)
	return names
}

// ParseSweep reads a sweep such as churn=0,10,100.
func ParseSweep(text string) (sweep Sweep, err error) {
	var values string
	sweep.Parameter, values, _ = strings.Cut(text, "=")
	for value := range strings.SplitSeq(values, ",") {
		x, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
		if err != nil {
			return sweep, fmt.Errorf("%q is not a sweep: write a parameter and numbers, such as churn=0,10,100", text)
		}
		sweep.Values = append(sweep.Values, x)
	}
	return sweep, nil
}

// values checks the sweep, and returns its values in ascending order.
func (s Scenario) values() ([]float64, error) {
	name, values := s.Sweep.Parameter, slices.Compact(slices.Sorted(slices.Values(s.Sweep.Values)))
	switch {
	case name == "" && len(values) == 0:
		return nil, nil
	case !slices.Contains(Parameters(), name):
		return nil, fmt.Errorf("%q cannot be swept: use one of %s", name, strings.Join(Parameters(), ", "))
	case len(values) < 2 || len(values) > maxSweepValues:
		return nil, fmt.Errorf("give from 2 to %d different values", maxSweepValues)
	case name == "brokers" && topology.IsFile(s.Network.Topology):
		return nil, errors.New("a map's brokers cannot be swept: use a shape, such as auto:20")
	case len(s.Workload.Files) > 0 && slices.Contains(generatedOnly, name):
		return nil, fmt.Errorf("%s has no effect on a workload of files", name)
	}
	for _, x := range values {
		if wholeParameters[name] != nil && (x != math.Trunc(x) || math.Abs(x) > math.MaxInt32) {
			return nil, fmt.Errorf("%s cannot be %v", name, x)
		}
	}
	return values, nil
}

// at returns the scenario at one value of its sweep.
func (s Scenario) at(value float64) Scenario {
	if set := wholeParameters[s.Sweep.Parameter]; set != nil {
		set(&s, int(value))
	} else {
		realParameters[s.Sweep.Parameter](&s, value)
	}
	return s
}
