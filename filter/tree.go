package filter

// The tree holds rows, each in exactly one leaf. A fork looks at one axis and deals its rows to
// four branches, by whether each end of a row's interval is beyond a pivot. So low ranges, high
// ranges, wide ones and nested ones all part company, and nothing is copied to both sides of a
// cut. Each branch knows the hull of its rows, and an event takes the branches that it lies in.
//
// Pivots are medians, which sorted arrivals would string into a chain. So a fork also knows the
// leading bits that all its rows share, and a row that lacks them gets a new fork above, as in a
// radix tree. That bounds the depth in any order of arrival, and nothing is ever rebalanced.
//
// One writer at a time changes the tree, and readers take no lock. The writer widens hulls and
// fills leaves in place, through atomics. Everything else it builds aside and swaps in with one
// pointer, leaving the old nodes intact for readers that are still inside them.

import (
	"math"
	"math/bits"
	"sync/atomic"
	"unsafe"

	"github.com/siftbus/siftbus/filter/internal/order"
)

type tree[V any] struct {
	root atomic.Pointer[node]
}

// item is a row with the value that it stands for.
type item[V any] struct {
	value V // first, because an empty last field would take room
	row
}

// node is the first field of a fork or a leaf, so that one atomic pointer can hold either.
type node struct {
	isLeaf bool
	// In a fork, the low bits in which the ends of its rows may differ from the pivots.
	freeLo, freeHi uint8
}

func asFork(n *node) *fork           { return (*fork)(unsafe.Pointer(n)) }
func asLeaf[V any](n *node) *leaf[V] { return (*leaf[V])(unsafe.Pointer(n)) }

// fork fills two cache lines exactly, which is why it holds its axis in two parts.
type fork struct {
	node
	place    int8
	field    *field
	branches [4]branch
	pivot    order.Interval
}

type branch struct {
	lo, hi atomic.Uint64
	child  atomic.Pointer[node]
}

// step is a fork and the branch taken there. A path is the steps from the root.
type step struct {
	fork   *fork
	branch *branch
}

// usualDepth is the room for a path that is kept on the stack.
const usualDepth = 40

func newFork(a axis, pivot order.Interval, freeLo, freeHi int) *fork {
	f := &fork{node: node{freeLo: uint8(freeLo), freeHi: uint8(freeHi)}, place: int8(a.place), field: a.field, pivot: pivot}
	for i := range f.branches {
		f.branches[i].empty()
	}
	return f
}

func (f *fork) axis() axis { return axis{f.field, int(f.place)} }

func (f *fork) route(in order.Interval) (branch int) {
	if in.Lo >= f.pivot.Lo {
		branch += 2
	}
	if in.Hi > f.pivot.Hi {
		branch++
	}
	return branch
}

// admit returns f if in has the leading bits of its rows, and else a new fork that parts the two.
func (f *fork) admit(in order.Interval) *fork {
	freeLo, freeHi := bits.Len64(in.Lo^f.pivot.Lo), bits.Len64(in.Hi^f.pivot.Hi)
	if freeLo <= int(f.freeLo) && freeHi <= int(f.freeHi) {
		return f
	}
	low := func(n int) uint64 { return 1<<n - 1 }
	pivot := order.Interval{Lo: f.pivot.Lo &^ low(int(f.freeLo)), Hi: f.pivot.Hi | low(int(f.freeHi))}
	if freeLo > int(f.freeLo) {
		pivot.Lo = max(in.Lo, f.pivot.Lo) &^ low(freeLo-1)
	}
	if freeHi > int(f.freeHi) {
		pivot.Hi = min(in.Hi, f.pivot.Hi) | low(freeHi-1)
	}
	above := newFork(f.axis(), pivot, max(freeLo, int(f.freeLo)), max(freeHi, int(f.freeHi)))
	b := &above.branches[above.route(f.pivot)]
	for i := range f.branches {
		b.widen(f.branches[i].hull())
	}
	b.child.Store(&f.node)
	return above
}

func (b *branch) hull() order.Interval { return order.Interval{Lo: b.lo.Load(), Hi: b.hi.Load()} }

func (b *branch) widen(in order.Interval) {
	if in.Lo < b.lo.Load() {
		b.lo.Store(in.Lo)
	}
	if in.Hi > b.hi.Load() {
		b.hi.Store(in.Hi)
	}
}

func (b *branch) empty() {
	b.lo.Store(math.MaxUint64)
	b.hi.Store(0)
}

// add puts all the rows of f in the tree. No other entry may have the same serial number.
func (t *tree[V]) add(f *Filter, serial uint64, value V) {
	for number := range f.rows() {
		t.addRow(item[V]{value, rowOf(f, serial, number)})
	}
}

func (t *tree[V]) addRow(it item[V]) {
	path, link, box := make([]step, 0, usualDepth), &t.root, it.box()
	for n := link.Load(); n != nil; n = link.Load() {
		if n.isLeaf {
			if l := asLeaf[V](n); !l.add(it) {
				link.Store(build(append(l.appendLive(make([]item[V], 0, l.live+1)), it), path))
			}
			return
		}
		in := box.interval(asFork(n).axis())
		f := asFork(n).admit(in)
		if &f.node != n {
			link.Store(&f.node)
		}
		b := &f.branches[f.route(in)]
		b.widen(in)
		path, link = append(path, step{f, b}), &b.child
	}
	link.Store(build([]item[V]{it}, path))
}

// remove takes out what add put in, and reports whether it was there.
func (t *tree[V]) remove(f *Filter, serial uint64) bool {
	for number := range f.rows() {
		if !t.removeRow(rowOf(f, serial, number)) {
			return false
		}
	}
	return true
}

func (t *tree[V]) removeRow(r row) bool {
	path, box, n := make([]step, 0, usualDepth), r.box(), t.root.Load()
	for n != nil && !n.isLeaf {
		f := asFork(n)
		b := &f.branches[f.route(box.interval(f.axis()))]
		path, n = append(path, step{f, b}), b.child.Load()
	}
	if n == nil || !asLeaf[V](n).remove(r) {
		return false
	}
	if l := asLeaf[V](n); l.isSparse() {
		t.replace(path, l.appendLive(nil))
	}
	for len(path) > 0 {
		items, few := fewItemsBelow[V](path[len(path)-1].fork)
		if !few {
			break
		}
		path = path[:len(path)-1]
		t.replace(path, items)
	}
	return true
}

// replace builds anew the node at the end of path.
func (t *tree[V]) replace(path []step, items []item[V]) {
	if len(path) == 0 {
		t.root.Store(build(items, path))
		return
	}
	b := path[len(path)-1].branch
	b.child.Store(build(items, path))
	if len(items) == 0 {
		b.empty()
	}
}

// fewItemsBelow returns the items of a fork if they are so few that one leaf should hold them.
func fewItemsBelow[V any](f *fork) (items []item[V], few bool) {
	count := 0
	for i := range f.branches {
		if n := f.branches[i].child.Load(); n != nil {
			if !n.isLeaf {
				return nil, false
			}
			count += asLeaf[V](n).live
		}
	}
	if count > leafRows/4 {
		return nil, false
	}
	for i := range f.branches {
		if n := f.branches[i].child.Load(); n != nil {
			items = asLeaf[V](n).appendLive(items)
		}
	}
	return items, true
}
