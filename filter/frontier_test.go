package filter

import (
	"fmt"
	"maps"
	"slices"
	"testing"
)

// follower knows which entries are shown only from what Add and Remove return, as a peer would.
type follower struct {
	Frontier
	t     *testing.T
	shown map[uint32]bool
}

func newFollower(t *testing.T) *follower { return &follower{t: t, shown: map[uint32]bool{}} }

func (f *follower) add(filter *Filter) uint32 {
	id, shown, hidden := f.Add(filter)
	for _, h := range hidden {
		if !f.shown[h] || !shown {
			f.t.Fatalf("%d was hidden, but it or its cover is not shown", h)
		}
		delete(f.shown, h)
	}
	if shown {
		f.shown[id] = true
	}
	return id
}

func (f *follower) remove(id uint32) {
	wasShown, revealed := f.Remove(id)
	if wasShown != f.shown[id] {
		f.t.Fatalf("%d: wasShown is %v", id, wasShown)
	}
	delete(f.shown, id)
	for _, r := range revealed {
		if f.shown[r] {
			f.t.Fatalf("%d was revealed twice", r)
		}
		f.shown[r] = true
	}
}

func TestFrontierNeverNarrows(t *testing.T) {
	eachSample(t, 400, func(d dice, s sample) {
		f, held := newFollower(t), map[uint32]int{}
		for step := range 2400 {
			if ids := slices.Sorted(maps.Keys(held)); len(ids) > 0 && d.IntN(2400) < step {
				id := ids[d.IntN(len(ids))]
				f.remove(id)
				delete(held, id)
			} else if i := d.IntN(len(s.filters)); !s.filters[i].isAlwaysTrue() || d.IntN(10) == 0 {
				held[f.add(s.filters[i].Filter)] = i
			}
			if step%100 != 0 {
				continue
			}
			for id := range f.Cap() + 1 {
				i, isHeld := held[id]
				if f.Shown(id) != f.shown[id] || isHeld != (f.Filter(id) != nil) || isHeld && f.Filter(id) != s.filters[i].Filter {
					t.Fatalf("entry %d is not as reported", id)
				}
			}
			for e, r := range s.readers {
				wanted, routed := false, false
				for id, i := range held {
					wanted, routed = wanted || s.wants[i][e], routed || s.wants[i][e] && f.shown[id]
				}
				if wanted && !routed {
					t.Fatalf("no shown filter matches %s", r.Event().Body)
				}
			}
		}
	})
}

func TestFrontierShowsTheLowestThreshold(t *testing.T) {
	const n = 2000
	d := newDice(1)
	filters := make([]*Filter, n)
	ascending := make([]int, n)
	for i := range filters {
		filters[i], ascending[i] = MustCompile(fmt.Sprintf("x > %d", i/2)), i
	}
	descending := slices.Clone(ascending)
	slices.Reverse(descending)
	orders := [][]int{ascending, descending, d.Perm(n)}
	for _, arrivals := range orders {
		for _, departures := range orders {
			f, ids, present := newFollower(t), make([]uint32, n), make([]bool, n)
			check := func() {
				lowest := slices.Index(present, true)
				for id := range f.shown {
					if len(f.shown) > 1 || f.Filter(id).Text() != filters[lowest].Text() {
						t.Fatalf("%d shown, among them %s", len(f.shown), f.Filter(id).Text())
					}
				}
				if lowest >= 0 && len(f.shown) == 0 {
					t.Fatal("nothing is shown")
				}
			}
			for _, i := range arrivals {
				ids[i], present[i] = f.add(filters[i]), true
				check()
			}
			for _, i := range departures {
				f.remove(ids[i])
				present[i] = false
				check()
			}
		}
	}
}

func TestFrontierFindsCoveringsAmongMany(t *testing.T) {
	skipIfShort(t)
	const n = 700
	for _, w := range workloads {
		d, f := newDice(1), newFollower(t)
		filters := make([]*Filter, n)
		for i := range filters {
			filters[i] = mustOn(t, MustCompile(w.filter(d, i, n)), w.pattern(i))
			f.add(filters[i])
		}
		shown := len(f.shown)
		for _, filter := range filters {
			if f.Shown(f.add(filter)) {
				t.Fatalf("%s: a second %s is shown", w.name, filter.Text())
			}
		}
		all := f.add(MustCompile(""))
		if len(f.shown) != 1 {
			t.Errorf("%s: %d are shown beside the filter that covers all", w.name, len(f.shown)-1)
		}
		if f.remove(all); len(f.shown) != shown {
			t.Errorf("%s: %d are shown again, want %d", w.name, len(f.shown), shown)
		}
	}
}
