package main

import (
	"fmt"
	"runtime"

	"quamina.net/go/quamina"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter"
)

// digest stands for a set of filters, by their numbers and in any order.
type digest uint64

func (d *digest) add(filter int) {
	x := uint64(filter+1) * 0x9e3779b97f4a7c15
	*d += digest((x ^ x>>29) * 0xbf58476d1ce4e5b9)
}

// A matcher reads an event's JSON, and returns the filters that match.
type matcher func(body []byte) digest

// matching is the trial that gives a matcher each event, on one goroutine, and checks its answers.
func (l *lab) matching(match matcher, body func(int) []byte, answers []digest) trial {
	return func() float64 {
		return rate(len(answers), func() {
			for i, answer := range answers {
				if match(body(i)) != answer {
					l.must(fmt.Errorf("the wrong filters matched %s", body(i)))
				}
			}
		})
	}
}

// index is ours, whose values are the filters' numbers.
type index struct {
	*lab
	*filter.Index[int32]
	event   event.Event
	reader  event.Reader
	matches []int32
}

// newIndex compiles and adds n filters, and notes the memory that they take together with the index.
func newIndex(l *lab, n int, text func(i int) string) *index {
	before := liveHeap()
	ix := &index{lab: l, Index: filter.NewIndex[int32]()}
	for i, f := range compileAll(l, n, text) {
		ix.Add(f, int32(i))
	}
	l.notes["bytes_a_filter"] = (liveHeap() - before) / float64(n)
	runtime.KeepAlive(text) // what it holds was counted before
	return ix
}

func compileAll(l *lab, n int, text func(i int) string) []*filter.Filter {
	filters := make([]*filter.Filter, n)
	l.inParallel(n, runtime.GOMAXPROCS(0), func(i int) {
		var err error
		filters[i], err = filter.Compile(text(i))
		l.must(err)
	})
	return filters
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// find returns the matches, which are good until the next call.
func (ix *index) find(body []byte) []int32 {
	ix.event.Body = body
	if err := ix.reader.Read(&ix.event); err != nil {
		ix.must(err)
	}
	ix.matches = ix.AppendMatches(ix.matches[:0], &ix.reader)
	return ix.matches
}

func (ix *index) match(body []byte) (d digest) {
	for _, i := range ix.find(body) {
		d.add(int(i))
	}
	return d
}

// equality has 100,000 filters of a city and a kind, of which each event matches one. Quamina
// tries in turn all the patterns that share their first field's value, so it is given more cities
// than kinds: the other way round, it is many times slower.
func equality(l *lab) (ours, peer trial) {
	const kinds = 100
	cities := l.size(100_000) / kinds
	f := newFeedOf(l.size(1_000_000), int32(cities), kinds)
	ix := newIndex(l, cities*kinds, func(i int) string {
		return fmt.Sprintf(`city == "city-%d" && kind == "kind-%d"`, i/kinds, i%kinds)
	})
	return l.matching(ix.match, f.body, equalityAnswers(f, kinds)), quaminaEquality(l, f.first(f.len()/10), cities, kinds)
}

func equalityAnswers(f *feed, kinds int) []digest {
	answers := make([]digest, f.len())
	for i, r := range f.readings {
		answers[i].add(int(r.city)*kinds + int(r.kind))
	}
	return answers
}

func quaminaEquality(l *lab, f *feed, cities, kinds int) trial {
	q, err := quamina.New()
	l.must(err)
	for i := range cities * kinds {
		l.must(q.AddPattern(i, fmt.Sprintf(`{"city": ["city-%d"], "kind": ["kind-%d"]}`, i/kinds, i%kinds)))
	}
	match := func(body []byte) (d digest) {
		matches, err := q.MatchesForEvent(body)
		if err != nil {
			l.must(err)
		}
		for _, i := range matches {
			d.add(i.(int))
		}
		return d
	}
	return l.matching(match, f.body, equalityAnswers(f, kinds))
}

// boxes has a million filters of a lat/lon box and a threshold. Quamina has no ranges, so it gets
// the same events and 1,000 equalities.
func boxes(l *lab) (ours, peer trial) {
	const kinds = 1000 / cities
	n := l.size(1_000_000)
	f, boxes := newFeed(n, kinds), randomBoxes(n, n)
	ix := newIndex(l, n, func(i int) string { return boxes[i].String() })
	return l.matching(ix.match, f.body, boxAnswers(f, boxes)), quaminaEquality(l, f, cities, kinds)
}

func boxAnswers(f *feed, boxes []box) []digest {
	answers := make([]digest, f.len())
	eachMatch(f, boxes, func(event, box int) { answers[event].add(box) })
	return answers
}
