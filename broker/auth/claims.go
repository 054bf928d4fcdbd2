package auth

import (
	"errors"
	"fmt"
	"slices"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter"
)

// Claims is a Grant as the config file and a JWT write it. What it does not name is not allowed.
type Claims struct {
	Publish          []string `yaml:"publish,omitempty" json:"publish,omitempty"`
	Subscribe        []string `yaml:"subscribe,omitempty" json:"subscribe,omitempty"`
	Groups           []string `yaml:"groups,omitempty" json:"groups,omitempty"`
	Filter           string   `yaml:"filter,omitempty" json:"filter,omitempty"`
	Inspect          bool     `yaml:"inspect,omitempty" json:"inspect,omitempty"`
	MaxSubscriptions int      `yaml:"max_subscriptions,omitempty" json:"max_subscriptions,omitempty"`
	MaxRate          float64  `yaml:"max_rate,omitempty" json:"max_rate,omitempty"`
}

// Grant checks the claims, and returns their grant for a name.
func (c *Claims) Grant(name string) (*Grant, error) {
	for _, pattern := range slices.Concat(c.Publish, c.Subscribe, c.Groups) {
		if err := event.CheckPattern(pattern); err != nil {
			return nil, err
		}
	}
	if c.MaxSubscriptions < 0 || !(c.MaxRate >= 0) {
		return nil, errors.New("max_subscriptions and max_rate cannot be negative")
	}
	grant := &Grant{
		Name: name, Publish: c.Publish, Subscribe: c.Subscribe, Groups: c.Groups, Inspect: c.Inspect,
		MaxSubscriptions: c.MaxSubscriptions, MaxRate: c.MaxRate,
	}
	if c.Filter != "" {
		var err error
		if grant.Filter, err = filter.Compile(c.Filter); err != nil {
			return nil, fmt.Errorf("filter: %w", err)
		}
	}
	return grant, nil
}
