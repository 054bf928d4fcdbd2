package routing

import (
	"sync"

	"github.com/siftbus/siftbus/event"
)

// Memory for dropping repeats is bounded in publishers, and in numbers for each.
const (
	maxPublishers = 1 << 16
	// floorSlack is how far below its floor a publisher's numbers are kept, for the stragglers
	// of a path that it has given up.
	floorSlack = 1 << 14
	// maxSpan is more than the events that a publisher can have unanswered.
	maxSpan   = 1 << 22
	maxOrders = 1 << 12
)

// Repeats remembers which events a home has given to its subscribers. It is safe for many
// goroutines, and the zero value is ready to use.
type Repeats struct {
	mu            sync.Mutex
	recent, older map[uint64]*Ledger
}

// Of returns the ledger of a publisher.
func (r *Repeats) Of(publisher uint64) *Ledger {
	r.mu.Lock()
	defer r.mu.Unlock()
	ledger := r.recent[publisher]
	if ledger == nil {
		if ledger = r.older[publisher]; ledger == nil {
			ledger = &Ledger{}
		}
		if r.recent == nil || len(r.recent) >= maxPublishers {
			r.older, r.recent = r.recent, map[uint64]*Ledger{}
		}
		r.recent[publisher] = ledger
	}
	return ledger
}

// Age forgets the publishers that have sent nothing since it was last called. The host should
// call it as often as members are forgotten, since a backlog can be that old.
func (r *Repeats) Age() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.older, r.recent = r.recent, map[uint64]*Ledger{}
}

// Ledger is one publisher's events at one home. The home holds its lock from admitting events
// until they are queued, so that those which come by two paths at once keep their order.
type Ledger struct {
	sync.Mutex
	seen    event.Seen
	highest uint64

	order, orderHighest uint64            // the order that was last used, and its highest number
	orders              map[uint64]uint64 // the same for the others

	scheme uint64
	fence  uint64 // the highest number from before this scheme
}

// Verdict is what a home should do with an event.
type Verdict uint8

const (
	Deliver Verdict = iota
	Repeat          // drop it
	// Overtaken is an event that may never have been delivered, but later ones have been.
	// The home drops it, and gives a gap to the subscriptions that it matches.
	Overtaken
)

// Admit judges an event. Order is the one from Sort, or the origin's for a batch from a matcher.
func (l *Ledger) Admit(origin *Origin, order, sequence uint64) Verdict {
	if order != l.order {
		l.switchOrder(order)
	}
	if sequence <= l.highest {
		if l.seen.Has(sequence) {
			return Repeat
		}
		// Order across schemes is not on record, and matters only if the publisher has moved on.
		otherScheme := origin.Scheme != l.scheme || sequence <= l.fence
		if sequence <= l.orderHighest || otherScheme && (origin.mayBeLate() || sequence <= l.seen.Forgotten()) {
			if origin.mayBeLate() {
				l.seen.Add(sequence) // no other copy may bring it after all
				return Overtaken
			}
			// Whatever brought the later events was sent this one first. If it did not bring it,
			// the subscription was not yet in force.
			return Repeat
		}
	} else {
		if origin.Scheme != l.scheme {
			l.scheme, l.fence = origin.Scheme, l.highest
		}
		if sequence/64 != l.highest/64 {
			l.seen.Forget(max(below(min(origin.Floor, sequence), floorSlack), below(sequence, maxSpan)))
		}
		l.highest = sequence
	}
	l.seen.Add(sequence)
	l.orderHighest = sequence
	return Deliver
}

func (l *Ledger) switchOrder(order uint64) {
	if l.orderHighest > 0 {
		if l.orders == nil || len(l.orders) >= maxOrders {
			l.orders = map[uint64]uint64{}
		}
		l.orders[l.order] = l.orderHighest
	}
	l.order, l.orderHighest = order, l.orders[order]
}

func below(n, by uint64) uint64 { return n - min(n, by) }
