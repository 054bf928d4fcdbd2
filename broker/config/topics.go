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
	// Slicing is how rendezvous spreads one topic over the brokers.
	routing.Slicing `yaml:",inline"`
}

func (t TopicRule) rule() (routing.Rule, error) {
	cells, err := t.Cells()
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
