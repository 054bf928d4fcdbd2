package routing

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/siftbus/siftbus/filter"
)

// table is what sorters read: who matches which events, this broker's claim, and the filters that
// the homes have sent for it. Only the node writes to it.
type table struct {
	mu         sync.RWMutex
	assignment *assignment
	homes      []*home
	filters    *filter.Index[*home]
	regions    *filter.Index[*heldRegion]
	adverts    *filter.Index[*advert]
	byContent  int // how many regions and advertisements depend on more than the topic

	active     atomic.Bool     // a sorter has run
	holed      atomic.Bool     // see noteHole
	generation int             // 0 or 1
	unsent     [2]atomic.Int64 // sorted and not yet sent, by generation

	copiesSent, copiesSpared atomic.Uint64
}

type home struct {
	peer      *peer
	place     int    // in table.homes
	confirmed uint64 // the number of the last claim that it has sent all its filters for
	handles   map[uint64]filter.Handle
}

func (t *table) init() {
	t.assignment = entryOnly
	t.filters = filter.NewIndex[*home]()
	t.regions = filter.NewIndex[*heldRegion]()
	t.adverts = filter.NewIndex[*advert]()
}

func (t *table) addHome(p *peer) *home {
	t.mu.Lock()
	defer t.mu.Unlock()
	h := &home{peer: p, place: len(t.homes)}
	t.homes = append(t.homes, h)
	return h
}

func (t *table) dropHome(h *home) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.clear(h)
	t.homes = slices.Delete(t.homes, h.place, h.place+1)
	for place, h := range t.homes {
		h.place = place
	}
}

func (t *table) apply(h *home, updates []Update) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, update := range updates {
		switch update.Op {
		case AddFilter:
			t.remove(h, update.ID)
			if h.handles == nil {
				h.handles = map[uint64]filter.Handle{}
			}
			h.handles[update.ID] = t.filters.Add(update.Filter, h)
		case RemoveFilter:
			t.remove(h, update.ID)
		case ConfirmClaim:
			h.confirmed = update.ID
		case ClearFilters:
			t.clear(h)
		}
	}
}

func (t *table) remove(h *home, id uint64) {
	if handle, held := h.handles[id]; held {
		t.filters.Remove(handle)
		delete(h.handles, id)
	}
}

func (t *table) clear(h *home) {
	for _, id := range slices.Sorted(maps.Keys(h.handles)) {
		t.filters.Remove(h.handles[id])
	}
	h.handles, h.confirmed = nil, 0
}

func (t *table) nextGeneration() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.generation = 1 - t.generation
}
