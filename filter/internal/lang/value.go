package lang

import (
	"math"
	"reflect"
	"time"

	"github.com/siftbus/siftbus/event"
)

// value is what a term computes. Scalars and the event's own arrays and objects are an
// event.Value, which costs no allocation. Everything else is a Go value in other, as expr's
// functions take and give it. A computed date is both, since only other keeps its zone.
type value struct {
	event.Value
	other any
}

type unknownValue struct{}

var unknown = value{other: unknownValue{}}

func integer(n int) value { return value{Value: event.IntValue(int64(n))} }

func float(f float64) value { return value{Value: event.FloatValue(f)} }

func (t Truth) value() value {
	if t == Unknown {
		return unknown
	}
	return value{Value: event.BoolValue(t == True)}
}

// wrap turns a Go value into a value.
func wrap(x any) value {
	switch x := x.(type) {
	case bool:
		return value{Value: event.BoolValue(x)}
	case int:
		return integer(x)
	case int64:
		return value{Value: event.IntValue(x)}
	case byte:
		return integer(int(x))
	case float64:
		return float(x)
	case string:
		return value{Value: event.StringValue(x)}
	case time.Time:
		return value{Value: event.TimeValue(x), other: x}
	}
	return value{other: x}
}

func (v value) isUnknown() bool {
	_, is := v.other.(unknownValue)
	return is
}

func (v value) isNil() bool { return v.Kind() == event.Nil && v.other == nil }

// orNil is nil for the empty arrays that expr's == and ?? take for nil, such as sort of a missing field.
func (v value) orNil() value {
	if array := reflect.ValueOf(v.other); array.Kind() == reflect.Slice && array.IsNil() {
		return value{}
	}
	return v
}

func (v value) isNaN() bool { return v.Kind() == event.Float && math.IsNaN(v.Float()) }

// isScalar reports whether v.Value says all about v, and is equal only to what is == to it.
func (v value) isScalar() bool {
	return v.Kind() < event.Array && !v.isNaN() && (v.other == nil || v.Kind() == event.Time)
}

// index returns a number as a position: cut to a whole one, and the same on every processor.
func (v value) index() int {
	if v.isNaN() {
		return math.MinInt32
	}
	return int(max(math.MinInt32, min(math.MaxInt32, v.Float())))
}

// arrayLength returns the number of items in v, if it is an array.
func (v value) arrayLength() (int, bool) {
	if array := reflect.ValueOf(v.other); array.Kind() == reflect.Slice {
		return array.Len(), true
	}
	return v.Len(), v.Kind() == event.Array
}

func (v value) isObject() bool {
	return v.Kind() == event.Object || reflect.ValueOf(v.other).Kind() == reflect.Map
}

// item returns an item of an array that has it.
func (s *scope) item(array value, i int) value {
	if array.other != nil {
		return wrap(reflect.ValueOf(array.other).Index(i).Interface())
	}
	return value{Value: s.reader.Follow(array.Value, event.Step{Index: i, IsIndex: true})}
}

// lookup returns the member of an object. As in expr, a nil key stands for the empty name.
func (s *scope) lookup(object, key value) (member value, found bool) {
	isName := key.Kind() == event.String || key.isNil()
	var x any
	switch members := object.other.(type) {
	case map[string]any:
		if isName {
			x, found = members[key.Text()]
		}
	case map[any]any:
		if key.isScalar() {
			x, found = members[s.native(key)]
		}
	case nil:
		if isName {
			member.Value = s.reader.Follow(object.Value, event.Step{Key: key.Text()})
			return member, !member.isNil() || s.reader.HasKey(object.Value, key.Text())
		}
	}
	return wrap(x), found
}

// native returns v as the Go value that expr would hold.
func (s *scope) native(v value) any {
	if v.other != nil {
		return v.other
	}
	switch v.Kind() {
	case event.Bool:
		return v.Bool()
	case event.Int:
		return int(v.Int())
	case event.Float:
		return v.Float()
	case event.String:
		return v.Text()
	case event.Time:
		return v.Time()
	case event.Array:
		array := make([]any, 0, v.Len())
		for item := range s.reader.Items(v.Value) {
			array = append(array, s.native(value{Value: item}))
		}
		return array
	case event.Object:
		object := make(map[string]any, v.Len())
		for name, member := range s.reader.Members(v.Value) {
			object[name] = s.native(value{Value: member})
		}
		return object
	}
	return nil
}
