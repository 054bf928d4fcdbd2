package filter

// The normal form of a filter is a list of terms, one of which passes whenever the filter is true.
// Negations are pushed down first: each node is asked either where it is true or where it is
// false, and where it is unknown it is neither. Only then is anything weakened, by leaving out
// what cannot be put as a set of values, or what would multiply into too many terms. A term that
// lost something is no longer exact, and the filter's program has the last word on it.

import (
	"slices"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter/internal/lang"
	"github.com/siftbus/siftbus/filter/internal/order"
)

// A conjunction may multiply out to freeSize spans, and growthFactor more for each of its constants.
const (
	freeSize     = 128
	growthFactor = 8
)

// normalize returns the terms for where n is as wanted, True or False, and the number of constants in n.
func normalize(n lang.Node, want Truth) (terms []term, constants int) {
	switch n.Kind {
	case lang.Not:
		return normalize(n.Children[0], want.Not())
	case lang.Const:
		if n.Truth != want {
			return nil, 1
		}
		return []term{{exact: true}}, 1
	case lang.Test:
		return testTerms(n, want), max(1, len(n.Values))
	case lang.And, lang.Or:
		operands := make([][]term, len(n.Children))
		for i, child := range n.Children {
			var count int
			operands[i], count = normalize(child, want)
			constants += count
		}
		if (n.Kind == lang.And) == (want == True) {
			return allOf(operands, freeSize+growthFactor*constants), constants
		}
		return anyOf(slices.Concat(operands...)), constants
	}
	return opaqueTerms(n, want), 1
}

func testTerms(n lang.Node, want Truth) []term {
	isTime := func(v event.Value) bool { return v.Kind() == event.Time }
	if n.Op == lang.Has || slices.ContainsFunc(n.Values, isTime) {
		return opaqueTerms(n, want)
	}
	set, known := truthSet(n)
	if want == False {
		set = order.Intersection(set.Complement(), order.Set{known})
	}
	if len(set) == 0 {
		return nil
	}
	return []term{{tests: appendTest(nil, fieldOf(n.Path, wholeValue), set), exact: true}}
}

// truthSet returns the values for which a test is true, and those for which it is not unknown.
func truthSet(n lang.Node) (set order.Set, known order.Span) {
	switch n.Op {
	case lang.Equal:
		points := make([]order.Span, len(n.Values))
		for i, v := range n.Values {
			points[i] = order.Point(order.Of(v))
		}
		return order.Union(points), order.Everything
	case lang.Prefix:
		return order.Set{order.Prefix(order.Of(n.Values[0]))}, order.Everything
	case lang.IsTrue:
		return order.Set{order.Point(order.True)}, order.Span{Lo: order.False, Hi: order.True.Next()}
	}
	known = order.Strings
	if n.Values[0].IsNumber() {
		known = order.Numbers
	}
	edge := order.Of(n.Values[0])
	if n.Op == lang.LessOrEqual || n.Op == lang.Greater {
		edge = edge.Next()
	}
	if n.Op == lang.Less || n.Op == lang.LessOrEqual {
		return order.Between(known.Lo, edge), known
	}
	return order.Between(edge, known.Hi), known
}

// appendTest adds a test for a set that is not empty, unless every value passes it.
func appendTest(tests []test, f *field, set order.Set) []test {
	if set[0] == order.Everything {
		return tests
	}
	return append(tests, newTest(f, set))
}

// anyOf tidies a list of alternatives: those that test the same single field become one.
func anyOf(terms []term) []term {
	var kept []term
	var singles []test
	for _, t := range terms {
		if t.exact && len(t.tests) == 1 {
			singles = append(singles, t.tests[0])
		} else {
			kept = append(kept, t)
		}
	}
	for _, same := range byField(singles) {
		kept = append(kept, term{tests: appendTest(nil, same[0].field, unionOf(same)), exact: true})
	}
	// A term that asks for nothing makes the inexact ones pointless, and if it is exact, all.
	for _, exact := range []bool{true, false} {
		if slices.ContainsFunc(kept, func(t term) bool { return t.exact == exact && len(t.tests) == 0 }) {
			kept = slices.DeleteFunc(kept, func(t term) bool { return exact || !t.exact })
			return append(kept, term{exact: exact})
		}
	}
	return kept
}

// allOf multiplies the operands out, and weakens those that would take the product past budget.
func allOf(operands [][]term, budget int) []term {
	var common []term
	var choices [][]term
	for _, terms := range operands {
		switch len(terms) {
		case 0:
			return nil
		case 1:
			common = append(common, terms[0])
		default:
			choices = append(choices, terms)
		}
	}
	// The widest choice says most, so it gets the first claim on the budget.
	slices.SortStableFunc(choices, func(a, b []term) int { return len(b) - len(a) })
	count, size := 1, sizeOf(common)
	var expanded [][]term
	for _, terms := range choices {
		if grown := size*len(terms) + count*sizeOf(terms); grown <= budget {
			count, size, expanded = count*len(terms), grown, append(expanded, terms)
		} else if weak := hullOf(terms); size+count*sizeOf([]term{weak}) <= budget {
			size, common = size+count*sizeOf([]term{weak}), append(common, weak)
		} else {
			common = append(common, term{})
		}
	}
	product := appendMeet(nil, common...)
	for _, terms := range expanded {
		var next []term
		for _, a := range product {
			for _, b := range terms {
				next = appendMeet(next, a, b)
			}
		}
		product = next
	}
	return product
}

// appendMeet adds the conjunction of the operands to terms, unless nothing can pass it.
func appendMeet(terms []term, operands ...term) []term {
	meet := term{exact: true}
	var tests []test
	for _, t := range operands {
		tests, meet.exact = append(tests, t.tests...), meet.exact && t.exact
		if t.needle != nil && (meet.needle == nil || len(t.needle.hull().Lo.Tail) > len(meet.needle.hull().Lo.Tail)) {
			meet.needle = t.needle
		}
	}
	for _, same := range byField(tests) {
		if len(same) == 1 {
			meet.tests = append(meet.tests, same[0])
			continue
		}
		set := order.Intersection(setsOf(same)...)
		if len(set) == 0 {
			return terms
		}
		meet.tests = appendTest(meet.tests, same[0].field, set)
	}
	return append(terms, meet)
}

// hullOf returns one term that passes whatever any of the terms does, on the fields that all test.
func hullOf(terms []term) (hull term) {
	var tests []test
	for _, t := range terms {
		tests = append(tests, t.tests...)
	}
	for _, same := range byField(tests) {
		if len(same) == len(terms) {
			hull.tests = appendTest(hull.tests, same[0].field, unionOf(same))
		}
	}
	return hull
}

// byField sorts the tests and returns those of each field.
func byField(tests []test) (groups [][]test) {
	slices.SortStableFunc(tests, compareFields)
	for len(tests) > 0 {
		n := 1
		for n < len(tests) && tests[n].field == tests[0].field {
			n++
		}
		groups, tests = append(groups, tests[:n]), tests[n:]
	}
	return groups
}

func setsOf(tests []test) []order.Set {
	sets := make([]order.Set, len(tests))
	for i, t := range tests {
		sets[i] = t.set(new([1]order.Span))
	}
	return sets
}

func unionOf(tests []test) order.Set { return order.Union(slices.Concat(setsOf(tests)...)) }

// sizeOf counts the spans in the terms, and at least one for each.
func sizeOf(terms []term) (size int) {
	for _, t := range terms {
		spans := 0
		for _, test := range t.tests {
			spans += max(1, len(test.spans))
		}
		size += max(1, spans)
	}
	return size
}
