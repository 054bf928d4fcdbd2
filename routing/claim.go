package routing

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter"
)

// Claim is the part of the event space for which a broker wants the other brokers' filters.
// Each change makes a new one with the next number.
type Claim struct {
	Number  uint64
	Regions []Region
}

// Region is the events that match a filter and, if there are Cells, fall in the Owned slots.
type Region struct {
	Filter *filter.Filter
	Except []string // topic patterns that earlier rules are in charge of
	Cells  *Cells
	Owned  Bits
}

func (c *Claim) overlaps(f *filter.Filter) bool {
	if c == nil {
		return false
	}
	for i := range c.Regions {
		r := &c.Regions[i]
		if event.PatternsOverlap(r.Filter.Topic(), f.Topic()) && !r.excepts(f.Topic()) &&
			filter.Overlaps(r.Filter, f) && (r.Cells == nil || r.Cells.overlaps(f, r.Owned)) {
			return true
		}
	}
	return false
}

func (r *Region) excepts(pattern string) bool {
	return slices.ContainsFunc(r.Except, func(except string) bool { return event.PatternCovers(except, pattern) })
}

func (r *Region) String() string {
	text := r.Filter.Topic()
	if r.Filter.Text() != "" {
		text += " where " + r.Filter.Text()
	}
	if r.Cells != nil {
		owned := 0
		for _, b := range r.Owned {
			owned += bits.OnesCount8(b)
		}
		text += fmt.Sprintf(", %d of %d slots by %s", owned, r.Cells.slots(), r.Cells)
	}
	if len(r.Except) > 0 {
		text += ", except " + strings.Join(r.Except, " ")
	}
	return text
}

func (r *Region) key() string {
	key := fmt.Sprintf("%s %q %s %x", r.Filter.Topic(), r.Filter.Text(), r.Except, r.Owned)
	if r.Cells != nil {
		key += r.Cells.key()
	}
	return key
}

// heldRegion is a region of this broker's own claim. One that is withdrawn and claimed again gets
// a new number, so that a late confirmation of the old one does not count.
type heldRegion struct {
	Region
	key    string
	since  uint64 // the number of the first claim that had it
	handle filter.Handle
}

// setClaim makes the regions this broker's claim, if they differ from it.
func (n *Node) setClaim(regions []Region) {
	number := uint64(1)
	if n.claim != nil {
		number = n.claim.Number + 1
	}
	old := make(map[string]*heldRegion, len(n.held))
	for _, h := range n.held {
		old[h.key] = h
	}
	claim, kept := &Claim{Number: number}, map[string]bool{}
	var held, added []*heldRegion
	for _, region := range regions {
		key := region.key()
		if kept[key] {
			continue
		}
		h := old[key]
		if h == nil {
			h = &heldRegion{Region: region, key: key, since: number}
			added = append(added, h)
		}
		kept[key], held, claim.Regions = true, append(held, h), append(claim.Regions, region)
	}
	if n.claim != nil && len(added) == 0 && len(held) == len(n.held) {
		return
	}

	n.table.mu.Lock()
	for _, h := range n.held {
		if !kept[h.key] {
			n.table.regions.Remove(h.handle)
			n.table.byContent -= testsContent(h.Filter)
		}
	}
	for _, h := range added {
		h.handle = n.table.regions.Add(h.Filter, h)
		n.table.byContent += testsContent(h.Filter)
	}
	n.table.mu.Unlock()

	n.claim, n.held = claim, held
	for _, p := range n.peers {
		n.schedule(p)
	}
}

// testsContent counts 1 for a filter that tests more than the topic.
func testsContent(f *filter.Filter) int { return min(len(f.Text()), 1) }

// WhenClaimed calls claimed, perhaps at once, when every home that answers has confirmed the
// claim. Events published before that are delivered all the same, but may go to homes needlessly.
func (n *Node) WhenClaimed(claimed func()) {
	n.replan()
	n.claimWaiters = append(n.claimWaiters, claimed)
	n.checkClaimed()
}

func (n *Node) checkClaimed() {
	if len(n.claimWaiters) == 0 {
		return
	}
	for _, h := range n.held {
		if slices.ContainsFunc(n.peers, func(p *peer) bool { return !p.absent && p.home.confirmed < h.since }) {
			return
		}
	}
	for _, claimed := range n.claimWaiters {
		claimed()
	}
	n.claimWaiters = nil
}
