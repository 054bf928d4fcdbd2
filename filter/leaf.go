package filter

// A leaf sifts its rows 64 at a time. Each of its columns cuts one axis into slices, and keeps for
// each slice a bit for every row that cannot match there. An event picks one slice a column, and
// only the rows that none of them rules out are checked in full.
//
// Rows are appended and never overwritten, since a reader may be looking at any of them. Removing
// one clears its bit among the living, and the tree rebuilds a leaf that is full or mostly dead.

import (
	"slices"
	"sync/atomic"
)

const (
	leafRows      = 64   // the most rows in a leaf that a fork could part well
	broadLeafRows = 4096 // and in one of wide ranges on many fields, where sifting beats forking
	usualColumns  = 3
	maxColumns    = 24
)

type leaf[V any] struct {
	node
	used    atomic.Int32 // items that have been filled in
	live    int          // and not removed; for the writer only
	columns []column
	items   []item[V]
	bits    []uint64 // a run of words for the living, then one for each slice of each column
}

// usualLeaf is a leaf in one block with its columns and bits, which saves two trips to memory.
type usualLeaf[V any] struct {
	leaf    leaf[V]
	columns [usualColumns]column
	bits    [1 + usualColumns*columnSlices]uint64
}

func newLeaf[V any](items []item[V], room int, columns []column) (l *leaf[V]) {
	if n := len(columns); 1 < n && n <= usualColumns && room <= 64 {
		block := new(usualLeaf[V])
		l = &block.leaf
		l.columns, l.bits = append(block.columns[:0], columns...), block.bits[:]
	} else {
		l = &leaf[V]{columns: slices.Clone(columns), bits: make([]uint64, (1+n*columnSlices)*((room+63)/64))}
	}
	l.isLeaf, l.items = true, make([]item[V], room)
	for batch := range slices.Chunk(items, 64) {
		l.fill(batch)
	}
	return l
}

func (l *leaf[V]) words() int { return (len(l.items) + 63) / 64 }

// run returns where the bits of one slice of one column begin.
func (l *leaf[V]) run(column, slice int) int { return (1 + column*columnSlices + slice) * l.words() }

// add appends an item if there is room.
func (l *leaf[V]) add(it item[V]) bool {
	if int(l.used.Load()) == len(l.items) {
		return false
	}
	l.fill([]item[V]{it})
	return true
}

// fill appends items whose bits lie in one word, and only then shows them to readers.
func (l *leaf[V]) fill(items []item[V]) {
	used := int(l.used.Load())
	copy(l.items[used:], items)
	word, firstBit := used/64, uint64(1)<<(used%64)
	var begin, end [maxColumns][columnSlices]uint64
	for i, it := range items {
		box := it.box()
		for c := range l.columns {
			first, last := l.columns[c].slices(box.interval(l.columns[c].axis))
			begin[c][first] |= firstBit << i
			end[c][last] |= firstBit << i
		}
	}
	all := firstBit<<len(items) - firstBit
	for c := range l.columns {
		out := all
		for s := range columnSlices {
			if out &^= begin[c][s]; out != 0 {
				atomic.OrUint64(&l.bits[l.run(c, s)+word], out)
			}
			out |= end[c][s]
		}
	}
	atomic.OrUint64(&l.bits[word], all)
	l.used.Add(int32(len(items)))
	l.live += len(items)
}

func (l *leaf[V]) isLive(i int) bool { return atomic.LoadUint64(&l.bits[i/64])>>(i%64)&1 == 1 }

func (l *leaf[V]) remove(r row) bool {
	for i := range l.items[:l.used.Load()] {
		if l.items[i].row == r && l.isLive(i) {
			atomic.AndUint64(&l.bits[i/64], ^(1 << (i % 64)))
			l.live--
			return true
		}
	}
	return false
}

// isSparse reports whether the leaf holds on to more removed items than living ones.
func (l *leaf[V]) isSparse() bool { return 2*l.live < int(l.used.Load()) }

func (l *leaf[V]) appendLive(items []item[V]) []item[V] {
	for i, it := range l.items[:l.used.Load()] {
		if l.isLive(i) {
			items = append(items, it)
		}
	}
	return items
}
