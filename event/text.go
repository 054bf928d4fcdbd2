package event

import (
	"encoding/binary"
	"math/bits"
	"unsafe"
)

// text is a copy of a body with zeros after it. A zero is valid nowhere in JSON, so a scan stops
// there by itself, and can read eight bytes at a time with no check of the length.
type text struct{ start unsafe.Pointer }

// padding is the most that is read from one place.
const padding = 16

func (r *Reader) pad(body string) text {
	r.padded = append(append(r.padded[:0], body...), make([]byte, padding)...)
	return text{unsafe.Pointer(unsafe.SliceData(r.padded))}
}

func (t text) at(i int) byte { return *(*byte)(unsafe.Add(t.start, i)) }

// word returns eight bytes, with the one at i lowest.
func (t text) word(i int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(t.start, i))[:])
}

func (t text) has(i int, literal string) bool {
	return unsafe.String((*byte)(unsafe.Add(t.start, i)), len(literal)) == literal
}

// each repeats a byte through a word. In the sums below, a byte's high bit is set if it is of a
// kind. That is right up to the lowest such byte, which is the only one that matters.
const each = 0x0101010101010101

// skipPlain finds the next quote, backslash, control character or byte that is not ASCII.
func (t text) skipPlain(i int) int {
	for ; ; i += 8 {
		// Flipping bit 1 turns the quote into 0x20, next to the control characters, so one subtraction finds both.
		w := t.word(i)
		if found := ((w ^ each*0x02 - each*0x21) | (w ^ each*'\\' - each) | w) & (each * 0x80); found != 0 {
			return i + bits.TrailingZeros64(found)>>3
		}
	}
}

func (t text) skipDigits(i int) int {
	for ; ; i += 8 {
		w := t.word(i)
		if found := ((w - each*'0') | (w + each*(0x7f-'9'))) & (each * 0x80); found != 0 {
			return i + bits.TrailingZeros64(found)>>3
		}
	}
}

func (t text) skipSpace(i int) int {
	for isSpace(t.at(i)) {
		i++
	}
	return i
}

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t') }
