package config

import (
	"fmt"

	"github.com/siftbus/siftbus/internal/yamlfile"
	"github.com/siftbus/siftbus/routing"
)

// TopicRule gives the topics of a pattern their own strategy. The first rule that matches counts.
type TopicRule struct {
	Topic    string `yaml:"topic"`
	Strategy string `yaml:"strategy"`
	// SliceBy is a field by which rendezvous spreads one topic over the brokers. Its values are
	// hashed, unless Range or Cuts is set.
	SliceBy string `yaml:"slice_by,omitempty"`
	Slices  int    `yaml:"slices,omitempty"`
	// Range is the lowest and highest usual value, to be cut into equal slices.
	Range []float64 `yaml:"range,omitempty"`
	// Cuts are the values at which a new slice starts, for slices of unequal width.
	Cuts []float64 `yaml:"cuts,omitempty"`
}

func (t TopicRule) rule() (routing.Rule, error) {
	cells, err := routing.Slicing{SliceBy: t.SliceBy, Slices: t.Slices, Range: t.Range, Cuts: t.Cuts}.Cells()
	if err != nil {
		return routing.Rule{}, err
	}
	rule := routing.Rule{Topics: t.Topic, Strategy: t.Strategy, Cells: cells}
	return rule, rule.Check()
}

// Policy checks the strategies, and returns them as routing takes them.
func (c *Config) Policy() (policy routing.Policy, err error) {
	for i, topic := range c.Topics {
		rule, err := topic.rule()
		if err != nil {
			return nil, yamlfile.Wrong(fmt.Sprintf("topics[%d]", i), err)
		}
		policy = append(policy, rule)
	}
	rest := routing.Uniform(c.Strategy)
	if err := rest.Check(); err != nil {
		return nil, yamlfile.Wrong("strategy", err)
	}
	return append(policy, rest...), nil
}
