package routing

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter"
)

// Strategy makes the two decisions that set what routing costs. Whatever it decides, the same
// events are delivered. Each broker has its own instance for each rule of its policy.
type Strategy interface {
	// Claim returns the regions for which this broker wants the other brokers' filters.
	// It is called whenever the scope changes, and once a second.
	Claim(Scope) []Region
	// Cells returns how events are dealt out to matchers, or nil if their entry matches them.
	Cells() *Cells
}

// Scope is what a strategy decides from.
type Scope struct {
	Topics     string           // the pattern that the strategy is in charge of
	Advertised []*filter.Filter // what is published here on those topics
	Traffic    []Traffic        // of each of Advertised, for a strategy that is Metered
	Owned      Bits             // the slots of its Cells that are this broker's
	Now        time.Time
}

// entryMatches is embedded by the strategies that have no cells.
type entryMatches struct{}

func (entryMatches) Cells() *Cells { return nil }

var strategies = map[string]func(Rule) Strategy{}

func register(name string, build func(Rule) Strategy) string {
	strategies[name] = build
	return name
}

// Strategies lists the names of the strategies.
func Strategies() []string { return slices.Sorted(maps.Keys(strategies)) }

// Rule gives the topics of a pattern their strategy.
type Rule struct {
	Topics   string
	Strategy string
	Cells    Cells // for rendezvous
}

// Check reports what is wrong with a rule.
func (r Rule) Check() error {
	if strategies[r.Strategy] == nil {
		return fmt.Errorf("unknown strategy %q: use one of %s", r.Strategy, strings.Join(Strategies(), ", "))
	}
	if r.Cells.Field != nil && strategies[r.Strategy](r).Cells() == nil {
		return fmt.Errorf("the %s strategy does not slice topics: use %s", r.Strategy, Rendezvous)
	}
	return errors.Join(event.CheckPattern(r.Topics), r.Cells.Check())
}

// Policy is rules, of which a topic takes the first that matches it. Topics that no rule matches
// use advertisement.
type Policy []Rule

// Uniform is the policy with one strategy for all topics.
func Uniform(strategy string) Policy { return Policy{{Topics: event.AllTopics, Strategy: strategy}} }

// Check reports the first rule that is wrong.
func (p Policy) Check() error {
	for _, rule := range p {
		if err := rule.Check(); err != nil {
			return err
		}
	}
	return nil
}

// StrategyFor names the strategy of a topic.
func (p Policy) StrategyFor(topic string) string {
	for _, rule := range p {
		if event.PatternCovers(rule.Topics, topic) {
			return rule.Strategy
		}
	}
	return Advertisement
}

var always = filter.MustCompile("")

// allOn is the filter for every event on the topics of a pattern that has been checked.
func allOn(pattern string) *filter.Filter {
	f, err := always.On(pattern)
	if err != nil {
		panic(err)
	}
	return f
}
