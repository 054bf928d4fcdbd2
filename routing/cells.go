package routing

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/zeebo/xxh3"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter"
)

const (
	topicSlots = 1024
	// MaxSlices is the most slices that a field can be cut into.
	MaxSlices = 4096
)

// Cells cuts events into numbered slots. With no Field, each topic is a cell, hashed to a slot.
// Otherwise the field's values are sliced, and one last slot takes missing and odd values.
type Cells struct {
	Field  *event.Path
	Hashed int       // how many slices strings and numbers are hashed into; or
	Cuts   []float64 // the ascending numbers at which a new slice starts
}

// Check reports what is wrong with the slicing.
func (c *Cells) Check() error {
	switch {
	case c.Field == nil && (c.Hashed != 0 || len(c.Cuts) > 0):
		return errors.New("slices need a field")
	case c.Field != nil && (c.Hashed > 0) == (len(c.Cuts) > 0), c.Hashed < 0:
		return errors.New("a field is sliced either by hash or by numeric ranges")
	case c.Hashed > MaxSlices || len(c.Cuts) >= MaxSlices:
		return fmt.Errorf("over the limit of %d slices", MaxSlices)
	case !slices.IsSorted(c.Cuts) || slices.ContainsFunc(c.Cuts, math.IsNaN):
		return errors.New("the cuts must be ascending numbers")
	}
	return nil
}

func (c *Cells) slots() int {
	switch {
	case c.Field == nil:
		return topicSlots
	case c.Hashed > 0:
		return c.Hashed + 1
	}
	return len(c.Cuts) + 2
}

func (c *Cells) oddSlot() int { return c.slots() - 1 }

func (c *Cells) slotOf(r *event.Reader) int {
	if c.Field == nil {
		return topicSlot(r.Event().Topic)
	}
	return c.valueSlot(r.Get(c.Field))
}

func topicSlot(topic string) int { return int(xxh3.HashString(topic) % topicSlots) }

func (c *Cells) valueSlot(v event.Value) int {
	switch {
	case v.IsNumber():
		return c.numberSlot(v.Float())
	case c.Hashed > 0 && v.Kind() == event.String:
		return int(xxh3.HashString(v.Text()) % uint64(c.Hashed))
	}
	return c.oddSlot()
}

func (c *Cells) numberSlot(x float64) int {
	if c.Hashed > 0 {
		if x == 0 {
			return 0 // -0 has other bits
		}
		return int(mix(math.Float64bits(x)) % uint64(c.Hashed))
	}
	return sort.Search(len(c.Cuts), func(i int) bool { return c.Cuts[i] > x })
}

// overlaps reports whether an event that matches f can fall in one of the slots.
func (c *Cells) overlaps(f *filter.Filter, slots Bits) bool {
	if c.Field == nil {
		return event.HasWildcard(f.Topic()) || slots.Has(topicSlot(f.Topic()))
	}
	bounds := f.Bounds(c.Field)
	if bounds.Other && (c.Hashed > 0 || slots.Has(c.oddSlot())) {
		return true
	}
	for _, v := range bounds.Values {
		if slots.Has(c.valueSlot(v)) {
			return true
		}
	}
	for _, r := range bounds.Ranges {
		if c.Hashed > 0 && r[0] != r[1] {
			return true
		}
		for slot, last := c.numberSlot(r[0]), c.numberSlot(r[1]); slot <= last; slot++ {
			if slots.Has(slot) {
				return true
			}
		}
	}
	return false
}

func (c *Cells) String() string {
	switch {
	case c.Field == nil:
		return "topic"
	case c.Hashed > 0:
		return fmt.Sprintf("hash of %s", c.Field)
	}
	return fmt.Sprintf("range of %s", c.Field)
}

// key is the same for cells that cut alike.
func (c *Cells) key() string { return fmt.Sprint(c.String(), c.Hashed, c.Cuts) }

// deal gives each slot to the name with the highest random weight for it, so that one more name
// takes about its share and little else moves. A name that has a tenth over its share is passed
// over, since chance alone spreads a few dozen slices unevenly.
func (c *Cells) deal(topics string, names []string) (owners []int) {
	salt := xxh3.HashString(topics)
	weights := make([]uint64, len(names))
	for i, name := range names {
		weights[i] = xxh3.HashStringSeed(name, salt)
	}
	limit := (c.slots()*11 + len(names)*10 - 1) / (len(names) * 10)
	load := make([]int, len(names))
	for slot := range c.slots() {
		owner, best := 0, uint64(0)
		for i, weight := range weights {
			if w := mix(weight + uint64(slot)); w >= best && load[i] < limit {
				owner, best = i, w
			}
		}
		load[owner]++
		owners = append(owners, owner)
	}
	return owners
}

// mix is the finaliser of SplitMix64.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
