package filter

// A Frontier searches its tree with a box in place of an event: for the rows around the box, or
// for those inside it. What it finds are only candidates, which Covers then judges. A search has
// a budget of steps, so that it misses a covering rather than looks at every filter.

import (
	"math/bits"
	"slices"

	"github.com/siftbus/siftbus/filter/internal/order"
)

const (
	searchSteps = 256
	stepsEarned = 32 // for each further row of the filter, and for each row that is hidden
)

type search struct {
	box    box
	around bool
	member string // the name that the box goes by behind a gate of names
	named  bool
	steps  int
}

// findCover returns a shown entry that covers f. Any such has a row around a corner of f.
func (fr *Frontier) findCover(f *Filter) (id uint32, found bool) {
	s := search{box: row{filter: f}.box(), around: true, steps: searchSteps + f.rows()}
	if slices.ContainsFunc(s.box.tests, func(t test) bool { return len(t.spans) > 1 }) {
		s.box.tests = slices.Clone(s.box.tests)
		for i, t := range s.box.tests {
			s.box.tests[i] = newTest(t.field, t.set(new([1]order.Span))[:1])
		}
	}
	s.walk(fr.shown.root.Load(), func(r row) {
		if s.steps -= f.rows() / stepsEarned; Covers(r.filter, f) {
			id, found, s.steps = uint32(r.serial()), true, 0
		}
	})
	return id, found
}

// eachCovered calls hide for up to so many shown entries that one covers, which lie inside the rows
// of its outline. Hiding changes the tree, which a search can stand, as any reader can.
func (fr *Frontier) eachCovered(cover uint32, most int, hide func(id uint32)) (more bool) {
	f, outline := fr.at(cover).filter, fr.filed(cover)
	s := search{steps: searchSteps + f.rows() - outline.rows()}
	if most > firstPiece {
		s.steps += stepsEarned * most // to get past what the pieces before could not hide
	}
	for number := 0; number < outline.rows() && most > 0; number++ {
		s.box, s.steps = row{outline, uint64(number)}.box(), s.steps+stepsEarned
		s.walk(fr.shown.root.Load(), func(r row) {
			switch id := uint32(r.serial()); {
			case id == cover || !fr.Shown(id):
			case Covers(f, r.filter):
				hide(id)
				s.steps += stepsEarned * r.filter.rows()
				if most--; most == 0 {
					s.steps = 0
				}
			default:
				s.steps -= fr.at(id).filter.rows() / stepsEarned
			}
		})
	}
	return most == 0
}

func (s *search) interval(a axis) order.Interval {
	switch {
	case a.field.view != eachName:
		return s.box.interval(a)
	case s.named:
		return point(order.String(s.member).Digit(a.place))
	}
	return order.AnyDigit
}

func (s *search) walk(n *node, visit func(row)) {
	if n == nil || s.steps <= 0 {
		return
	}
	s.steps--
	if n.isLeaf {
		s.sift(asLeaf[struct{}](n), visit)
		return
	}
	f := asFork(n)
	if f.place == gatePlace {
		s.walk(f.branches[besideGate].child.Load(), visit)
		s.walkBehind(f, visit)
		return
	}
	// The box's own branch comes first, because that is where an identical filter would be.
	in := s.interval(f.axis())
	own := f.route(in)
	for i := range f.branches {
		if b := own ^ i; f.field.view >= filterText || s.takes(f, b, in) {
			s.walk(f.branches[b].child.Load(), visit)
		}
	}
}

func (s *search) walkBehind(gate *fork, visit func(row)) {
	behind := &gate.branches[behindGate].child
	if gate.field.view != eachName || !s.box.uses(gate.field) {
		s.walk(behind.Load(), visit)
		return
	}
	for _, t := range s.box.indexed() {
		if s.member, s.named = t.member(gate.field); s.named {
			s.walk(behind.Load(), visit)
		}
	}
	s.named = false
}

func (s *search) takes(f *fork, branch int, in order.Interval) bool {
	hull := f.branches[branch].hull()
	if s.around {
		return hull.Lo <= in.Lo && in.Hi <= hull.Hi
	}
	beginsLow, endsHigh := branch&2 == 0, branch&1 == 1
	return hull.Lo <= in.Hi && in.Lo <= hull.Hi && (!beginsLow || in.Lo < f.pivot.Lo) && (!endsHigh || in.Hi > f.pivot.Hi)
}

func (s *search) sift(l *leaf[struct{}], visit func(row)) {
	var first, last [maxColumns]int
	for c := range l.columns {
		first[c], last[c] = l.columns[c].slices(s.interval(l.columns[c].axis))
	}
	s.steps -= len(l.columns)
	for word := 0; word < l.words() && s.steps > 0; word++ {
		left := l.bits[word]
		for c := 0; c < len(l.columns) && left != 0; c++ {
			touching := func(slice int) uint64 {
				if slice < 0 || slice >= columnSlices {
					return 0
				}
				return ^l.bits[l.run(c, slice)+word]
			}
			if s.around {
				left &= touching(first[c]) & touching(last[c])
				continue
			}
			var inside uint64
			for slice := first[c]; slice <= last[c]; slice++ {
				inside |= touching(slice)
			}
			left &= inside &^ touching(first[c]-1) &^ touching(last[c]+1)
		}
		for s.steps--; left != 0 && s.steps > 0; left &= left - 1 {
			s.steps--
			visit(l.items[word*64+bits.TrailingZeros64(left)].row)
		}
	}
}
