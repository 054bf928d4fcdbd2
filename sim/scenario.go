// Package sim tells which routing strategy suits a network, by running the broker's own routing
// and filter code on a virtual clock.
//
// A [Scenario] names a network (package topology), its clients (package workload) and its faults.
// [Scenario.Prepare] makes a plan of it, and [Experiment.Run] has package network carry that out
// under each strategy and package oracle judge it. Package report shows the [Outcome].
package sim

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/siftbus/siftbus/internal/yamlfile"
	"github.com/siftbus/siftbus/routing"
	"github.com/siftbus/siftbus/sim/topology"
	"github.com/siftbus/siftbus/sim/workload"
)

// Scenario is a question for the simulator. Start from Default or Load.
type Scenario struct {
	Name        string            `yaml:"name"`
	Description string            `yaml:"description"`
	Seed        uint64            `yaml:"seed"`
	Strategies  []string          `yaml:"strategies"`
	Network     Network           `yaml:"network"`
	Workload    workload.Workload `yaml:"workload"`
	Rendezvous  routing.Slicing   `yaml:"rendezvous"`
	Faults      []Fault           `yaml:"faults"`
	Sweep       Sweep             `yaml:"sweep"`
}

// Network is the brokers and the lines between them.
type Network struct {
	Topology string `yaml:"topology"` // a shape such as ring:12, or a GraphML file
	// Delay, one way, and Bandwidth, in bytes a second, are for links that no map gives their own.
	Delay     yamlfile.Duration `yaml:"delay"`
	Bandwidth yamlfile.Size     `yaml:"bandwidth"`
	// Zones divides a shape's brokers, and ZoneDelay is for the lines between two zones.
	Zones     int               `yaml:"zones"`
	ZoneDelay yamlfile.Duration `yaml:"zone_delay"`
}

const (
	maxZones = 50
	// maxDelay keeps a round trip on one link well within routing.LinkTimeout.
	maxDelay = yamlfile.Duration(500 * time.Millisecond)
)

// Default returns the built-in scenario.
func Default() Scenario {
	// The classic four come first, in the order in which they are taught.
	strategies := []string{routing.Flooding, routing.Filtering, routing.Advertisement, routing.Rendezvous}
	for _, name := range routing.Strategies() {
		if !slices.Contains(strategies, name) {
			strategies = append(strategies, name)
		}
	}
	return Scenario{
		Name: "Built-in scenario", Seed: 1, Strategies: strategies, Workload: workload.Default(),
		Network: Network{
			Topology: "tree:31", Delay: yamlfile.Duration(time.Millisecond), Bandwidth: 125_000_000,
			Zones: 1, ZoneDelay: yamlfile.Duration(30 * time.Millisecond),
		},
	}
}

// Load prepares the built-in scenario, changed by a file if the path is not empty, and then by
// override, which may be nil. What is wrong in the file is reported with its line.
func Load(path string, override func(*Scenario)) (*Experiment, error) {
	s, file, err := read(path)
	if err != nil {
		return nil, err
	}
	written := s
	if override != nil {
		override(&s)
	}
	experiment, err := s.Prepare()
	if wrong, ok := errors.AsType[*yamlfile.KeyError](err); ok && !s.differs(written, wrong.Key) {
		err = file.Locate(err)
	}
	return experiment, err
}

func read(path string) (s Scenario, file *yamlfile.File, err error) {
	if s = Default(); path == "" {
		return s, nil, nil
	}
	s.Name = strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	if file, err = yamlfile.Load(path, &s); err != nil {
		return s, nil, err
	}
	if topology.IsFile(s.Network.Topology) {
		file.Resolve(&s.Network.Topology)
	}
	for i := range s.Workload.Files {
		file.Resolve(&s.Workload.Files[i].Events, &s.Workload.Files[i].Filters)
	}
	return s, file, nil
}

// differs reports whether a setting that a flag can change is not as the file has it.
func (s Scenario) differs(written Scenario, key string) bool {
	return map[string]bool{
		"strategies":             !slices.Equal(s.Strategies, written.Strategies),
		"network.topology":       s.Network.Topology != written.Network.Topology,
		"workload.subscriptions": s.Workload.Subscriptions != written.Workload.Subscriptions,
		"workload.events":        s.Workload.Events != written.Workload.Events,
		"sweep":                  s.Sweep.Parameter != written.Sweep.Parameter || !slices.Equal(s.Sweep.Values, written.Sweep.Values),
	}[key]
}

func (n Network) graph() (*topology.Graph, error) {
	var check yamlfile.Checker
	check.That("network.delay", yamlfile.Between(n.Delay, 0, maxDelay))
	check.That("network.zone_delay", yamlfile.Between(n.ZoneDelay, 0, maxDelay))
	check.That("network.bandwidth", yamlfile.Between(n.Bandwidth, 1<<10, 1<<40))
	check.That("network.zones", yamlfile.Between(n.Zones, 1, maxZones))
	if err := check.Err(); err != nil {
		return nil, err
	}
	if topology.IsFile(n.Topology) {
		g, err := topology.Load(n.Topology)
		return g, yamlfile.Wrong("network.topology", err)
	}
	shape, err := topology.ParseShape(n.Topology)
	if err != nil {
		return nil, yamlfile.Wrong("network.topology", err)
	}
	return shape.Graph(min(n.Zones, shape.Brokers)), nil
}

// policies returns one for each of the strategies.
func (s Scenario) policies() (policies []routing.Policy, err error) {
	cells, err := s.Rendezvous.Cells()
	if err != nil {
		return nil, yamlfile.Wrong("rendezvous", err)
	}
	if len(s.Strategies) == 0 {
		return nil, yamlfile.Wrong("strategies", errors.New("name at least one"))
	}
	for i, name := range s.Strategies {
		policy := routing.Uniform(name)
		if name == routing.Rendezvous {
			policy[0].Cells = cells
		}
		if err := policy.Check(); err != nil {
			return nil, yamlfile.Wrong("strategies", err)
		}
		if slices.Contains(s.Strategies[:i], name) {
			return nil, yamlfile.Wrong("strategies", fmt.Errorf("%s is named twice", name))
		}
		policies = append(policies, policy)
	}
	return policies, nil
}
