package filter

// Whenever a leaf is rebuilt, its own rows decide what it becomes: a leaf again, with columns for
// the axes that they use, or a fork on the axis that parts them best. That is all the tuning that
// the index has, and it is why different corners of one tree can look at different fields.

import (
	"math"
	"math/bits"
	"slices"

	"github.com/siftbus/siftbus/filter/internal/order"
)

const (
	fewRows = 4 // so few that checking them all is quicker than sifting

	// Rows are broad if they test broadTests fields each, and the best axis lets between
	// broadPass and uselessPass of them through.
	broadTests  = 5
	broadPass   = 0.3
	uselessPass = 0.88

	gatePass  = 0.25 // what a gate for needles or a negation is reckoned to let through
	reusePass = 0.01 // added for each earlier fork on an axis, so that equal axes take turns
)

// build returns a subtree for the items, which is to hang at the end of path.
func build[V any](items []item[V], path []step) *node {
	switch n := len(items); {
	case n == 0:
		return nil
	case n <= fewRows:
		return &newLeaf(items, min(2*n, fewRows+1), nil).node
	}
	s := newSurvey(items, path)
	limit := leafRows
	if s.isBroad() {
		limit = broadLeafRows
	}
	if len(items) <= limit*7/8 {
		return &newLeaf(items, min(2*len(items), limit), s.columns(path)).node
	}
	return split(items, s.choose(path), path)
}

// split returns a fork on the first of the axes on which the items differ, or else on the last.
func split[V any](items []item[V], axes []axis, path []step) *node {
	a := axes[0]
	intervals := make([]order.Interval, len(items))
	for i, it := range items {
		box := it.box()
		intervals[i] = box.interval(a)
	}
	if len(axes) > 1 && !slices.ContainsFunc(intervals, func(in order.Interval) bool { return in != intervals[0] }) {
		return split(items, axes[1:], path)
	}
	f := forkFor(a, intervals)
	var parts [len(f.branches)][]item[V]
	for i, in := range intervals {
		b := f.route(in)
		f.branches[b].widen(in)
		parts[b] = append(parts[b], items[i])
	}
	for b, part := range parts {
		f.branches[b].child.Store(build(part, append(path, step{f, &f.branches[b]})))
	}
	return &f.node
}

// forkFor returns a fork that parts the intervals, unless they are all the same.
func forkFor(a axis, intervals []order.Interval) *fork {
	if a.place == gatePlace {
		return newFork(a, order.Interval{Lo: 1, Hi: math.MaxUint64}, 64, 64)
	}
	var los, his []uint64
	var differLo, differHi uint64
	for _, in := range intervals {
		differLo, differHi = differLo|(in.Lo^intervals[0].Lo), differHi|(in.Hi^intervals[0].Hi)
		if in != order.AnyDigit {
			los, his = append(los, in.Lo), append(his, in.Hi)
		}
	}
	slices.Sort(los)
	slices.Sort(his)
	pivot := order.Interval{Lo: upperHalf(los), Hi: upperHalf(his)}
	if pivot.Hi > his[0] {
		pivot.Hi--
	}
	return newFork(a, pivot, bits.Len64(differLo), bits.Len64(differHi))
}

// upperHalf returns the median of sorted digits, but more than the least if any is.
func upperHalf(digits []uint64) uint64 {
	for _, digit := range digits[len(digits)/2:] {
		if digit > digits[0] {
			return digit
		}
	}
	return digits[0]
}

// choose returns the axes to try for a fork, best first.
func (s *survey) choose(path []step) []axis {
	// What all rows ask alike is checked once, by a fork with a single branch: a guard.
	for _, p := range s.profiles {
		if s.isUnanimous(p) && !p.isGuarded(path) {
			return []axis{p.axis}
		}
	}
	var best axis
	least := math.Inf(1)
	consider := func(a axis, pass float64) {
		if pass < least {
			best, least = a, pass
		}
	}
	for _, p := range s.profiles {
		pass := p.pass
		for _, at := range path {
			if at.fork.axis() == p.axis {
				pass += reusePass
			}
		}
		if !s.isUnanimous(p) {
			consider(p.axis, pass)
		}
	}
	if f, users := commonestGate(s.boxes, s.open); isCommon(users, s.rows) {
		consider(axis{f, gatePlace}, 1-(1-gatePass)*float64(users)/float64(s.rows))
	}
	if least > uselessPass && !slices.ContainsFunc(s.open, func(f *field) bool { return f.view == eachName }) {
		if f := nameGate(s.boxes); f != nil {
			best = axis{f, gatePlace}
		}
	}
	if best.field == nil {
		return []axis{{field: textField}, {field: serialField}}
	}
	return []axis{best}
}
