package event

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"
)

// Kind is the type of a Value.
type Kind uint8

// The kinds of Value. Nil stands for both JSON null and a field that is missing.
const (
	Nil Kind = iota
	Bool
	Int
	Float
	String
	Time
	Array
	Object
)

// Value is a field of an event, or a constant to compare one with. The zero Value is Nil.
//
// Each number has one form: an Int if it is whole and fits, else a Float. So == on two Values
// that are not arrays or objects is equality in a filter, and they can be map keys.
//
// A Value that came from a Reader shares its memory, and is good only until the next Read.
type Value struct {
	kind  Kind
	nanos int32
	bits  uint64 // a boolean, a number, Unix seconds, or the span of a container's members
	text  string // a string, or a container's JSON
}

// BoolValue returns b as a Value.
func BoolValue(b bool) Value {
	if b {
		return Value{kind: Bool, bits: 1}
	}
	return Value{kind: Bool}
}

// IntValue returns n as a Value.
func IntValue(n int64) Value { return Value{kind: Int, bits: uint64(n)} }

// FloatValue returns f as a Value, which is an Int if f is whole and fits.
func FloatValue(f float64) Value {
	if -0x1p63 <= f && f < 0x1p63 && float64(int64(f)) == f {
		return IntValue(int64(f))
	}
	return Value{kind: Float, bits: math.Float64bits(f)}
}

// StringValue returns s as a Value.
func StringValue(s string) Value { return Value{kind: String, text: s} }

// TimeValue returns the instant t as a Value.
func TimeValue(t time.Time) Value {
	return Value{kind: Time, bits: uint64(t.Unix()), nanos: int32(t.Nanosecond())}
}

// Kind returns the type of v.
func (v Value) Kind() Kind { return v.kind }

// IsNumber reports whether v is an Int or a Float.
func (v Value) IsNumber() bool { return v.kind == Int || v.kind == Float }

// Bool reports whether v is the boolean true.
func (v Value) Bool() bool { return v.kind == Bool && v.bits == 1 }

// Int returns the value of an Int.
func (v Value) Int() int64 { return int64(v.bits) }

// Float returns the value of a Float, or the float64 nearest to an Int.
func (v Value) Float() float64 {
	if v.kind == Int {
		return float64(int64(v.bits))
	}
	return math.Float64frombits(v.bits)
}

// Text returns the contents of a String, or the JSON of an Array or an Object.
func (v Value) Text() string { return v.text }

// Time returns the value of a Time, in UTC.
func (v Value) Time() time.Time { return time.Unix(int64(v.bits), int64(v.nanos)).UTC() }

// Len returns the number of items in an Array or of members in an Object, repeated keys included.
func (v Value) Len() int {
	if v.kind < Array {
		return 0
	}
	return int(uint32(v.bits))
}

// String returns v as a filter would spell it.
func (v Value) String() string {
	switch v.kind {
	case Nil:
		return "nil"
	case Bool:
		return strconv.FormatBool(v.Bool())
	case Int:
		return strconv.FormatInt(v.Int(), 10)
	case Float:
		return strconv.FormatFloat(v.Float(), 'g', -1, 64)
	case String:
		return strconv.Quote(v.text)
	case Time:
		return `date("` + v.Time().Format(time.RFC3339Nano) + `")`
	default:
		return v.text
	}
}

// Compare orders two numbers, two strings or two times exactly, as -1, 0 or +1.
// No other pair has an order, nor has NaN, and then ok is false.
func Compare(a, b Value) (order int, ok bool) {
	switch {
	case a.kind == Int && b.kind == Int:
		return cmp.Compare(a.Int(), b.Int()), true
	case a.IsNumber() && b.IsNumber():
		x, y := a.Float(), b.Float()
		switch {
		case x < y:
			return -1, true
		case x > y:
			return +1, true
		case x != y:
			return 0, false
		}
		// An Int ties with a Float only by rounding up to 2^63, so the Float is the greater.
		return cmp.Compare(a.kind, b.kind), true
	case a.kind == String && b.kind == String:
		return strings.Compare(a.text, b.text), true
	case a.kind == Time && b.kind == Time:
		return cmp.Or(cmp.Compare(a.Int(), b.Int()), cmp.Compare(a.nanos, b.nanos)), true
	}
	return 0, false
}
