package filter

import (
	"cmp"
	"math"
	"slices"

	"github.com/siftbus/siftbus/filter/internal/order"
)

// surveyRows is about how many rows of a large leaf are looked at.
const surveyRows = 256

// survey is what some rows ask of each axis.
type survey struct {
	rows, tests int
	boxes       []box
	open        []*field   // the gates that the rows are behind
	profiles    []*profile // the most selective first
}

type profile struct {
	axis       axis
	los, his   []uint64 // the ends of the intervals of the rows that use the axis, each sorted
	equalities int      // how many of those are a single value
	pass       float64  // the share of all rows that a likely event passes on this axis
}

// isCommon reports whether enough of the rows share something for it to be worth a column or a gate.
func isCommon(users, rows int) bool { return 8*users >= rows }

func newSurvey[V any](items []item[V], path []step) *survey {
	s := &survey{boxes: make([]box, 0, min(len(items), surveyRows)), open: openGates(path)}
	for i := 0; i < len(items); i += 1 + len(items)/surveyRows {
		s.boxes = append(s.boxes, items[i].box())
	}
	s.rows = len(s.boxes)
	profiles := map[axis]*profile{}
	for i := range s.boxes {
		box := &s.boxes[i]
		s.tests += len(box.tests)
		box.axes(s.open, func(a axis) {
			in := box.interval(a)
			if in == order.AnyDigit {
				return
			}
			p := profiles[a]
			if p == nil {
				room := min(len(items), leafRows+1)
				p = &profile{axis: a, los: make([]uint64, 0, room), his: make([]uint64, 0, room)}
				profiles[a], s.profiles = p, append(s.profiles, p)
			}
			p.los, p.his = append(p.los, in.Lo), append(p.his, in.Hi)
			if isEquality(in) {
				p.equalities++
			}
		})
	}
	for _, p := range s.profiles {
		p.measure(s.rows)
	}
	slices.SortStableFunc(s.profiles, func(a, b *profile) int { return cmp.Compare(a.pass, b.pass) })
	return s
}

// measure estimates pass. Nothing is known of events, so it supposes that they fall where the
// intervals begin, or where they end if that says more, as it does for `x < t`.
func (p *profile) measure(rows int) {
	slices.Sort(p.los)
	slices.Sort(p.his)
	hits := func(digits []uint64) (total int) {
		begun, ended := 0, 0
		for _, digit := range digits {
			for begun < len(p.los) && p.los[begun] <= digit {
				begun++
			}
			for p.his[ended] < digit {
				ended++
			}
			total += begun - ended
		}
		return total
	}
	users := len(p.los)
	p.pass = (float64(min(hits(p.los), hits(p.his)))/float64(users) + float64(rows-users)) / float64(rows)
}

// isUnanimous reports whether all rows have the same interval.
func (s *survey) isUnanimous(p *profile) bool {
	return len(p.los) == s.rows && p.los[0] == p.los[s.rows-1] && p.his[0] == p.his[s.rows-1]
}

func (s *survey) isBroad() bool {
	return s.tests >= broadTests*s.rows && len(s.profiles) > 0 && broadPass < s.profiles[0].pass && s.profiles[0].pass < uselessPass
}

// isGuarded reports whether a fork on the path has already checked the whole of what the rows ask.
func (p *profile) isGuarded(path []step) bool {
	return slices.ContainsFunc(path, func(at step) bool {
		return at.fork.axis() == p.axis && at.branch.hull() == order.Interval{Lo: p.los[0], Hi: p.his[0]}
	})
}

// columns returns a column for each axis that may rule out enough rows.
func (s *survey) columns(path []step) []column {
	worthwhile := slices.DeleteFunc(s.profiles, func(p *profile) bool {
		return !isCommon(len(p.los), s.rows) || s.isUnanimous(p) && p.isGuarded(path)
	})
	columns, edges := make([]column, 0, min(len(worthwhile)+1, maxColumns)), make([]uint64, 0, 2*s.rows)
	for _, p := range worthwhile[:min(len(worthwhile), maxColumns-1)] {
		if !isCommon(len(p.los)-p.equalities, len(p.los)) {
			if columns = append(columns, hashedColumn(p.axis, 0)); len(columns) == 1 {
				columns = append(columns, hashedColumn(p.axis, 1)) // the best axis is worth two
			}
			continue
		}
		edges = append(edges[:0], p.los...)
		for _, hi := range p.his {
			edges = append(edges, min(hi, math.MaxUint64-1)+1)
		}
		slices.Sort(edges)
		columns = append(columns, orderedColumn(p.axis, slices.Compact(edges)))
	}
	return columns
}
