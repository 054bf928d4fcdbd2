package filter

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/zeebo/xxh3"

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

// recentDomains lets tests such as `city == "Oslo"` share their memory, and so the processor's
// cache. It is only a memo, of small sets, in which a newcomer takes the place of what was there.
var recentDomains [1 << 12]atomic.Pointer[domain]

const maxRecentString = 64

// newTest returns the test for a set that is not empty.
func newTest(f *field, set order.Set) test {
	t := test{&f.plain, set.Hull().Digits(0)}
	if len(set) == 1 && set[0].Lo.Tail == "" && set[0].Hi.Tail == "" {
		return t
	}
	if len(set) > fewSpans || slices.ContainsFunc(set, func(s order.Span) bool { return len(s.Lo.Tail)+len(s.Hi.Tail) > 2*maxRecentString }) {
		t.domain = newDomain(f, set)
		return t
	}
	last := set[len(set)-1].Lo
	recent := &recentDomains[xxh3.HashStringSeed(last.Tail, last.Head+uint64(f.slot))%uint64(len(recentDomains))]
	if t.domain = recent.Load(); t.domain == nil || t.field != f || !slices.Equal(t.spans, set) {
		t.domain = newDomain(f, set)
		recent.Store(t.domain)
	}
	return t
}

// newDomain copies the set, into the same block of memory if it is a single span.
func newDomain(f *field, set order.Set) *domain {
	if len(set) > 1 {
		return &domain{f, slices.Clone(set)}
	}
	block := &struct {
		domain
		span [1]order.Span
	}{span: [1]order.Span(set)}
	block.domain = domain{f, block.span[:]}
	return &block.domain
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

// isNegation reports whether the test leaves out only a few values from the middle of them all.
func (t test) isNegation() bool {
	return t.heads.Lo == order.Nil.Head && t.heads.Hi == order.Other.Head && len(t.spans) <= fewSpans
}

func (t test) equals(other test) bool {
	return t.field == other.field && t.heads == other.heads && slices.Equal(t.spans, other.spans)
}

// fewSpans is the most spans that a set may have and still be compared with others, or shared.
const fewSpans = 8

// chooseSpread picks the test that gets a row for each of its pieces: the longest list, or a range
// of long strings. The index sees only the hull of the others. Cutting ranges finer is outside the
// normal form's budget, so it is only for a term that is one of few.
func (t *term) chooseSpread(terms int) {
	for i, candidate := range t.tests[:min(len(t.tests), maxIndexedTests)] {
		pieces := []order.Span(candidate.spans)
		if terms*len(pieces) <= 2*fewSpans {
			var finer []order.Span
			for _, s := range pieces {
				finer = append(finer, s.Pieces()...)
			}
			if len(finer) > len(pieces) {
				pieces = finer
			}
		}
		if len(pieces) > t.rows() && !candidate.passes(order.Other) {
			t.spread, t.pieces = int32(i), pieces
		}
	}
}

func (t *term) rows() int { return max(1, len(t.pieces)) }
