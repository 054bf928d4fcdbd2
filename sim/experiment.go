package sim

import (
	"context"
	"fmt"
	"sync"

	"github.com/siftbus/siftbus/internal/yamlfile"
	"github.com/siftbus/siftbus/routing"
	"github.com/siftbus/siftbus/sim/network"
	"github.com/siftbus/siftbus/sim/oracle"
)

// Experiment is a scenario that has been checked, with its files read.
type Experiment struct {
	scenario Scenario
	policies []routing.Policy
	base     *trial
	values   []float64
}

// Prepare refuses whatever is wrong with the scenario or with any point of its sweep, before
// anything has run.
func (s Scenario) Prepare() (e *Experiment, err error) {
	e = &Experiment{scenario: s}
	if e.policies, err = s.policies(); err != nil {
		return nil, err
	}
	if e.values, err = s.values(); err != nil {
		return nil, yamlfile.Wrong("sweep", err)
	}
	if e.base, err = s.trial(); err != nil {
		return nil, err
	}
	for _, value := range e.values {
		// Keeping the plans of all the points would take too much memory.
		if _, err := s.at(value).trial(); err != nil {
			return nil, yamlfile.Wrong("sweep", fmt.Errorf("at %s = %v: %w", s.Sweep.Parameter, value, err))
		}
	}
	return e, nil
}

// Runs is how many times Run will call ran.
func (e *Experiment) Runs() int { return len(e.policies) * (1 + len(e.values)) }

// Run compares the strategies, and calls ran after each run of one. The outcome depends on
// nothing but the scenario. If ctx ends, runs that have begun finish in the background.
func (e *Experiment) Run(ctx context.Context, ran func()) (*Outcome, error) {
	s := e.scenario
	base, err := e.compare(ctx, e.base, ran)
	if err != nil {
		return nil, err
	}
	outcome := &Outcome{Name: s.Name, Seed: s.Seed, Comparison: base, Scenario: s, Graph: e.base.graph}
	if len(e.values) > 0 {
		outcome.Sweep = &Swept{Parameter: s.Sweep.Parameter}
	}
	for _, value := range e.values {
		t, err := s.at(value).trial()
		if err != nil {
			return nil, err
		}
		point := Point{Value: value}
		if point.Comparison, err = e.compare(ctx, t, ran); err != nil {
			return nil, err
		}
		outcome.Sweep.Points = append(outcome.Sweep.Points, point)
	}
	return outcome, nil
}

func (e *Experiment) compare(ctx context.Context, t *trial, ran func()) (Comparison, error) {
	brokers := len(t.graph.Nodes)
	c := Comparison{
		Brokers: brokers, Links: len(t.graph.Links), Subscriptions: len(t.plan.Subscriptions),
		Events: len(t.plan.Events), Publishers: len(t.plan.Publishers), Results: make([]Result, len(e.policies)),
	}
	matches := sync.OnceValue(func() oracle.Matches { return oracle.Scan(t.plan) })
	done := make(chan error, len(e.policies))
	go sideBySide(ctx, len(e.policies), func(i int) int64 { return t.memory(e.scenario.Strategies[i]) }, func(i int) {
		record, err := network.Run(t.plan.WithPolicy(e.policies[i]))
		if err == nil {
			c.Results[i] = resultOf(e.scenario.Strategies[i], t.graph, record, oracle.Count(t.plan, matches(), record))
		}
		done <- err
	})
	for range e.policies {
		select {
		case <-ctx.Done():
			return Comparison{}, context.Cause(ctx)
		case err := <-done:
			if err != nil {
				return Comparison{}, err
			}
			ran()
		}
	}
	c.Recommended, c.Recommendation = recommend(c.Results)
	return c, nil
}
