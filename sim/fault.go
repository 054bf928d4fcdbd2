package sim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/siftbus/siftbus/internal/yamlfile"
	"github.com/siftbus/siftbus/sim/network"
	"github.com/siftbus/siftbus/sim/topology"
	"github.com/siftbus/siftbus/sim/workload"
)

// Fault is an entry of the timeline.
type Fault struct {
	At yamlfile.Duration `yaml:"at"` // after the events begin
	Do string            `yaml:"do"`
	// Brokers are names of brokers or of zones. Others is the far side of a partition, or of what
	// heals; if empty, it is all the rest.
	Brokers []string `yaml:"brokers"`
	Others  []string `yaml:"others"`
	// For, if set, is when it is undone: the broker restarts or resumes, or the lines heal.
	For yamlfile.Duration `yaml:"for"`
}

const maxFaults = 1000

// faultKinds has, for each word of a timeline, its change and the one that undoes it, if any.
var faultKinds = map[string][]network.ChangeKind{
	"crash":             {network.Crash, network.Start},
	"leave":             {network.Leave, network.Start},
	"restart":           {network.Start},
	"pause":             {network.Pause, network.Resume},
	"resume":            {network.Resume},
	"cut":               {network.Cut, network.Heal},
	"partition":         {network.Cut, network.Heal},
	"partition-one-way": {network.CutOneWay, network.Heal},
	"heal":              {network.Heal},
}

func (f Fault) String() string {
	text := f.Do + " " + strings.Join(f.Brokers, ", ")
	if len(f.Others) > 0 {
		text += " | " + strings.Join(f.Others, ", ")
	}
	if f.For > 0 {
		text += " for " + f.For.String()
	}
	return fmt.Sprintf("at %v: %s", f.At, text)
}

func (s Scenario) changes(g *topology.Graph, begin time.Duration) (changes []network.Change, err error) {
	if len(s.Faults) > maxFaults {
		return nil, yamlfile.Wrong("faults", fmt.Errorf("over the limit of %d", maxFaults))
	}
	for i, f := range s.Faults {
		key := fmt.Sprintf("faults[%d]", i)
		change, err := f.change(g, key, s.Workload.Duration)
		if err != nil {
			return nil, err
		}
		change.At = begin + time.Duration(f.At)
		if f.Do == "restart" {
			changes = append(changes, network.Change{At: change.At, Kind: network.Crash, Brokers: change.Brokers})
		}
		if changes = append(changes, change); f.For > 0 {
			change.At, change.Kind = change.At+time.Duration(f.For), faultKinds[f.Do][1]
			changes = append(changes, change)
		}
	}
	return changes, nil
}

func (f Fault) change(g *topology.Graph, key string, duration yamlfile.Duration) (c network.Change, err error) {
	kinds := faultKinds[f.Do]
	if kinds == nil {
		known := strings.Join(slices.Sorted(maps.Keys(faultKinds)), ", ")
		return c, yamlfile.Wrong(key+".do", fmt.Errorf("%q is not a fault: use one of %s", f.Do, known))
	}
	brokers, brokersErr := findBrokers(g, f.Brokers)
	others, othersErr := findBrokers(g, f.Others)
	c = network.Change{Kind: kinds[0], Brokers: brokers, Others: others}

	var check yamlfile.Checker
	check.That(key+".brokers", brokersErr)
	check.That(key+".others", othersErr)
	check.That(key+".at", yamlfile.Between(f.At, 0, duration))
	check.That(key+".for", yamlfile.Between(f.For, 0, yamlfile.Duration(workload.MaxDuration)))
	check.Require(key, len(brokers) > 0, "name its brokers")
	check.Require(key+".for", f.For == 0 || len(kinds) > 1, "a "+f.Do+" cannot be undone")
	hasSides := c.Kind >= network.Cut && f.Do != "cut"
	check.Require(key+".others", hasSides || len(others) == 0, "a "+f.Do+" has no other side: list them all under brokers")
	onBoth := slices.ContainsFunc(others, func(b int) bool { return slices.Contains(brokers, b) })
	check.Require(key+".others", !onBoth, "a broker cannot be on both sides")
	if f.Do == "cut" && check.Err() == nil {
		_, linked := g.Link(brokers[0], brokers[len(brokers)-1])
		check.Require(key+".brokers", linked && len(brokers) == 2, "a cut takes the two ends of one link")
		c.Brokers, c.Others = brokers[:1], brokers[1:]
	}
	return c, check.Err()
}

func findBrokers(g *topology.Graph, names []string) (brokers []int, err error) {
	for _, name := range names {
		before := len(brokers)
		for i, n := range g.Nodes {
			if name != "" && (n.Name == name || n.Zone == name) {
				brokers = append(brokers, i)
			}
		}
		if len(brokers) == before {
			var some []string
			for _, n := range g.Nodes[:min(len(g.Nodes), 12)] {
				some = append(some, n.Name)
			}
			return nil, fmt.Errorf("there is no broker %q: of the %d, the first are %q", name, len(g.Nodes), some)
		}
	}
	slices.Sort(brokers)
	return slices.Compact(brokers), nil
}
