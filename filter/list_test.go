package filter

import (
	"fmt"
	"slices"
	"testing"

	"github.com/siftbus/siftbus/event"
)

// listOf returns a filter for n random ids below most, each spelled by format.
func (d dice) listOf(format string, n, most int) string {
	return "id in [" + repeat(n, ",", func() string { return fmt.Sprintf(format, d.IntN(most)) }) + "]"
}

var idFormats = map[string]string{"numbers": "%d", "strings": `"user-%d"`}

func TestIndexEqualsScanOnLongLists(t *testing.T) {
	for _, format := range idFormats {
		d := newDice(1)
		filter := func(i int) known {
			return compileKnown(t, d.pick(">", "x"), d.listOf(format, 1+d.IntN(1500), 100<<(i%8))+d.pick("", " && n > 0", " || n == 1"))
		}
		new(model).exercise(t, d, 24, 24, filter, func() *event.Event {
			return &event.Event{Topic: "x", Body: fmt.Appendf(nil, `{"id":`+format+`,"n":%d}`, d.IntN(100<<d.IntN(8)), d.IntN(3))}
		})
	}
}

func TestGradualMissesNothingWhileItWorks(t *testing.T) {
	const ids = 4000
	d := newDice(1)
	var g Gradual[*Filter]
	var held []*Filter
	handles := map[*Filter]Handle{}
	check := func() {
		var r event.Reader
		for range 20 {
			if err := r.Read(&event.Event{Body: fmt.Appendf(nil, `{"id":%d}`, d.IntN(ids))}); err != nil {
				t.Fatal(err)
			}
			found := g.AppendMatches(nil, &r)
			wanted := slices.DeleteFunc(slices.Clone(held), func(f *Filter) bool { return !f.Matches(&r) })
			if slices.ContainsFunc(wanted, func(f *Filter) bool { return !slices.Contains(found, f) }) ||
				slices.ContainsFunc(found, func(f *Filter) bool { return !f.Matches(&r) }) || !g.Busy() && len(found) != len(wanted) {
				t.Fatalf("%s: found %d, want %d", r.Event().Body, len(found), len(wanted))
			}
		}
	}
	for range 400 {
		switch {
		case d.IntN(3) > 0:
			g.Work()
		case len(held) < d.IntN(12):
			f := MustCompile(d.listOf("%d", 1+d.IntN(2<<d.IntN(11)), ids))
			held, handles[f] = append(held, f), g.Add(f, f)
		case len(held) > 0:
			i := d.IntN(len(held))
			g.Remove(handles[held[i]])
			held = slices.Delete(held, i, i+1)
		}
		check()
	}
	for _, f := range held {
		g.Remove(handles[f])
	}
	for g.Busy() {
		g.Work()
	}
	if g.index.tree.root.Load() != nil || len(g.lists) > 0 {
		t.Error("something is left when all has been removed")
	}
}

func TestFrontierComparesLongLists(t *testing.T) {
	evens := func(n int) *Filter {
		i := 0
		return MustCompile("id in [" + repeat(n, ",", func() string { i += 2; return fmt.Sprint(i) }) + "]")
	}
	f := newFollower(t)
	member, stranger, shorter := f.add(MustCompile("id == 10")), f.add(MustCompile("id == 11")), f.add(evens(2*longList))
	longer := f.add(evens(3 * longList))
	late := f.add(MustCompile("id == 12"))
	if len(f.shown) != 2 || !f.shown[longer] || !f.shown[stranger] {
		t.Errorf("shown: %v", f.shown)
	}
	if f.remove(longer); len(f.shown) != 2 || !f.shown[shorter] {
		t.Errorf("shown without the longer list: %v", f.shown)
	}
	if f.remove(shorter); !f.shown[member] || !f.shown[late] || len(f.outlines) > 0 {
		t.Errorf("shown without lists: %v, and %d outlines are kept", f.shown, len(f.outlines))
	}
}

// BenchmarkLongLists times the arrival of ten lists of 10,000 ids each.
func BenchmarkLongLists(b *testing.B) {
	for name, format := range idFormats {
		d, filters := newDice(1), make([]*Filter, 10)
		for i := range filters {
			filters[i] = MustCompile(d.listOf(format, 10_000, 1e7))
		}
		b.Run("index/"+name, func(b *testing.B) {
			for b.Loop() {
				var ix Index[int]
				for _, f := range filters {
					ix.Add(f, 0)
				}
			}
		})
		b.Run("frontier/"+name, func(b *testing.B) {
			for b.Loop() {
				var fr Frontier
				for _, f := range filters {
					fr.Add(f)
				}
			}
		})
	}
}

func TestAnOutlineMatchesWhatItsFilterDoes(t *testing.T) {
	eachSample(t, 250, func(_ dice, s sample) {
		var ix Index[int]
		for i, k := range s.filters {
			ix.Add(k.outline(0), i)
		}
		for e, r := range s.readers {
			var want []int
			for i := range s.filters {
				if s.wants[i][e] {
					want = append(want, i)
				}
			}
			if got := slices.Sorted(slices.Values(ix.AppendMatches(nil, r))); !slices.Equal(got, want) {
				t.Fatalf("%s: found %v, want %v", r.Event().Body, got, want)
			}
		}
	})
}
