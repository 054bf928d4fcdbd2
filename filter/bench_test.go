package filter

import (
	"flag"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/siftbus/siftbus/event"
)

var shrink = flag.Int("shrink", 1, "divide the number of filters in each benchmark by this")

func compileAll(b *testing.B, w workload) []*Filter {
	d, filters := newDice(1), make([]*Filter, max(100, w.size / *shrink))
	for i := range filters {
		filters[i] = mustOn(b, MustCompile(w.filter(d, i, len(filters))), w.pattern(i))
	}
	return filters
}

// match times reading and matching one event.
func match(b *testing.B, w workload, ix *Index[int]) {
	d, events := newDice(2), make([]*event.Event, 1<<16)
	for i := range events {
		events[i] = w.event(d, ix.Len())
	}
	var r event.Reader
	var values []int
	matches := 0
	runtime.GC()
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		if err := r.Read(events[i%len(events)]); err != nil {
			b.Fatal(err)
		}
		values = ix.AppendMatches(values[:0], &r)
		matches += len(values)
	}
	b.ReportMetric(float64(matches)/float64(b.N), "matches/op")
}

// timeEach records the mean and the 99.9th percentile of n calls.
func timeEach(metrics map[string]float64, name string, n int, call func(i int)) {
	times := make([]time.Duration, n)
	begin := time.Now()
	for i := range times {
		start := time.Now()
		call(i)
		times[i] = time.Since(start)
	}
	metrics["ns/"+name] = float64(time.Since(begin)) / float64(n)
	slices.Sort(times)
	metrics["p999-ns/"+name] = float64(times[n*999/1000])
}

func report(b *testing.B, metrics map[string]float64) {
	for unit, value := range metrics {
		b.ReportMetric(value, unit)
	}
}

func BenchmarkIndex(b *testing.B) {
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			before, metrics := heapBytes(), map[string]float64{}
			filters := compileAll(b, w)
			n := len(filters)
			ix, handles := NewIndex[int](), make([]Handle, n)
			timeEach(metrics, "add", n, func(i int) { handles[i] = ix.Add(filters[i], i) })
			metrics["B/filter"] = float64(heapBytes()-before) / float64(n)
			match(b, w, ix)
			departures := newDice(3).Perm(n)
			timeEach(metrics, "remove", n, func(i int) { ix.Remove(handles[departures[i]]) })
			report(b, metrics)
		})
	}
}

// BenchmarkChurn matches boxes at rest, and then while 20,000 a second come and as many go.
func BenchmarkChurn(b *testing.B) {
	const perMillisecond = 20
	d, n := newDice(1), boxes.size / *shrink
	ix, handles := fill(b, boxes, d, n)
	spare := make([]*Filter, n/10)
	for i := range spare {
		spare[i] = MustCompile(boxes.filter(d, i, n))
	}
	b.Run("rest", func(b *testing.B) { match(b, boxes, ix) })
	b.Run("churn", func(b *testing.B) {
		var done atomic.Bool
		var writer sync.WaitGroup
		writer.Go(func() {
			for start, swaps := time.Now(), 0; !done.Load(); time.Sleep(time.Millisecond) {
				for ; swaps < perMillisecond*int(time.Since(start).Milliseconds()); swaps++ {
					i := d.IntN(n)
					ix.Remove(handles[i])
					handles[i] = ix.Add(spare[swaps%len(spare)], i)
				}
			}
		})
		match(b, boxes, ix)
		done.Store(true)
		writer.Wait()
	})
}

func BenchmarkTinyIndex(b *testing.B) {
	for _, n := range []int{0, 1, 10, 100} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			var ix Index[int]
			for i := range n {
				ix.Add(MustCompile(fmt.Sprintf("x in %d..%d.9", i, i)), i)
			}
			r, values := readerOf(b, &event.Event{Body: []byte(`{"x":0.5,` + padding + "}")}), make([]int, 0, 1)
			for b.Loop() {
				ix.AppendMatches(values, r)
			}
		})
	}
}

// BenchmarkFrontier fills a Frontier, empties it in the same order, and times one entry's stay.
func BenchmarkFrontier(b *testing.B) {
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			filters, metrics := compileAll(b, w), map[string]float64{}
			var fr Frontier
			before := heapBytes()
			timeEach(metrics, "add", len(filters), func(i int) { fr.Add(filters[i]) })
			metrics["B/filter"] = float64(heapBytes()-before) / float64(len(filters))
			for i := 0; b.Loop(); i++ {
				id, _ := fr.Add(filters[i%len(filters)])
				fr.Remove(id)
			}
			timeEach(metrics, "remove", len(filters), func(i int) { fr.Remove(uint32(i)) })
			report(b, metrics)
		})
	}
}

func BenchmarkCompile(b *testing.B) {
	text := boxes.filter(newDice(1), 0, 1e6)
	b.ReportAllocs()
	for b.Loop() {
		MustCompile(text)
	}
}

// BenchmarkFrontierThresholds times a threshold's stay when they arrive at random and the shown
// one always leaves first, which would be quadratic if each removal looked at all that it hid.
func BenchmarkFrontierThresholds(b *testing.B) {
	filters := compileAll(b, workload{size: 1e5, filter: numbered("x > %d")})
	arrivals, ids := newDice(1).Perm(len(filters)), make([]uint32, len(filters))
	for b.Loop() {
		var fr Frontier
		for _, i := range arrivals {
			ids[i], _ = fr.Add(filters[i])
		}
		for _, id := range ids {
			fr.Remove(id)
			for more := true; more; {
				_, more = fr.Settle()
			}
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(filters)), "ns/filter")
}
