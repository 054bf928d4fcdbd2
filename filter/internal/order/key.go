// Package order puts all the values that a field can have in one line:
//
//	nil < false < true < numbers < strings < everything else
//
// An equality, a list, a range, a prefix and the negation of any of them are then the same thing,
// a few spans of that line, and one algebra of sets serves the index, covering and overlap.
package order

import (
	"cmp"
	"encoding/binary"
	"math"
	"strings"

	"github.com/siftbus/siftbus/event"
)

// Key is a value's exact place in the line. Keys sort by Head, then by Tail.
//
// A number's head is the greatest float64 not above it, and only an integer that no float64 holds
// has a tail, the remainder. All strings share one head, and are their own tails.
type Key struct {
	Head uint64
	Tail string
}

const (
	signBit      = 1 << 63
	lowestNumber = 0x000f_ffff_ffff_ffff // minus infinity
	stringHead   = 0xfff0_0000_0000_0001 // just after plus infinity
)

// The keys that are neither numbers nor strings. Other stands for all arrays, objects and times.
var (
	Nil   = Key{Head: lowestNumber - 3}
	False = Key{Head: lowestNumber - 2}
	True  = Key{Head: lowestNumber - 1}
	Other = Key{Head: stringHead + 1}
	end   = Key{Head: stringHead + 2}
)

// remainders holds every tail of a number, two bytes each, so that Of need not allocate.
var remainders = func() string {
	var all []byte
	for r := range uint16(1024) {
		all = binary.BigEndian.AppendUint16(all, r)
	}
	return string(all)
}()

// Of returns the key of v, which shares its memory.
func Of(v event.Value) Key {
	switch v.Kind() {
	case event.Float:
		return Key{Head: headOf(v.Float())}
	case event.Int:
		return ofInt(v.Int())
	case event.String:
		return String(v.Text())
	case event.Nil:
		return Nil
	case event.Bool:
		if v.Bool() {
			return True
		}
		return False
	}
	return Other
}

// String returns the key of s.
func String(s string) Key { return Key{stringHead, s} }

func ofInt(n int64) Key {
	f := float64(n)
	if f == 0x1p63 || int64(f) > n {
		f = math.Nextafter(f, math.Inf(-1))
	}
	if r := n - int64(f); r > 0 {
		return Key{headOf(f), remainders[2*r:][:2]}
	}
	return Key{Head: headOf(f)}
}

// headOf rearranges the bits of f so that they sort as the numbers do.
func headOf(f float64) uint64 {
	bits := math.Float64bits(f)
	return bits ^ (uint64(int64(bits)>>63) | signBit)
}

// Float returns the number that the head of k stands for. Beyond the numbers it is infinite.
func (k Key) Float() float64 {
	head := min(max(k.Head, lowestNumber), stringHead-1)
	return math.Float64frombits(head ^ (uint64(int64(^head)>>63) | signBit))
}

// Value undoes Of, for any key but Other.
func (k Key) Value() event.Value {
	switch {
	case k == Nil:
		return event.Value{}
	case k == False, k == True:
		return event.BoolValue(k == True)
	case k.Head == stringHead:
		return event.StringValue(k.Tail)
	case len(k.Tail) >= 2:
		return event.IntValue(int64(k.Float()) + int64(binary.BigEndian.Uint16([]byte(k.Tail))))
	}
	return event.FloatValue(k.Float())
}

// Next returns a key after k with no value between the two.
func (k Key) Next() Key {
	if k.Head == stringHead || Numbers.Has(k) && math.Abs(k.Float()) >= 0x1p53 {
		return Key{k.Head, k.Tail + "\x00"}
	}
	return Key{Head: k.Head + 1}
}

// Less reports whether k comes before other.
func (k Key) Less(other Key) bool {
	return k.Head < other.Head || k.Head == other.Head && k.Tail < other.Tail
}

// Compare orders two keys as -1, 0 or +1.
func (k Key) Compare(other Key) int {
	return cmp.Or(cmp.Compare(k.Head, other.Head), strings.Compare(k.Tail, other.Tail))
}
