package hub

import (
	"sync"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter"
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
