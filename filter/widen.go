package filter

import (
	"math"
	"strings"
	"unicode/utf8"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter/internal/order"
)

// widenedPrefix is how many bytes of a string Widen keeps.
const widenedPrefix = 2

// Widen returns a coarser filter on the same topic that covers f. It keeps at most one test, with
// numbers rounded outward to powers of two and strings cut to a short prefix, so that many similar
// filters have few widenings between them.
func (f *Filter) Widen() *Filter {
	wide, err := Compile(f.WidenedText())
	if err != nil { // a very long name may not fit twice in one filter
		wide = MustCompile("")
	}
	return wide.on(f.topic)
}

// WidenedText is what Widen compiles. It tells far more cheaply which filters widen alike.
func (f *Filter) WidenedText() string {
	terms := f.terms(new([1]term))
	if len(terms) == 0 {
		return "false"
	}
	for _, t := range hullOf(terms).tests {
		if text := coarsen(t.field.path.String(), t.hull()); text != "" {
			return text
		}
	}
	return ""
}

// coarsen spells a rough test that passes all of the span, or returns "" if there is none.
func coarsen(name string, s order.Span) string {
	within := func(outer order.Span) bool { return order.Set{outer}.Contains(order.Set{s}) }
	switch {
	case within(order.Numbers):
		var bounds []string
		if lo := -roundUp(-s.Lo.Float()); !math.IsInf(lo, 0) {
			bounds = append(bounds, name+" >= "+event.FloatValue(lo).String())
		}
		if hi := roundUp(greatestNumber(s)); !math.IsInf(hi, 0) {
			bounds = append(bounds, name+" <= "+event.FloatValue(hi).String())
		}
		return strings.Join(bounds, " && ")
	case within(order.Strings):
		for n := min(widenedPrefix, len(s.Lo.Tail)); n > 0; n-- {
			if prefix := s.Lo.Tail[:n]; utf8.ValidString(prefix) && within(order.Prefix(order.String(prefix))) {
				return name + " startsWith " + event.StringValue(prefix).String()
			}
		}
	case s.IsPoint():
		return name + " == " + s.Lo.Value().String()
	}
	return ""
}

// roundUp returns the first of -2^62, ..., -2, -1, 0, 1, 2, ..., 2^62 and infinity that is not below x.
func roundUp(x float64) float64 {
	fraction, exponent := math.Frexp(x)
	switch {
	case x > 0x1p62:
		return math.Inf(1)
	case x < -0x1p62:
		return -0x1p62
	case math.Abs(x) <= 1:
		return math.Ceil(x)
	case fraction > 0.5:
		return math.Ldexp(1, exponent)
	}
	return math.Copysign(math.Ldexp(1, exponent-1), x)
}
