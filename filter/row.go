package filter

import (
	"sort"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/siftbus/siftbus/filter/internal/order"
)

// maxIndexedTests is how many tests of a term the tree looks at. The rest are only checked.
const maxIndexedTests = 32

// row is one box of a filter: a term, with its spread test narrowed to one piece.
type row struct {
	filter *Filter
	id     uint64 // the serial number of the entry, then rowBits to number the filter's rows
}

const rowBits = 24

func rowOf(f *Filter, serial uint64, number int) row { return row{f, serial<<rowBits | uint64(number)} }

func (r row) serial() uint64 { return r.id >> rowBits }

// axis is one digit of one field. On each axis a row has an interval, and an event a point.
type axis struct {
	field *field
	place int
}

// gatePlace makes an axis ask only whether a row has a use for the field, as 1 or 0.
const gatePlace = -1

// box is what a row asks of an event.
type box struct {
	row
	tests  []test
	needle *test
	spread *field      // the field that is narrowed, if any
	piece  *order.Span // and to what
}

func (r row) box() box {
	rest := r.filter.rest.Load()
	if rest == nil {
		return box{row: r, tests: r.filter.tests()}
	}
	t, piece := rest.locate(r)
	b := box{row: r, tests: t.tests, needle: t.needle, piece: piece}
	if piece != nil {
		b.spread = t.tests[t.spread].field
	}
	return b
}

// locate returns the term of a row, and its piece if the term has any.
func (rest *intricate) locate(r row) (*term, *order.Span) {
	number := int32(r.id % (1 << rowBits))
	t := &rest.terms[sort.Search(len(rest.terms)-1, func(i int) bool { return rest.terms[i+1].firstRow > number })]
	if t.pieces == nil {
		return t, nil
	}
	return t, &t.pieces[number-t.firstRow]
}

func (b *box) indexed() []test { return b.tests[:min(len(b.tests), maxIndexedTests)] }

// interval returns the digits that an event can have on an axis and still be in the box.
func (b *box) interval(a axis) order.Interval {
	if a.place == gatePlace {
		if b.uses(a.field) {
			return point(1)
		}
		return point(0)
	}
	switch a.field.view {
	case wholeValue:
		if a.field == b.spread {
			return b.piece.Digits(a.place)
		}
		if i := findTest(b.indexed(), a.field); i >= 0 && !b.tests[i].isNegation() {
			if a.place == 0 {
				return b.tests[i].heads
			}
			return b.tests[i].hull().Digits(a.place)
		}
	case topicWord:
		if word := wordOf(b.filter.Topic(), int(a.field.word)); isLiteral(word) {
			return point(xxh3.HashString(word))
		}
	case eachName:
		if name, ok := b.member(a.field); ok {
			return point(order.String(name).Digit(a.place))
		}
	case eachItem, eachSuffix:
		if b.needle != nil && b.needle.field == a.field {
			return b.needle.hull().Digits(a.place)
		}
	case filterText:
		return point(xxh3.HashString(b.filter.Text()))
	case entrySerial:
		return point(b.id)
	}
	return order.AnyDigit
}

// axes calls visit for each axis on which the box may rule events out, behind the open gates.
func (b *box) axes(open []*field, visit func(axis)) {
	places := func(f *field, from, to int) {
		for place := from; place < to; place++ {
			visit(axis{f, place})
		}
	}
	for i, rest := 0, b.filter.Topic(); rest != ""; i++ {
		var word string
		if word, rest, _ = strings.Cut(rest, "."); isLiteral(word) {
			places(&wordFields[i], 0, 1)
		}
	}
	for _, t := range b.indexed() {
		switch {
		case t.field == b.spread:
			places(t.field, 0, b.piece.Places())
		case t.spans == nil:
			places(t.field, 0, 1)
		default:
			places(t.field, 0, t.hull().Places())
		}
	}
	for _, f := range open {
		if f.view == eachName {
			name, _ := b.member(f)
			places(f, 1, order.String(name).Places())
		} else if f.view != sharedTest {
			places(f, 0, b.needle.hull().Places())
		}
	}
}

func point(digit uint64) order.Interval { return order.Interval{Lo: digit, Hi: digit} }

// wordOf returns a word of a topic or a pattern, or "" past its end.
func wordOf(topic string, n int) (word string) {
	for range n + 1 {
		word, topic, _ = strings.Cut(topic, ".")
	}
	return word
}

func isLiteral(word string) bool { return word != "" && word != "*" && word != ">" }
