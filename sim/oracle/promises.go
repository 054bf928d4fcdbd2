package oracle

import (
	"fmt"
	"slices"

	"github.com/siftbus/siftbus/sim/network"
)

// Breach is a promise that a run broke. None of these may happen, whatever the faults.
type Breach struct {
	Kind         BreachKind
	Subscription int
	Event        int
}

// BreachKind says which promise was broken.
type BreachKind string

const (
	Wrong      BreachKind = "was delivered but does not match"
	Repeated   BreachKind = "was delivered twice"
	Reordered  BreachKind = "came after a later one of its publisher's"
	SilentLoss BreachKind = "is missing, and no notice accounts for it"
	EarlyCatch BreachKind = "came after the caught-up notice that covers it"
)

func (b Breach) String() string {
	return fmt.Sprintf("subscription %d: event %d %s", b.Subscription, b.Event, b.Kind)
}

// Breaches lists the promises that a run broke.
func Breaches(plan network.Plan, matches Matches, record *network.Record) (breaches []Breach) {
	lanes := lanesOf(plan)
	for s, stream := range record.Streams {
		report := func(kind BreachKind, event int32) { breaches = append(breaches, Breach{kind, s, int(event)}) }
		got, latest := map[int32]bool{}, map[lane]uint64{}
		notices := notices{warnings: map[int32]warning{}, gaps: map[int32]network.Moment{}}
		life := lifeOf(stream)
		began, homes := life.confirmed, 0
		for _, entry := range stream {
			if entry.Kind != network.Delivered {
				if notices.take(entry); entry.Kind == network.Subscribed {
					homes++
				} else if entry.Kind == network.HomeLost {
					began = entry.Moment
					clear(latest) // its new home knows nothing of what the old one delivered
				}
				continue
			}
			e, lane := &record.Events[entry.Event], lanes[entry.Event]
			switch _, matched := slices.BinarySearch(matches[s], entry.Event); {
			case !matched:
				report(Wrong, entry.Event)
			case got[entry.Event]:
				report(Repeated, entry.Event)
			case e.Published.Turn < latest[lane]:
				// One from before the subscription has no place in it, if it comes a second way.
				if !e.Resent && homes == 1 || began.Before(e.Published) {
					report(Reordered, entry.Event)
				}
			case began.Before(e.Published) && notices.saidCaughtUp(e, entry.Broker):
				report(EarlyCatch, entry.Event)
			}
			got[entry.Event], latest[lane] = true, max(latest[lane], e.Published.Turn)
		}
		for _, place := range matches[s] {
			if e := &record.Events[place]; !got[place] && life.expects(e) && !notices.accountFor(e) && !neverMet(record, stream, e) {
				report(SilentLoss, place)
			}
		}
	}
	return breaches
}

// neverMet reports whether a home could tell nothing of an event: it did not know a broker that
// handled it, and that broker or the subscription has ended since. The gap comes when they meet.
func neverMet(record *network.Record, stream []network.Entry, e *network.EventRecord) bool {
	return slices.ContainsFunc(e.Handled, func(h network.Handling) bool {
		home, stopped := -1, record.Brokers[h.Broker].Stopped
		for _, entry := range stream {
			if entry.Kind == network.Subscribed && entry.Before(h.Moment) {
				home = int(entry.Broker)
			}
		}
		return slices.Contains(h.Strangers, home) && (lifeOf(stream).ended.Happened() || stopped.Turn > h.Turn)
	})
}

// notices is what a subscriber has been told so far, by broker.
type notices struct {
	warnings map[int32]warning
	gaps     map[int32]network.Moment // the last; under -1 if it names no broker
}

// warning is the last time that a broker was said to be unreachable.
type warning struct{ began, caughtUp network.Moment }

func (n *notices) take(entry network.Entry) {
	switch w := n.warnings[entry.Broker]; {
	case isGap(entry):
		n.gaps[entry.Broker] = entry.Moment
	case entry.Kind == network.Unreachable:
		n.warnings[entry.Broker] = warning{began: entry.Moment}
	case entry.Kind == network.CaughtUp:
		w.caughtUp = entry.Moment
		n.warnings[entry.Broker] = w
	}
}

// saidCaughtUp reports whether a warning about the event's matcher has ended, although it began
// after the matcher had the event, or ended after the event was acknowledged.
func (n *notices) saidCaughtUp(e *network.EventRecord, matcher int32) bool {
	w := n.warnings[matcher]
	handledSince := slices.ContainsFunc(e.Handled, func(h network.Handling) bool {
		return h.Broker == int(matcher) && w.began.Turn < h.Turn
	})
	return w.caughtUp.Happened() && (!handledSince || !e.Resent && e.Answered.Before(w.caughtUp))
}

// accountFor reports whether a gap followed the event, or a warning is still open. One that names
// a broker counts only if that broker handled the event.
func (n *notices) accountFor(e *network.EventRecord) bool {
	gapSince := func(broker int32) bool { return n.gaps[broker].Happened() && e.Published.Before(n.gaps[broker]) }
	return gapSince(-1) || slices.ContainsFunc(e.Handled, func(h network.Handling) bool {
		w := n.warnings[int32(h.Broker)]
		return gapSince(int32(h.Broker)) || w.began.Happened() && !w.caughtUp.Happened()
	})
}
