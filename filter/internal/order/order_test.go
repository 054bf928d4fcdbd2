package order

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/siftbus/siftbus/event"
)

// values are neighbours at each place where a key changes its form.
func values() (all []event.Value) {
	for _, n := range []int64{0, 1 << 53, -1 << 53, 1 << 62, -1 << 62, math.MaxInt64 - 2, math.MinInt64 + 2} {
		for d := int64(-2); d <= 2; d++ {
			all = append(all, event.IntValue(n+d))
		}
	}
	for _, f := range []float64{0.5, 5e-324, 0x1p63, 1e300, math.Inf(1)} {
		all = append(all, event.FloatValue(f), event.FloatValue(-f))
	}
	for _, stem := range []string{"", "abc", "abcdef", "abcdefg", "abcdefgabcdef", "\xff\xff\xff\xff\xff\xff\xff"} {
		for _, ending := range []string{"", "\x00", "\x00\x00", "\x01", "g", "h", "gh", "\xff"} {
			all = append(all, event.StringValue(stem+ending))
		}
	}
	return append(all, event.Value{}, event.BoolValue(false), event.BoolValue(true))
}

func TestKeysSortAsValuesDo(t *testing.T) {
	digits := func(k Key) []uint64 { return []uint64{k.Digit(0), k.Digit(1), k.Digit(2), k.Digit(3)} }
	for _, a := range values() {
		if got := Of(a).Value(); got != a {
			t.Errorf("%v comes back as %v", a, got)
		}
		for _, b := range values() {
			if Point(Of(a)).Has(Of(b)) != (a == b) {
				t.Errorf("the point %v is wrong about %v", a, b)
			}
			if want, ok := event.Compare(a, b); ok && (Of(a).Compare(Of(b)) != want || slices.Compare(digits(Of(a)), digits(Of(b))) != want) {
				t.Errorf("%v against %v should be %d", a, b, want)
			}
		}
	}
}

func spans() (all []Span) {
	for _, a := range values() {
		all = append(all, Point(Of(a)), Prefix(Of(a)), Span{Of(a), Everything.Hi})
		for _, b := range values() {
			all = append(append(all, Between(Of(a), Of(b))...), Between(Of(a).Next(), Of(b).Next())...)
		}
	}
	return all
}

func TestPiecesAndDigitsLoseNothing(t *testing.T) {
	all := values()
	for _, s := range spans() {
		pieces := s.Pieces()
		for _, v := range all {
			k, holders := Of(v), 0
			for _, piece := range pieces {
				if !piece.Has(k) {
					continue
				}
				holders++
				for place := range 4 {
					if in := piece.Digits(place); k.Digit(place) < in.Lo || k.Digit(place) > in.Hi {
						t.Fatalf("digit %d of %v is outside %v", place, v, piece)
					}
				}
			}
			if holders > 1 || (holders == 1) != s.Has(k) {
				t.Fatalf("%d pieces of %v hold %v", holders, s, v)
			}
		}
	}
}

func TestSetAlgebra(t *testing.T) {
	random, stock, all := rand.New(rand.NewPCG(1, 1)), spans(), values()
	pick := func() []Span {
		return []Span{stock[random.IntN(len(stock))], stock[random.IntN(len(stock))], Point(Of(all[random.IntN(len(all))]))}
	}
	for range 2000 {
		as, bs := pick(), pick()
		a, b := Union(slices.Clone(as)), Union(slices.Clone(bs))
		both, notA := Intersection(a, b), a.Complement()
		if a.Meets(b) != (len(both) > 0) || a.Contains(b) != slices.Equal(both, b) || a.Meets(notA) {
			t.Fatalf("%v against %v", a, b)
		}
		for _, v := range all {
			k := Of(v)
			holds := func(s Span) bool { return s.Has(k) }
			inA, inB := slices.ContainsFunc(as, holds), slices.ContainsFunc(bs, holds)
			if a.Has(k) != inA || notA.Has(k) == inA || both.Has(k) != (inA && inB) {
				t.Fatalf("%v in %v and %v", v, as, bs)
			}
		}
	}
}
