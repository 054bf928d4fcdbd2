package hub

import (
	"sync"
	"sync/atomic"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter"
	"github.com/siftbus/siftbus/routing"
)

// localTable is the subscriptions of this broker's own clients.
type localTable struct {
	index *filter.Index[*subscription]
	// swapping is held to replace one filter by another between two events, never during one.
	swapping  sync.RWMutex
	passes    *sync.WaitGroup // those begun since the last awaitPasses
	awaiting  sync.Mutex
	slots     int
	freeSlots []int
}

// subscription is kept small, as a broker holds millions. A change of filter makes a new one.
type subscription struct {
	subscriber   *Subscriber
	id           uint64
	filter       *filter.Filter
	confirmedAt  int64 // in Unix nanoseconds; 0 until then
	matched      atomic.Uint64
	replaces     *subscription // until this one is confirmed
	handle       filter.Handle
	interest     routing.Interest
	active       atomic.Bool // confirmed and not replaced
	withoutKafka atomic.Bool // a durable topic that it matches was out of reach
	latest       bool
	changed      bool // it replaced another, so it is older than confirmedAt
	ended        bool
}

func (t *localTable) init() {
	t.index, t.passes = filter.NewIndex[*subscription](), &sync.WaitGroup{}
}

// awaitPasses waits until the passes that have begun have queued their events.
func (t *localTable) awaitPasses() {
	t.awaiting.Lock()
	defer t.awaiting.Unlock()
	t.swapping.Lock()
	begun := t.passes
	t.passes = &sync.WaitGroup{}
	t.swapping.Unlock()
	begun.Wait()
}

func (t *localTable) appendMatches(matches []*subscription, r *event.Reader) []*subscription {
	matches = t.index.AppendMatches(matches, r)
	active := matches[:0]
	for _, sub := range matches {
		if sub.active.Load() {
			active = append(active, sub)
		}
	}
	return active
}

// takeSlot gives a subscriber a small number, by which a fanout finds it without hashing.
func (t *localTable) takeSlot() int {
	if last := len(t.freeSlots) - 1; last >= 0 {
		slot := t.freeSlots[last]
		t.freeSlots = t.freeSlots[:last]
		return slot
	}
	t.slots++
	return t.slots - 1
}

// Wants reports whether a subscription here matches the event that r has read.
func (h *Hub) Wants(r *event.Reader) bool { return len(h.local.appendMatches(nil, r)) > 0 }
