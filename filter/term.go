package filter

import (
	"slices"
	"strings"

	"github.com/siftbus/siftbus/filter/internal/order"
)

// term is one alternative of a filter's normal form: a conjunction of tests.
type term struct {
	tests  []test // one for each field, in the order of their names
	needle *test  // what some item or suffix of a field must be, if anything
	exact  bool   // passing the tests makes the filter true; otherwise it only may be

	// In an index, a term takes one row for each piece of the test at spread, or else a single row.
	spread   int32
	firstRow int32
	pieces   []order.Span
}

// test is true for a set of values of one field. A numeric range, the commonest set, fits in the
// two heads, which keeps a million of them small.
type test struct {
	*domain
	heads order.Interval // of the least and the greatest key
}

type domain struct {
	field *field
	spans order.Set // nil if the test is true for every key within its heads
}

// newTest returns the test for a set that is not empty.
func newTest(f *field, set order.Set) test {
	t := test{&f.plain, set.Hull().Digits(0)}
	if len(set) > 1 || set[0].Lo.Tail != "" || set[0].Hi.Tail != "" {
		t.domain = &domain{f, slices.Clone(set)}
	}
	return t
}

// set returns the values that pass. It may use room, so that the caller need not allocate.
func (t test) set(room *[1]order.Span) order.Set {
	if t.spans != nil {
		return t.spans
	}
	room[0] = t.hull()
	return room[:]
}

func (t test) hull() order.Span {
	if t.spans != nil {
		return t.spans.Hull()
	}
	return order.Span{Lo: order.Key{Head: t.heads.Lo}, Hi: order.Key{Head: t.heads.Hi + 1}}
}

func (t test) passes(k order.Key) bool {
	return t.heads.Lo <= k.Head && k.Head <= t.heads.Hi && (t.spans == nil || t.spans.Has(k))
}

// member returns the member of the body without which the test fails, if there is one.
func (t test) member() (name string, ok bool) {
	if t.heads.Lo == order.Nil.Head {
		return "", false
	}
	return t.field.path.Top()
}

func compareFields(a, b test) int {
	if a.field == b.field {
		return 0
	}
	return strings.Compare(a.field.path.String(), b.field.path.String())
}

// findTest returns the place of the test on f, or -1.
func findTest(tests []test, f *field) int {
	if len(tests) > maxIndexedTests {
		if i, found := slices.BinarySearchFunc(tests, test{domain: &f.plain}, compareFields); found {
			return i
		}
		return -1
	}
	for i := range tests {
		if tests[i].field == f {
			return i
		}
	}
	return -1
}

// fewSpans is the most spans that a set may have and still be cut finer, or spread if negative.
const fewSpans = 4

// chooseSpread picks the test that gains most from a row for each of its pieces: the longest
// list, and failing that a negation. The index sees only the hull of the others.
func (t *term) chooseSpread() {
	best := 0
	for i, candidate := range t.tests[:min(len(t.tests), maxIndexedTests)] {
		pieces := []order.Span(candidate.spans)
		if len(pieces) <= fewSpans {
			var finer []order.Span
			for _, s := range pieces {
				finer = append(finer, s.Pieces()...)
			}
			if len(finer) > len(pieces) {
				pieces = finer
			}
		}
		gain := len(pieces)
		if candidate.passes(order.Other) {
			if gain = 1; len(candidate.spans) > fewSpans {
				continue
			}
		}
		if len(pieces) > 1 && gain > best {
			best, t.spread, t.pieces = gain, int32(i), pieces
		}
	}
}

func (t *term) rows() int { return max(1, len(t.pieces)) }
