package order

// A key can be read as a row of 64-bit digits: its head, then its tail seven bytes at a time. The
// eighth byte of such a digit counts the bytes that were left, up to 8. Keys sort as their digits
// do, so an index needs to compare only integers.

import (
	"encoding/binary"
	"math"
)

const (
	digitBytes = 7
	maxPlaces  = 38 // strings that agree on their first 259 bytes are not told apart
)

// Interval is the digits from Lo to Hi, both included.
type Interval struct{ Lo, Hi uint64 }

// AnyDigit is the interval that rules nothing out.
var AnyDigit = Interval{0, math.MaxUint64}

// Digit returns the key's digit in the given place.
func (k Key) Digit(place int) uint64 {
	if place == 0 {
		return k.Head
	}
	return tailDigit(k.Tail, place)
}

func tailDigit(tail string, place int) (digit uint64) {
	rest := tail[min(digitBytes*(place-1), len(tail)):]
	switch n := len(rest); {
	case n > digitBytes:
		return binary.BigEndian.Uint64([]byte(rest[:8]))&^0xff | 8
	case n >= 4:
		first, last := binary.BigEndian.Uint32([]byte(rest[:4])), binary.BigEndian.Uint32([]byte(rest[n-4:][:4]))
		digit = uint64(first)<<32 | uint64(last)<<(64-8*n)
	default:
		for i := range n {
			digit |= uint64(rest[i]) << (56 - 8*i)
		}
	}
	return digit | uint64(len(rest))
}

// Places returns how many of the key's digits are worth looking at.
func (k Key) Places() int { return min(k.finalPlace()+1, maxPlaces) }

func (k Key) finalPlace() int { return (len(k.Tail) + digitBytes - 1) / digitBytes }

// Digits returns an interval that holds, in the given place, the digit of every key in the span.
// It says something only as far as the span's two ends agree on the digits before.
func (s Span) Digits(place int) Interval {
	if s.split(place) < place {
		return AnyDigit
	}
	return Interval{s.Lo.Digit(place), s.lastDigit(place)}
}

// Places returns in how many places Digits may say something.
func (s Span) Places() int { return s.split(max(s.Lo.Places(), s.Hi.Places())-1) + 1 }

// split returns the first place in which keys of the span differ, or limit if that is less.
func (s Span) split(limit int) int {
	place := 0
	for place < limit && s.Lo.Digit(place) == s.lastDigit(place) {
		place++
	}
	return place
}

// lastDigit returns a digit of the greatest key before Hi: it subtracts one, with borrowing.
func (s Span) lastDigit(place int) uint64 {
	digit, final := s.Hi.Digit(place), s.Hi.finalPlace()
	switch {
	case place < final:
		return digit
	case place > final:
		return math.MaxUint64
	case place == 0 || s.Hi.Tail[len(s.Hi.Tail)-1] == 0:
		return digit - 1
	}
	return (digit>>8-1)<<8 | 8
}

// Pieces cuts the span where that lets later digits count. The strings after "2027-01-02T10" say
// nothing about their second seven bytes, but those of them that start with "2027-01" do.
func (s Span) Pieces() []Span {
	var pieces []Span
	from := s.Lo
	cut := func(at Key) {
		if from.Less(at) && at.Less(s.Hi) {
			pieces, from = append(pieces, Span{from, at}), at
		}
	}
	split := s.split(maxPlaces)
	for place := s.Lo.Places() - 2; place >= split; place-- {
		cut(Prefix(Key{s.Lo.Head, s.Lo.Tail[:digitBytes*place]}).Hi)
	}
	for place := split; place <= s.Hi.Places()-2 && !s.IsPoint(); place++ {
		if at := (Key{s.Hi.Head, s.Hi.Tail[:digitBytes*place]}); place == 0 {
			cut(at)
		} else {
			cut(at.Next())
		}
	}
	return append(pieces, Span{from, s.Hi})
}
