package filter

import "github.com/siftbus/siftbus/event"

// Gradual is an Index for a caller that must not be held up by a list of many thousand items. Such
// a filter matches from the moment that it is added, as one entry that is checked for most events,
// and Work then files its items a few at a time. One goroutine at a time may change it. Others may
// match meanwhile, except during Work.
//
// While there is work left, a value may be found twice, and one that was removed may still be found.
type Gradual[V any] struct {
	index  Index[V]
	chores []*listed[V]
	lists  map[Handle]*listed[V] // by the handle of the outline
}

// listed is an entry whose rows come and go in pieces.
type listed[V any] struct {
	filter  *Filter
	value   V
	serial  uint64
	outline Handle
	rows    int // how many are in the tree
	removed bool
}

const (
	rowsAtOnce = 8
	rowsAPiece = 128
)

// AppendMatches is that of an Index.
func (g *Gradual[V]) AppendMatches(dst []V, r *event.Reader) []V {
	return g.index.AppendMatches(dst, r)
}

// Add makes an entry for f and value.
func (g *Gradual[V]) Add(f *Filter, value V) Handle {
	outline := f.outline(rowsAtOnce)
	h := g.index.Add(outline, value)
	if outline != f {
		if g.lists == nil {
			g.lists = map[Handle]*listed[V]{}
		}
		g.index.serial++
		g.lists[h] = &listed[V]{filter: f, value: value, serial: g.index.serial, outline: h}
		g.chores = append(g.chores, g.lists[h])
	}
	return h
}

// Remove takes out an entry.
func (g *Gradual[V]) Remove(h Handle) {
	g.index.Remove(h)
	if l := g.lists[h]; l != nil {
		delete(g.lists, h)
		if l.removed = true; l.rows == l.filter.rows() {
			g.chores = append(g.chores, l)
		}
	}
}

// Busy reports whether there is work left.
func (g *Gradual[V]) Busy() bool { return len(g.chores) > 0 }

// Work does a piece of what is left.
func (g *Gradual[V]) Work() {
	for n := 0; n < rowsAPiece && g.Busy(); n++ {
		if !g.step(g.chores[0]) {
			g.chores[0], g.chores = nil, g.chores[1:]
		}
	}
}

func (g *Gradual[V]) step(l *listed[V]) (more bool) {
	if l.removed {
		if l.rows > 0 {
			l.rows--
			g.index.tree.removeRow(rowOf(l.filter, l.serial, l.rows))
		}
		return l.rows > 0
	}
	g.index.tree.addRow(item[V]{l.value, rowOf(l.filter, l.serial, l.rows)})
	if l.rows++; l.rows == l.filter.rows() {
		g.index.Remove(l.outline)
	}
	return l.rows < l.filter.rows()
}
