package lang

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/siftbus/siftbus/event"
)

// test applies op to a field, as the constants of Op describe.
func (op Op) test(r *event.Reader, field event.Value, values []event.Value) Truth {
	switch op {
	case Equal:
		return truthOf(inSet(values, field))
	case Prefix:
		return truthOf(field.Kind() == event.String && strings.HasPrefix(field.Text(), values[0].Text()))
	case IsTrue:
		return booleanTruth(field)
	case Has:
		for item := range r.Items(field) {
			if item == values[0] {
				return True
			}
		}
		return truthOf(values[0].Kind() == event.String && r.HasKey(field, values[0].Text()))
	default:
		return op.accepts(event.Compare(field, values[0]))
	}
}

// accepts tells whether an order, if there is one, is what <, <=, > or >= asks for.
func (op Op) accepts(order int, ordered bool) Truth {
	switch {
	case !ordered:
		return Unknown
	case order < 0:
		return truthOf(op == Less || op == LessOrEqual)
	case order > 0:
		return truthOf(op == Greater || op == GreaterOrEqual)
	}
	return truthOf(op == LessOrEqual || op == GreaterOrEqual)
}

// flipped returns the op that says the same with its sides swapped.
func (op Op) flipped() Op {
	return [...]Op{Less: Greater, LessOrEqual: GreaterOrEqual, Greater: Less, GreaterOrEqual: LessOrEqual}[op]
}

// order is <, <=, > or >= on computed values.
func (s *scope) order(op Op, a, b value) Truth {
	if x, ok := a.other.(time.Duration); ok {
		y, ok := b.other.(time.Duration)
		return op.accepts(cmp.Compare(x, y), ok)
	}
	if !s.spendOnShorter(a, b) {
		return Unknown
	}
	order, ordered := event.Compare(a.Value, b.Value)
	if !ordered && a.IsNumber() && b.IsNumber() {
		return False // NaN, as from 0/0
	}
	return op.accepts(order, ordered)
}

func (s *scope) spendOnShorter(a, b value) bool {
	return s.spend(min(len(a.Text()), len(b.Text())))
}

// equal is == on computed values. Arrays and objects are equal if their contents are.
func (s *scope) equal(a, b value) Truth {
	if a.isUnknown() || b.isUnknown() {
		return Unknown
	}
	if a.isScalar() || b.isScalar() {
		if !s.spendOnShorter(a, b) {
			return Unknown
		}
		a, b = a.orNil(), b.orNil()
		return truthOf(a.isScalar() && b.isScalar() && a.Value == b.Value)
	}
	lengthA, isArrayA := a.arrayLength()
	lengthB, isArrayB := b.arrayLength()
	switch {
	case isArrayA && isArrayB && lengthA == lengthB:
		result := True
		for i := 0; i < lengthA && result == True; i++ {
			if result = Unknown; s.spend(itemWeight) {
				result = s.equal(s.item(a, i), s.item(b, i))
			}
		}
		return result
	case a.isObject() && b.isObject():
		return s.equalObjects(a, b)
	case isArrayA || isArrayB || a.isObject() || b.isObject():
		return False
	}
	return truthOf(a.other != nil && a.other == b.other) // durations and the like; NaN equals nothing
}

func (s *scope) equalObjects(a, b value) Truth {
	defer func(held int) { s.held = held }(s.held)
	x, okX := s.box(a)
	y, okY := s.box(b)
	if !okX || !okY {
		return Unknown
	}
	return truthOf(sameContents(x, y))
}

// sameContents compares values that have been paid for, so its answer cannot depend on map order.
func sameContents(x, y any) bool {
	a, b := reflect.ValueOf(x), reflect.ValueOf(y)
	if a.Kind() != reflect.Map && a.Kind() != reflect.Slice {
		v, w := wrap(x), wrap(y)
		if v.isScalar() {
			return w.isScalar() && v.Value == w.Value
		}
		return x == y
	}
	if a.Kind() != b.Kind() || a.Len() != b.Len() || a.Kind() == reflect.Map && a.Type() != b.Type() {
		return false
	}
	for key, member := range a.Seq2() {
		var counterpart reflect.Value
		if a.Kind() == reflect.Map {
			counterpart = b.MapIndex(key)
		} else {
			counterpart = b.Index(int(key.Int()))
		}
		if !counterpart.IsValid() || !sameContents(member.Interface(), counterpart.Interface()) {
			return false
		}
	}
	return true
}

// contains is needle in haystack: an item of an array or a key of an object.
func (s *scope) contains(haystack, needle value) Truth {
	if haystack.isUnknown() || needle.isUnknown() {
		return Unknown
	}
	length, isArray := haystack.arrayLength()
	if !isArray {
		_, found := s.lookup(haystack, needle)
		return truthOf(found)
	}
	if !s.spend(length * itemWeight) {
		return Unknown
	}
	result := False
	for i := 0; i < length && result != True; i++ {
		result = combine(True, result, s.equal(s.item(haystack, i), needle))
	}
	return result
}

// shortList is the length up to which a scan beats a search.
const shortList = 8

// makeSet sorts scalars and drops repeats, for inSet.
func makeSet(values []event.Value) []event.Value {
	slices.SortFunc(values, compareInSet)
	return slices.Compact(values)
}

func inSet(set []event.Value, v event.Value) bool {
	if len(set) <= shortList {
		return slices.Contains(set, v)
	}
	i, found := slices.BinarySearchFunc(set, v, compareInSet)
	return found && set[i] == v
}

// compareInSet orders any two scalars: nil, false, true, numbers, strings, times.
func compareInSet(a, b event.Value) int {
	if order, ordered := event.Compare(a, b); ordered {
		return order
	}
	return cmp.Or(cmp.Compare(a.Kind(), b.Kind()), cmp.Compare(a.Int(), b.Int()))
}
