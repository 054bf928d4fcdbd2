package filter

import (
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/siftbus/siftbus/event"
)

// Index holds filters, each with a value, and finds those that an event matches without trying
// them all. It needs no schema and no tuning. Any number of goroutines may use it at once, and
// those that match never wait. The zero Index is empty and ready to use.
type Index[V any] struct {
	tree   tree[V]
	writer sync.Mutex
	serial uint64
	length int
}

// Handle names an entry of an Index. The zero Handle names none.
type Handle struct{ entry *entry }

type entry struct {
	filter *Filter
	serial uint64
}

// NewIndex returns an empty Index.
func NewIndex[V any]() *Index[V] { return new(Index[V]) }

// Add makes an entry for f and value. Every match that starts after Add returns sees it.
func (ix *Index[V]) Add(f *Filter, value V) Handle {
	ix.writer.Lock()
	defer ix.writer.Unlock()
	ix.serial++
	ix.length++
	ix.tree.add(f, ix.serial, value)
	return Handle{&entry{f, ix.serial}}
}

// Remove takes out an entry that this index gave, unless it is out already. No match that starts
// afterwards sees it, but its value may stay reachable until neighbouring entries change too.
func (ix *Index[V]) Remove(h Handle) {
	ix.writer.Lock()
	defer ix.writer.Unlock()
	if e := h.entry; e != nil && e.filter != nil && ix.tree.remove(e.filter, e.serial) {
		e.filter = nil
		ix.length--
	}
}

// Len returns the number of entries.
func (ix *Index[V]) Len() int {
	ix.writer.Lock()
	defer ix.writer.Unlock()
	return ix.length
}

// Match returns the values of the entries that a JSON object matches. The event has no topic, so
// filters that On has limited to some do not match.
func (ix *Index[V]) Match(body []byte) (values []V, err error) {
	err = read(event.Event{Body: body}, func(r *event.Reader) { values = ix.AppendMatches(nil, r) })
	return values, err
}

// AppendMatches appends the value of each entry that matches the event which r has read, once, and
// allocates nothing but room in dst. The order depends only on the calls to Add and Remove so far.
func (ix *Index[V]) AppendMatches(dst []V, r *event.Reader) []V {
	root := ix.tree.root.Load()
	if root == nil {
		return dst
	}
	var p probe
	p.reader = r
	dst = appendMatches(dst, root, &p)
	p.release()
	return dst
}

func appendMatches[V any](dst []V, n *node, p *probe) []V {
	for n != nil {
		if n.isLeaf {
			return asLeaf[V](n).appendMatches(dst, p)
		}
		f := asFork(n)
		taken := uint(1)<<len(f.branches) - 1
		if f.place == gatePlace {
			if behind := f.branches[behindGate].child.Load(); behind != nil {
				p.each(f.field, func() { dst = appendMatches(dst, behind, p) })
			}
			taken = 1 << besideGate
		} else if f.field.view < filterText {
			taken = f.branchesAt(p.key(f.field).Digit(int(f.place)))
		}
		if taken == 0 {
			break
		}
		for ; taken&(taken-1) != 0; taken &= taken - 1 {
			dst = appendMatches(dst, f.branches[bits.TrailingZeros(taken)].child.Load(), p)
		}
		n = f.branches[bits.TrailingZeros(taken)].child.Load()
	}
	return dst
}

// branchesAt returns a bit for each branch whose hull holds digit.
func (f *fork) branchesAt(digit uint64) (taken uint) {
	for i := range f.branches {
		_, below := bits.Sub64(digit, f.branches[i].lo.Load(), 0)
		_, above := bits.Sub64(f.branches[i].hi.Load(), digit, 0)
		taken |= uint((below|above)^1) << i
	}
	return taken
}

// lineWords is how many words are one line of the processor's cache.
const lineWords = 8

func (l *leaf[V]) appendMatches(dst []V, p *probe) []V {
	var room [maxColumns]int32
	runs := room[:len(l.columns)]
	for c := range runs {
		column := &l.columns[c]
		runs[c] = int32(l.run(c, column.slice(p.key(column.axis.field).Digit(column.axis.place))))
	}
	used := (int(l.used.Load()) + 63) / 64
	if used > lineWords {
		for _, run := range runs {
			for word := 0; word < used+lineWords-1; word += lineWords {
				atomic.LoadUint64(&l.bits[int(run)+min(word, used-1)]) // so that they are all fetched at once
			}
		}
	}
	for word := range used {
		words := l.bits[word:]
		left := atomic.LoadUint64(&words[0])
		for _, run := range runs {
			left &^= atomic.LoadUint64(&words[run])
		}
		for next := left; next != 0; next &= next - 1 {
			l.items[word*64+bits.TrailingZeros64(next)].filter.rest.Load() // so that they are all fetched at once
		}
		for ; left != 0; left &= left - 1 {
			if it := &l.items[word*64+bits.TrailingZeros64(left)]; p.matches(it.row) {
				dst = append(dst, it.value)
			}
		}
	}
	return dst
}
