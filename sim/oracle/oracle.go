// Package oracle judges a simulated run against a plain scan, which tries every filter on every
// event and knows nothing of indexes or routing.
package oracle

import (
	"slices"
	"time"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter"
	"github.com/siftbus/siftbus/sim/network"
)

// Matches lists, for each subscription of a plan, the events that it matches, in ascending order.
// It depends only on those two, so runs under different strategies can share it.
type Matches [][]int32

// Scan finds the matches of a plan that has passed its Check.
func Scan(plan network.Plan) Matches {
	matches := make(Matches, len(plan.Subscriptions))
	var reader event.Reader
	for e := range plan.Events {
		_ = reader.Read(&plan.Events[e].Event)
		for s := range plan.Subscriptions {
			if plan.Subscriptions[s].Filter.Eval(&reader) == filter.True {
				matches[s] = append(matches[s], int32(e))
			}
		}
	}
	return matches
}

// Tally counts pairs of an event and a subscription. A match is expected if the event was
// published after the subscription was confirmed and, if that was ended, acknowledged by every
// home before then.
type Tally struct {
	Published int
	Expected  int // Delivered plus Missed
	Delivered int
	Missed    int
	Repeated  int
	Extra     int // matches that were delivered but not expected, as a subscription came or went
	Wrong     int // deliveries that do not match
	Gaps      int // notices

	Latencies     []time.Duration // from publish to delivery, of those Delivered, sorted
	Confirmations []time.Duration // from subscribing to the first confirmation, sorted
}

// Count compares a run with the matches of its plan.
func Count(plan network.Plan, matches Matches, record *network.Record) Tally {
	var t Tally
	for _, e := range record.Events {
		if e.Published.Happened() {
			t.Published++
		}
	}
	for s, stream := range record.Streams {
		life := lifeOf(stream)
		if life.confirmed.Happened() {
			t.Confirmations = append(t.Confirmations, life.confirmed.At-plan.Subscriptions[s].From)
		}
		got := make([]bool, len(matches[s]))
		for _, entry := range stream {
			if isGap(entry) {
				t.Gaps++
			}
			if entry.Kind != network.Delivered {
				continue
			}
			i, matched := slices.BinarySearch(matches[s], entry.Event)
			switch e := &record.Events[entry.Event]; {
			case !matched:
				t.Wrong++
				continue
			case got[i]:
				t.Repeated++
			case life.expects(e):
				t.Delivered++
				t.Latencies = append(t.Latencies, entry.At-e.Published.At)
			default:
				t.Extra++
			}
			got[i] = true
		}
		for i, e := range matches[s] {
			if !got[i] && life.expects(&record.Events[e]) {
				t.Missed++
			}
		}
	}
	t.Expected = t.Delivered + t.Missed
	slices.Sort(t.Latencies)
	slices.Sort(t.Confirmations)
	return t
}

func isGap(entry network.Entry) bool {
	return entry.Kind == network.Gap || entry.Kind == network.HomeLost
}

// life is when a subscription was in force.
type life struct{ confirmed, ended network.Moment }

func lifeOf(stream []network.Entry) (l life) {
	for _, entry := range stream {
		switch {
		case entry.Kind == network.Subscribed && !l.confirmed.Happened():
			l.confirmed = entry.Moment
		case entry.Kind == network.Unsubscribed:
			l.ended = entry.Moment
		}
	}
	return l
}

func (l life) expects(e *network.EventRecord) bool {
	return e.Published.Happened() && l.confirmed.Before(e.Published) &&
		(!l.ended.Happened() || e.Answered.Before(l.ended) && len(e.Skipped) == 0)
}
