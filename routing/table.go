package routing

import (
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
	stranded   []string
	retired    []*home // whose filters are still to be taken out of the index
	filters    filter.Gradual[*home]
	regions    filter.Index[*heldRegion]
	adverts    filter.Index[*advert]
	byContent  int // how many regions and advertisements depend on more than the topic

	active     atomic.Bool     // a sorter has run
	holed      atomic.Bool     // see noteHole
	generation int             // 0 or 1
	unsent     [2]atomic.Int64 // sorted and not yet sent, by generation

	copiesSent, copiesSpared atomic.Uint64
}

type home struct {
	peer      *peer
	place     int    // in table.homes, or nowhere once it is retired
	confirmed uint64 // the number of the last claim that it has sent all its filters for
	handles   map[uint64]filter.Handle
}

const (
	nowhere    = -1
	sweepPiece = 256
)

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
	t.homes = slices.Delete(t.homes, h.place, h.place+1)
	t.retire(h)
	for place, h := range t.homes {
		h.place = place
	}
}

func (t *table) apply(p *peer, updates []Update) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, update := range updates {
		switch h := p.home; update.Op {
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
			p.home = &home{peer: p, place: h.place}
			t.homes[h.place] = p.home
			t.retire(h)
		}
	}
}

func (t *table) remove(h *home, id uint64) {
	if handle, held := h.handles[id]; held {
		t.filters.Remove(handle)
		delete(h.handles, id)
	}
}

// retire has sorters ignore a home's filters, which can be too many to remove at once.
func (t *table) retire(h *home) {
	if h.place = nowhere; len(h.handles) > 0 {
		t.retired = append(t.retired, h)
	}
}

// sweep does a piece of what is too much to do at once: filing long lists, and removing retired
// filters. As those are ignored, their order has no effect.
func (t *table) sweep() (more bool) {
	if len(t.retired) == 0 && !t.filters.Busy() {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.filters.Busy() {
		t.filters.Work()
		return true
	}
	h, removed := t.retired[0], 0
	for id := range h.handles {
		if removed++; removed > sweepPiece {
			return true
		}
		t.remove(h, id)
	}
	h.handles, t.retired = nil, slices.Delete(t.retired, 0, 1)
	return true
}

func (t *table) nextGeneration() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.generation = 1 - t.generation
}
