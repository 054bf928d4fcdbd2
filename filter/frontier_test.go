package filter

import (
	"fmt"
	"maps"
	"slices"
	"testing"
)

// follower knows which entries are shown only from the changes, as a peer would.
type follower struct {
	Frontier
	t     *testing.T
	shown map[uint32]bool
}

func newFollower(t *testing.T) *follower { return &follower{t: t, shown: map[uint32]bool{}} }

func (f *follower) add(filter *Filter) uint32 {
	id, changes := f.Add(filter)
	f.follow(changes)
	return id
}

func (f *follower) remove(id uint32) { f.follow(f.Remove(id)) }

func (f *follower) follow(changes []Change) {
	for more := true; ; changes, more = f.Settle() {
		f.apply(changes)
		if !more {
			return
		}
	}
}

func (f *follower) apply(changes []Change) {
	for _, c := range changes {
		if f.shown[c.ID] == c.Shown {
			f.t.Fatalf("%d was reported twice as shown=%v", c.ID, c.Shown)
		}
		if f.shown[c.ID] = true; !c.Shown {
			delete(f.shown, c.ID)
		}
	}
}

// Wide filters come and go over many narrow ones, faster than the Frontier settles.
func TestFrontierNeverNarrowsWhileItSettles(t *testing.T) {
	const n = 3000
	d, f := newDice(1), newFollower(t)
	type span struct{ from, to int }
	held, spans, showing := map[uint32]span{}, map[*Filter]span{}, map[uint32]span{}
	wanted, routed := make([]int, n), make([]int, n)
	count := func(counts []int, s span, by int) {
		for x := s.from; x < s.to; x++ {
			counts[x] += by
		}
	}
	follow := func(changes []Change) {
		if len(changes) > 4*laterPiece {
			t.Fatalf("%d changes at once", len(changes))
		}
		f.apply(changes)
		for _, c := range changes {
			if s := spans[c.Filter]; c.Shown {
				showing[c.ID] = s
				count(routed, s, 1)
				continue
			}
			count(routed, showing[c.ID], -1)
			for x := showing[c.ID].from; x < showing[c.ID].to; x++ {
				if wanted[x] > 0 && routed[x] == 0 {
					t.Fatalf("nothing that is shown matches %d", x)
				}
			}
		}
	}
	add := func(s span) uint32 {
		filter := MustCompile(fmt.Sprintf("x >= %d && x < %d", s.from, s.to))
		spans[filter] = s
		id, changes := f.Add(filter)
		follow(changes)
		held[id] = s
		count(wanted, s, 1)
		return id
	}
	remove := func(id uint32) {
		count(wanted, held[id], -1)
		delete(held, id)
		follow(f.Remove(id))
	}
	settle := func() bool {
		changes, more := f.Settle()
		follow(changes)
		return more
	}
	for _, x := range d.Perm(n) {
		add(span{x, x + 1})
	}
	var wide []uint32
	for range 600 {
		switch from := d.IntN(n / 2); {
		case d.IntN(3) > 0:
			settle()
		case len(wide) < d.IntN(4):
			wide = append(wide, add(span{from, from + 2 + d.IntN(n/2-1)}))
		case len(wide) > 0:
			remove(wide[0])
			wide = wide[1:]
		}
	}
	for _, id := range wide {
		remove(id)
	}
	for settle() {
	}
	if len(f.shown) != n || slices.ContainsFunc(routed, func(filters int) bool { return filters != 1 }) {
		t.Errorf("%d are shown in the end, want each of the %d narrow ones", len(f.shown), n)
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
