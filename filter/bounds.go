package filter

import (
	"math"
	"slices"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter/internal/order"
)

// Bounds is a set of values that a field may have.
type Bounds struct {
	Values []event.Value // listed values, of any kind
	Ranges [][2]float64  // closed ranges of numbers, whose ends may be infinite
	Other  bool          // values that are neither numbers nor listed: strings, nil and so on
}

// Bounds returns a superset of the values that a field can have in a matching event.
// For a field that f says nothing about, that is one infinite range and Other.
func (f *Filter) Bounds(field *event.Path) (b Bounds) {
	var spans []order.Span
	for _, t := range f.terms(new([1]term)) {
		i := slices.IndexFunc(t.tests, func(t test) bool { return t.field.path.String() == field.String() })
		if i < 0 {
			spans = []order.Span{order.Everything}
			break
		}
		spans = append(spans, t.tests[i].set(new([1]order.Span))...)
	}
	set := order.Union(spans)
	for _, s := range order.Intersection(set, order.Set{order.Numbers}) {
		if s.IsPoint() {
			b.Values = append(b.Values, s.Lo.Value())
		} else {
			b.Ranges = append(b.Ranges, [2]float64{s.Lo.Float(), greatestNumber(s)})
		}
	}
	numbers := len(b.Values)
	for _, k := range []order.Key{order.Nil, order.False, order.True} {
		if set.Has(k) {
			b.Values = append(b.Values, k.Value())
		}
	}
	for _, s := range order.Intersection(set, order.Between(order.Strings.Lo, order.Everything.Hi)) {
		if !s.IsPoint() {
			return Bounds{Values: b.Values[:numbers], Ranges: b.Ranges, Other: true}
		}
		b.Values = append(b.Values, s.Lo.Value())
	}
	return b
}

// greatestNumber returns a float64 that no number in the span is above.
func greatestNumber(s order.Span) float64 {
	last := order.Key{Head: s.Digits(0).Hi}
	if math.Abs(last.Float()) >= 0x1p53 && last.Next().Less(s.Hi) {
		last.Head++ // the span goes on into the integers between two floats
	}
	return last.Float()
}
