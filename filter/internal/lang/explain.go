package lang

import (
	"iter"

	"github.com/siftbus/siftbus/event"
)

// Step is one condition of a filter, and what it came to on an event.
type Step struct {
	Depth  int // 0 for the whole filter; the parts of a condition follow it, one deeper
	Text   string
	Truth  Truth
	Fields []Field // what a condition with no parts reads
}

// Field is a field that a condition reads, and its value, both as a filter would spell them.
type Field struct {
	Path  string
	Value string
}

// Explain evaluates every condition of the filter on the event that r has read.
func (p *Program) Explain(r *event.Reader) []Step {
	return p.explain(nil, p.root, 0, r)
}

func (p *Program) explain(steps []Step, n Node, depth int, r *event.Reader) []Step {
	s := openScope(r, p.length)
	step := Step{Depth: depth, Text: n.String(), Truth: n.eval(r, s)}
	if step.Truth == Unknown && s.exceeded {
		step.Text += "   (too costly on this event)"
	}
	s.close()
	if n.isInequality() {
		n = n.Children[0]
	}
	shown := map[string]bool{}
	for _, path := range n.ownFields() {
		if name := path.String(); !shown[name] {
			shown[name] = true
			step.Fields = append(step.Fields, Field{Path: name, Value: shorten(r.Get(path).String())})
		}
	}
	steps = append(steps, step)
	for _, child := range n.Children {
		steps = p.explain(steps, child, depth+1, r)
	}
	return steps
}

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
