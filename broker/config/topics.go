package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/siftbus/siftbus/filter"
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

// DefaultSlices is enough to spread evenly over a dozen brokers, and few enough that a narrow
// range seldom lies in two.
const DefaultSlices = 64

// Rule checks the rule, and returns it as routing takes it.
func (t TopicRule) Rule() (routing.Rule, error) {
	rule := routing.Rule{Topics: t.Topic, Strategy: t.Strategy}
	slices := cmp.Or(t.Slices, DefaultSlices)
	switch {
	case t.SliceBy == "":
		if t.Slices != 0 || t.Range != nil || t.Cuts != nil {
			return rule, errors.New("slices, range and cuts need slice_by, the field to slice")
		}
		return rule, rule.Check()
	case slices < 2 || slices > routing.MaxSlices:
		return rule, fmt.Errorf("slices must be from 2 to %d", routing.MaxSlices)
	case t.Cuts != nil && (t.Range != nil || t.Slices != 0):
		return rule, errors.New("give either cuts, or range and slices")
	case t.Cuts != nil:
		rule.Cells.Cuts = t.Cuts
	case t.Range == nil:
		rule.Cells.Hashed = slices
	case len(t.Range) != 2 || t.Range[0] >= t.Range[1] || math.IsInf(t.Range[1]-t.Range[0], 0):
		return rule, errors.New("range must be two numbers, the lower first")
	default:
		for i := 1; i < slices; i++ {
			rule.Cells.Cuts = append(rule.Cells.Cuts, t.Range[0]+(t.Range[1]-t.Range[0])*float64(i)/float64(slices))
		}
	}
	var err error
	if rule.Cells.Field, err = filter.ParseField(t.SliceBy); err != nil {
		return rule, fmt.Errorf("slice_by: %w", err)
	}
	return rule, rule.Check()
}

// Policy checks the strategies, and returns them as routing takes them.
func (c *Config) Policy() (policy routing.Policy, err error) {
	for i, topic := range c.Topics {
		rule, err := topic.Rule()
		if err != nil {
			return nil, &yamlfile.KeyError{Key: fmt.Sprintf("topics[%d]", i), Err: err}
		}
		policy = append(policy, rule)
	}
	rest := routing.Uniform(c.Strategy)
	if err := rest.Check(); err != nil {
		return nil, &yamlfile.KeyError{Key: "strategy", Err: err}
	}
	return append(policy, rest...), nil
}
