package filter

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/siftbus/siftbus/event"
)

// model is an index beside the plain list that it must agree with.
type model struct {
	Index[int]
	entries []modelEntry
	added   int
	matches int
}

type modelEntry struct {
	known
	value  int
	handle Handle
}

func (m *model) add(k known) {
	m.added++
	m.entries = append(m.entries, modelEntry{k, m.added, m.Add(k.Filter, m.added)})
}

func (m *model) removeOne(d dice) {
	i, last := d.IntN(len(m.entries)), len(m.entries)-1
	m.Remove(m.entries[i].handle)
	m.entries[i], m.entries = m.entries[last], m.entries[:last]
}

func (m *model) check(t *testing.T, e *event.Event) {
	t.Helper()
	r := readerOf(t, e)
	got := m.AppendMatches(nil, r)
	slices.Sort(got)
	want := 0
	for _, entry := range m.entries {
		_, found := slices.BinarySearch(got, entry.value)
		if found != entry.wants(r) {
			t.Fatalf("index says %v for %v\non %s: %s", found, entry.known, e.Topic, e.Body)
		}
		if found {
			want++
		}
	}
	if len(got) != want || m.Len() != len(m.entries) {
		t.Fatalf("%d matches, want %d; Len is %d, want %d", len(got), want, m.Len(), len(m.entries))
	}
	m.matches += want
}

// exercise grows the index to n entries with some removals on the way, then empties it.
func (m *model) exercise(t *testing.T, d dice, n, events int, filter func(i int) known, event func() *event.Event) {
	for i := range n {
		if m.add(filter(i)); d.IntN(5) == 0 {
			m.removeOne(d)
		}
		if d.IntN(n) < events {
			m.check(t, event())
		}
	}
	for len(m.entries) > 0 {
		if m.removeOne(d); d.IntN(n) < events {
			m.check(t, event())
		}
	}
	if m.matches == 0 {
		t.Error("no event matched anything")
	}
	if m.tree.root.Load() != nil {
		t.Error("the empty index still has nodes")
	}
}

func TestIndexEqualsScanOnRandomFilters(t *testing.T) {
	for seed := range seedCount() {
		d := newDice(seed)
		new(model).exercise(t, d, 1500, 100, func(int) known { return d.filter(t, int(seed%3)) }, d.event)
	}
}

func TestIndexEqualsScanOnWorkloads(t *testing.T) {
	skipIfShort(t)
	for _, w := range workloads {
		t.Run(w.name, func(t *testing.T) {
			d, n := newDice(1), 800
			if w.name == "wide" {
				n = broadLeafRows * 5 / 4 * 11 / 10
			}
			filter := func(i int) known { return compileKnown(t, w.pattern(i), w.filter(d, i, n)) }
			new(model).exercise(t, d, n, 60, filter, func() *event.Event { return w.event(d, n) })
		})
	}
}

func TestIndexEqualsScanOnMixedWorkloads(t *testing.T) {
	d, n := newDice(2), 200
	filter := func(i int) known {
		w := workloads[d.IntN(len(workloads))]
		return compileKnown(t, w.pattern(i%n), w.filter(d, i%n, n))
	}
	new(model).exercise(t, d, 3000, 100, filter, func() *event.Event { return workloads[d.IntN(len(workloads))].event(d, n) })
}

func depth(n *node) (deepest int) {
	if n == nil || n.isLeaf {
		return 0
	}
	for i := range asFork(n).branches {
		deepest = max(deepest, depth(asFork(n).branches[i].child.Load()))
	}
	return deepest + 1
}

func TestSortedArrivalsKeepTheTreeShallow(t *testing.T) {
	skipIfShort(t)
	for _, format := range []string{"x == %d", "x > -%d", `x == "user-%09d"`, "x == %[1]d && y == %[1]d"} {
		var ix Index[int]
		for i := range 6000 {
			ix.Add(MustCompile(fmt.Sprintf(format, i)), i)
		}
		if got := depth(ix.tree.root.Load()); got > 25 {
			t.Errorf("%s: depth %d", format, got)
		}
	}
}

// While others come and go, a matcher must find every entry that stays, and none twice.
func TestMatchingWhileTheIndexChanges(t *testing.T) {
	d := newDice(3)
	var m model
	for range 300 {
		m.add(d.filter(t, 1))
	}
	passing := make([]known, 600)
	for i := range passing {
		passing[i] = d.filter(t, 1)
	}
	var done atomic.Bool
	var matchers sync.WaitGroup
	for range 3 {
		readers := d.readers(t, 20)
		wants := make([][]int, len(readers))
		for i, r := range readers {
			for _, entry := range m.entries {
				if entry.wants(r) {
					wants[i] = append(wants[i], entry.value)
				}
			}
		}
		matchers.Go(func() {
			for i := 0; i < len(readers) || !done.Load(); i++ {
				got := m.AppendMatches(nil, readers[i%len(readers)])
				slices.Sort(got)
				if all := len(got); len(slices.Compact(got)) != all {
					t.Error("an entry matched twice")
					return
				}
				if stayers := slices.DeleteFunc(got, func(v int) bool { return v < 0 }); !slices.Equal(stayers, wants[i%len(readers)]) {
					t.Errorf("got %v, want %v", stayers, wants[i%len(readers)])
					return
				}
				runtime.Gosched()
			}
		})
	}
	var writers sync.WaitGroup
	for w := range 2 {
		writers.Go(func() {
			for round := range 3 {
				var handles []Handle
				for i, k := range passing {
					handles = append(handles, m.Add(k.Filter, -1-i-len(passing)*(w+2*round)))
				}
				for _, h := range handles {
					m.Remove(h)
				}
			}
		})
	}
	writers.Wait()
	done.Store(true)
	matchers.Wait()
}

func TestMatchOrderIsRepeatable(t *testing.T) {
	run := func() (values []int) {
		d := newDice(4)
		var ix Index[int]
		for i := range 500 {
			ix.Add(d.filter(t, 2).Filter, i)
		}
		for _, r := range d.readers(t, 20) {
			values = ix.AppendMatches(values, r)
		}
		return values
	}
	if a, b := run(), run(); len(a) == 0 || !slices.Equal(a, b) {
		t.Error("the same calls gave different orders")
	}
}

func TestStaleHandlesRemoveNothing(t *testing.T) {
	var ix, other Index[int]
	f := MustCompile("x > 1")
	first := ix.Add(f, 1)
	ix.Remove(first)
	ix.Add(f, 2)
	ix.Remove(first)
	ix.Remove(Handle{})
	ix.Remove(other.Add(MustCompile("x > 0"), 3))
	if got, err := ix.Match([]byte(`{"x":2}`)); err != nil || !slices.Equal(got, []int{2}) || ix.Len() != 1 {
		t.Errorf("got %v, %v with %d entries", got, err, ix.Len())
	}
}

func TestHotPathsDoNotAllocate(t *testing.T) {
	d := newDice(5)
	ix, _ := fill(t, boxes, d, 1000)
	r, dst := readerOf(t, boxes.event(d, 1000)), make([]int, 0, 1000)
	wide, narrow := MustCompile(`x > 1 && c in ["a", "b"]`), MustCompile(`x > 2 && c == "a"`)
	if n := testing.AllocsPerRun(100, func() {
		ix.AppendMatches(dst, r)
		if !Covers(wide, narrow) || !Overlaps(wide, narrow) {
			t.Error("no covering")
		}
	}); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func heapBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestMemoryIsSmallAndGivenBack(t *testing.T) {
	skipIfShort(t)
	const n = 10000
	before := heapBytes()
	ix, handles := fill(t, boxes, newDice(6), n)
	if each := (heapBytes() - before) / n; each > 300 {
		t.Errorf("%d bytes a filter", each)
	}
	for i, h := range handles {
		if i%100 != 0 {
			ix.Remove(h)
		}
	}
	if each := (heapBytes() - before) / ix.Len(); each > 1500 {
		t.Errorf("%d bytes for each filter that is left", each)
	}
	runtime.KeepAlive(ix)
}

func fill(t testing.TB, w workload, d dice, n int) (*Index[int], []Handle) {
	ix, handles := NewIndex[int](), make([]Handle, n)
	for i := range handles {
		handles[i] = ix.Add(mustOn(t, MustCompile(w.filter(d, i, n)), w.pattern(i)), i)
	}
	return ix, handles
}
