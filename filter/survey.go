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
	profiles    []*profile // the most selective first

	// What a gate could go through, if the rows are not behind it already.
	members []string
	needles []needleCount
}

type profile struct {
	axis     axis
	los, his []uint64 // the ends of the intervals of the rows that use the axis, each sorted
	pass     float64  // the share of all rows that a likely event passes on this axis
}

type needleCount struct {
	field *field
	rows  int
}

func newSurvey[V any](items []item[V], path []step) *survey {
	s := &survey{}
	isOpen := func(f *field) bool {
		return f.view < eachName || slices.ContainsFunc(path, func(at step) bool {
			return at.fork.axis == axis{f, gatePlace} && at.branch == &at.fork.branches[behindGate]
		})
	}
	namesOpen := isOpen(nameField)
	profiles := map[axis]*profile{}
	for i := 0; i < len(items); i += 1 + len(items)/surveyRows {
		box := items[i].box()
		s.rows++
		s.tests += len(box.tests)
		needleOpen := box.needle != nil && isOpen(box.needle.field)
		box.axes(func(a axis) {
			if a.field.view == eachName && !namesOpen || a.field.view > eachName && !needleOpen {
				return
			}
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
		})
		if name, ok := box.member(); ok && !namesOpen && len(s.members) <= manyMembers && !slices.Contains(s.members, name) {
			s.members = append(s.members, name)
		}
		if box.needle != nil && !needleOpen {
			s.countNeedle(box.needle.field)
		}
	}
	for _, p := range s.profiles {
		p.measure(s.rows)
	}
	slices.SortStableFunc(s.profiles, func(a, b *profile) int { return cmp.Compare(a.pass, b.pass) })
	return s
}

func (s *survey) countNeedle(f *field) {
	for i := range s.needles {
		if s.needles[i].field == f {
			s.needles[i].rows++
			return
		}
	}
	s.needles = append(s.needles, needleCount{f, 1})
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

// columns returns a column for each axis that enough rows use, cut where their intervals end.
func (s *survey) columns() []column {
	worthwhile := slices.DeleteFunc(s.profiles, func(p *profile) bool { return 8*len(p.los) < s.rows })
	columns := make([]column, min(len(worthwhile), maxColumns))
	var edges []uint64
	for c := range columns {
		p := worthwhile[c]
		edges = append(edges[:0], p.los...)
		for _, hi := range p.his {
			edges = append(edges, min(hi, math.MaxUint64-1)+1)
		}
		slices.Sort(edges)
		edges = slices.Compact(edges)
		columns[c].axis = p.axis
		for i := range columns[c].cuts {
			columns[c].cuts[i] = edges[(i+1)*len(edges)/columnSlices]
		}
	}
	return columns
}
