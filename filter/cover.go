package filter

import (
	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter/internal/order"
)

// maxTermPairs is how many pairs of terms Covers and Overlaps try in vain before giving up.
const maxTermPairs = 1 << 14

// Covers reports whether wide matches every event that narrow does, topics included.
// It may say false when that is so, but never true when it is not.
func Covers(wide, narrow *Filter) bool {
	if wide.topic != narrow.topic && !event.PatternCovers(wide.Topic(), narrow.Topic()) {
		return false
	}
	if wide.Text() == narrow.Text() && (!wide.isPartial() || wide.rest.Load() == narrow.rest.Load()) {
		return true
	}
	wides, narrows := wide.terms(new([1]term)), narrow.terms(new([1]term))
	// Similar filters list their terms in the same order, so each search starts where the last ended.
	w, misses := 0, 0
	for n := range narrows {
		for tried := 0; ; tried++ {
			if tried == len(wides) || misses > maxTermPairs+len(wides) {
				return false
			}
			if wides[w].covers(&narrows[n]) {
				break
			}
			w, misses = (w+1)%len(wides), misses+1
		}
	}
	return true
}

// covers reports whether passing narrow's tests is enough to make t's filter true.
func (t *term) covers(narrow *term) bool {
	if !t.exact {
		return false
	}
	var a, b [1]order.Span
	for _, outer := range t.tests {
		i := findTest(narrow.tests, outer.field)
		if i < 0 || !outer.set(&a).Contains(narrow.tests[i].set(&b)) {
			return false
		}
	}
	return true
}

// Overlaps reports whether some event may match both filters, topics included.
// It may say true when none does, but never false when one does.
func Overlaps(a, b *Filter) bool {
	if a.topic != b.topic && !event.PatternsOverlap(a.Topic(), b.Topic()) {
		return false
	}
	as, bs := a.terms(new([1]term)), b.terms(new([1]term))
	if len(as)*len(bs) > maxTermPairs+len(as)+len(bs) {
		return true
	}
	for i := range as {
		for j := range bs {
			if as[i].meets(&bs[j]) {
				return true
			}
		}
	}
	return false
}

func (t *term) meets(other *term) bool {
	var a, b [1]order.Span
	for _, own := range t.tests {
		if i := findTest(other.tests, own.field); i >= 0 && !own.set(&a).Meets(other.tests[i].set(&b)) {
			return false
		}
	}
	return true
}
