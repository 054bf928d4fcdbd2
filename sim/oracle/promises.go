package oracle

import (
	"cmp"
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
		r := reading{
			life: lifeOf(stream), got: map[int32]bool{}, latest: map[lane]uint64{},
			notices: notices{warnings: map[int32]warning{}, gaps: map[int32]network.Moment{}},
		}
		for i, entry := range stream {
			if entry.Kind != network.Delivered {
				r.notice(entry)
			} else if _, matched := slices.BinarySearch(matches[s], entry.Event); !matched {
				breaches = append(breaches, Breach{Wrong, s, int(entry.Event)})
			} else if kind := r.deliver(entry, &record.Events[entry.Event], lanes[entry.Event], stream[i+1:]); kind != "" {
				breaches = append(breaches, Breach{kind, s, int(entry.Event)})
			}
		}
		for _, place := range matches[s] {
			if e := &record.Events[place]; !r.got[place] && r.expects(e) && !r.accountFor(e) && !r.neverMet(record, e) {
				breaches = append(breaches, Breach{SilentLoss, s, int(place)})
			}
		}
	}
	return breaches
}

// reading is one subscriber's stream, as far as it has been read.
type reading struct {
	life
	notices
	got    map[int32]bool
	latest map[lane]uint64 // the turn at which the newest event delivered was published
	homes  []network.Entry
	// began is when it was confirmed or, as a new home does not know what the old one left out,
	// its last gap before it moved. Older events that come a second way have no place in its order.
	began, lastGap network.Moment
}

func (r *reading) notice(entry network.Entry) {
	switch r.take(entry); entry.Kind {
	case network.Subscribed:
		r.homes, r.began = append(r.homes, entry), cmp.Or(r.lastGap, r.confirmed)
	case network.Gap:
		r.lastGap = entry.Moment
	case network.HomeLost:
		r.began, r.lastGap = entry.Moment, entry.Moment
	}
}

func (r *reading) deliver(entry network.Entry, e *network.EventRecord, lane lane, later []network.Entry) (broken BreachKind) {
	promised := r.began.Before(e.Published)
	switch {
	case r.got[entry.Event]:
		broken = Repeated
	case e.Published.Turn < r.latest[lane] && (promised || !e.Resent && len(r.homes) == 1):
		broken = Reordered
	case promised && r.saidCaughtUp(e, entry.Broker, later):
		broken = EarlyCatch
	}
	r.got[entry.Event], r.latest[lane] = true, max(r.latest[lane], e.Published.Turn)
	return broken
}

// neverMet reports whether an event's gap had no time to come. It comes when the home meets the
// broker that handled the event, so it cannot if the subscription ends first, or if the home does
// not know that broker and one of the two stops.
func (r *reading) neverMet(record *network.Record, e *network.EventRecord) bool {
	return slices.ContainsFunc(e.Handled, func(h network.Handling) bool {
		home := int(r.homes[0].Broker)
		for _, entry := range r.homes {
			if entry.Before(h.Moment) {
				home = int(entry.Broker)
			}
		}
		stopped := max(record.Brokers[h.Broker].Stopped.Turn, record.Brokers[home].Stopped.Turn) > h.Turn
		return slices.Contains(h.Strangers, home) && (r.ended.Happened() || stopped) ||
			slices.Contains(h.Unknown, home) && r.ended.Happened()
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
// after the matcher had the event, or ended after the event was acknowledged without this home.
// The second is no fault if the notice itself was held up, which a new warning or a gap then shows.
func (n *notices) saidCaughtUp(e *network.EventRecord, matcher int32, later []network.Entry) bool {
	w := n.warnings[matcher]
	handledSince := slices.ContainsFunc(e.Handled, func(h network.Handling) bool {
		return h.Broker == int(matcher) && w.began.Turn < h.Turn
	})
	warnsAgain := func(entry network.Entry) bool {
		return entry.Broker == matcher && (entry.Kind == network.Unreachable || entry.Kind == network.Gap) ||
			entry.Kind == network.HomeLost || entry.Kind == network.Unsubscribed
	}
	return w.caughtUp.Happened() &&
		(!handledSince || !e.Resent && e.Answered.Before(w.caughtUp) && !slices.ContainsFunc(later, warnsAgain))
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
