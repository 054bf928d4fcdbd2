package lang

import (
	"iter"

	"github.com/siftbus/siftbus/event"
)

// Fields yields the fields that the filter reads, some perhaps more than once.
func (p *Program) Fields() iter.Seq[*event.Path] {
	return func(yield func(*event.Path) bool) { p.root.eachField(yield) }
}

func (n *Node) eachField(yield func(*event.Path) bool) bool {
	for _, path := range n.ownFields() {
		if !yield(path) {
			return false
		}
	}
	for i := range n.Children {
		if !n.Children[i].eachField(yield) {
			return false
		}
	}
	return true
}

func (n *Node) ownFields() []*event.Path {
	switch n.Kind {
	case Test:
		return []*event.Path{n.Path}
	case Opaque:
		return n.opaque.fields
	default:
		return nil
	}
}
