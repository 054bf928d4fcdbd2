package conformance

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/siftbus/siftbus/sim/network"
	"github.com/siftbus/siftbus/sim/oracle"
)

// outcome is a run, with the oracle's view of it.
type outcome struct {
	*network.Record
	oracle.Tally
	plan     network.Plan
	matches  oracle.Matches
	breaches []oracle.Breach
}

func run(t testing.TB, plan network.Plan) *outcome {
	t.Helper()
	record, err := network.Run(plan)
	if err != nil {
		t.Fatal(err)
	}
	matches := oracle.Scan(plan)
	return &outcome{record, oracle.Count(plan, matches, record), plan, matches, oracle.Breaches(plan, matches, record)}
}

// slow marks a test that -short leaves out. The simulator has no goroutines, so a run under the
// race detector loses nothing by that.
func slow(t *testing.T) {
	if t.Parallel(); testing.Short() {
		t.Skip("takes seconds")
	}
}

// runLossless fails the test unless the run delivers each match once, in order, with no gap.
func runLossless(t testing.TB, plan network.Plan) *outcome {
	t.Helper()
	o := run(t, plan)
	if faults := o.faults(true); len(faults) > 0 {
		t.Errorf("%d faults, the first: %s", len(faults), faults[0])
	}
	return o
}

// faults lists the broken promises, and what is left undone at the end.
func (o *outcome) faults(lossless bool) (faults []string) {
	for _, b := range o.breaches {
		faults = append(faults, b.String())
	}
	if lossless {
		faults = append(faults, o.lossesSince(-1)...)
	}
	for i, e := range o.Events {
		if !e.Answered.Happened() {
			faults = append(faults, fmt.Sprintf("event %d was never acknowledged", i))
		}
	}
	for s, stream := range o.Streams {
		if len(stream) == 0 {
			faults = append(faults, fmt.Sprintf("subscription %d was never confirmed", s))
		}
	}
	return faults
}

// lossesSince lists the gaps after a time, and the events published after it that are missing.
func (o *outcome) lossesSince(since time.Duration) (faults []string) {
	later := *o.Record
	later.Events = slices.Clone(o.Events)
	for i, e := range later.Events {
		if e.Published.At <= since {
			later.Events[i].Published = network.Moment{}
		}
	}
	if missed := oracle.Count(o.plan, o.matches, &later).Missed; missed > 0 {
		faults = append(faults, fmt.Sprintf("%d events published after %v were missed", missed, since))
	}
	for s, stream := range o.Streams {
		for _, entry := range stream {
			if entry.At > since && (entry.Kind == network.Gap || entry.Kind == network.HomeLost) {
				faults = append(faults, fmt.Sprintf("subscription %d got a %s at %v, about broker %d", s, entry.Kind, entry.At, entry.Broker))
			}
		}
	}
	return faults
}

// unrecovered lists what is still wrong at the end of a run whose faults stopped long before.
func (o *outcome) unrecovered() (faults []string) {
	running := 0
	for _, b := range o.Brokers {
		if b.Running {
			running++
		}
	}
	for i, b := range o.Brokers {
		if b.Running && (b.Peers != running-1 || b.Report.QueuedBytes > 0 && len(b.Report.Members) == 0) {
			faults = append(faults, fmt.Sprintf("broker %d reaches %d of %d others, and has %d bytes queued", i, b.Peers, running-1, b.Report.QueuedBytes))
		}
	}
	for s, stream := range o.Streams {
		open := make([]bool, len(o.Brokers))
		for _, entry := range stream {
			switch {
			case entry.Kind == network.Unsubscribed || entry.Kind == network.Subscribed:
				clear(open)
			case entry.Kind != network.Delivered && entry.Broker >= 0:
				open[entry.Broker] = entry.Kind == network.Unreachable
			}
		}
		for b, warned := range open {
			if warned && o.Brokers[b].Running {
				faults = append(faults, fmt.Sprintf("subscription %d is still told that broker %d is unreachable", s, b))
			}
		}
	}
	return faults
}

// describe prints a run for whoever has to explain it.
func (o *outcome) describe(logf func(format string, args ...any)) {
	for i, b := range o.plan.Brokers {
		logf("broker %d: %+v", i, b)
	}
	for _, c := range o.plan.Changes {
		logf("change: %+v", c)
	}
	for i, e := range o.Events {
		planned := o.plan.Events[i]
		logf("event %d: %s %s of publisher %d %+v", i, planned.Topic, planned.Body, planned.Publisher, e)
	}
	for s, stream := range o.Streams {
		planned := o.plan.Subscriptions[s]
		logf("subscription %d: %s where %s, at broker %d from %v", s, planned.Filter.Topic(), planned.Filter.Text(), planned.Home, planned.From)
		for _, entry := range stream {
			logf("subscription %d: %v %s, event %d, broker %d", s, entry.At, entry.Kind, entry.Event, entry.Broker)
		}
	}
}
