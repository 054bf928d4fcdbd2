package order

import (
	"slices"
	"sort"
)

// Span is the keys from Lo up to, but not including, Hi. It is never empty.
type Span struct{ Lo, Hi Key }

// Everything holds every value, and Numbers and Strings every value of one kind.
var (
	Everything = Span{Nil, end}
	Numbers    = Span{Key{Head: lowestNumber}, Key{Head: stringHead}}
	Strings    = Span{Key{Head: stringHead}, Key{Head: stringHead + 1}}
)

// Point returns the span that holds only k.
func Point(k Key) Span {
	next := k.Next()
	return Span{Key{k.Head, next.Tail[:len(k.Tail)]}, next} // one string serves both ends
}

// Prefix returns the span of the keys that have k's head and whose tails start with k's.
func Prefix(k Key) Span {
	for i := len(k.Tail) - 1; i >= 0; i-- {
		if k.Tail[i] != 0xff {
			return Span{k, Key{k.Head, k.Tail[:i] + string([]byte{k.Tail[i] + 1})}}
		}
	}
	return Span{k, Key{Head: k.Head + 1}}
}

// Has reports whether k lies in the span.
func (s Span) Has(k Key) bool { return k == s.Lo || !k.Less(s.Lo) && k.Less(s.Hi) }

// IsPoint reports whether the span holds one value only.
func (s Span) IsPoint() bool { return s.Lo != Other && s.Hi == s.Lo.Next() }

// Set is a set of values: spans in ascending order, with a gap between each two.
type Set []Span

// Between returns the keys from lo up to hi, which may be none.
func Between(lo, hi Key) Set {
	if !lo.Less(hi) {
		return nil
	}
	return Set{{lo, hi}}
}

// Union returns the keys that lie in any of the spans, and takes the slice over.
func Union(spans []Span) Set {
	slices.SortFunc(spans, func(a, b Span) int { return a.Lo.Compare(b.Lo) })
	set := spans[:0]
	for _, s := range spans {
		if last := len(set) - 1; last < 0 || set[last].Hi.Less(s.Lo) {
			set = append(set, s)
		} else if set[last].Hi.Less(s.Hi) {
			set[last].Hi = s.Hi
		}
	}
	return set
}

// Intersection returns the keys that lie in all of the sets.
func Intersection(sets ...Set) Set {
	if len(sets) == 1 {
		return sets[0]
	}
	var outside []Span
	for _, set := range sets {
		outside = append(outside, set.Complement()...)
	}
	return Union(outside).Complement()
}

// Complement returns the keys that are not in the set.
func (set Set) Complement() Set {
	var gaps Set
	from := Everything.Lo
	for _, s := range set {
		gaps = append(gaps, Between(from, s.Lo)...)
		from = s.Hi
	}
	return append(gaps, Between(from, Everything.Hi)...)
}

// Hull returns the least span that holds the set, which must not be empty.
func (set Set) Hull() Span { return Span{set[0].Lo, set[len(set)-1].Hi} }

// from returns the spans that end after k.
func (set Set) from(k Key) Set {
	return set[sort.Search(len(set), func(i int) bool { return k.Less(set[i].Hi) }):]
}

// Has reports whether k is in the set.
func (set Set) Has(k Key) bool {
	if len(set) > 1 {
		set = set.from(k)
	}
	return len(set) > 0 && set[0].Has(k)
}

// Contains reports whether every key of other is in the set.
func (set Set) Contains(other Set) bool {
	for _, s := range other {
		if set = set.from(s.Lo); len(set) == 0 || s.Lo.Less(set[0].Lo) || set[0].Hi.Less(s.Hi) {
			return false
		}
	}
	return true
}

// Meets reports whether some key is in both sets.
func (set Set) Meets(other Set) bool {
	if len(other) > len(set) {
		set, other = other, set
	}
	for _, s := range other {
		if set = set.from(s.Lo); len(set) > 0 && set[0].Lo.Less(s.Hi) {
			return true
		}
	}
	return false
}
