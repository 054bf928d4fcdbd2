package event

import (
	"encoding/binary"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"
)

// The letters that may follow a backslash, and what each stands for.
const (
	escapeLetters  = `"\/bfnrt`
	escapeMeanings = "\"\\/\b\f\n\r\t"
)

// word returns s[i:i+8] with s[i] as the lowest byte. The caller has checked that all 8 exist.
func word(s string, i int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.StringData(s)), i))[:])
}

// specialBytes sets the high bit of the lowest byte of w that is a quote, a backslash, a control
// character or not ASCII. Bytes above that one may be marked wrongly.
func specialBytes(w uint64) uint64 {
	const each = 0x0101010101010101
	// Flipping bit 1 turns the quote into 0x20, next to the control characters, so one subtraction finds both.
	return (((w ^ each*0x02) - each*0x21) | ((w ^ each*'\\') - each) | w) & (each * 0x80)
}

// finishString checks a string from s[i], which is inside it, and finds its closing quote.
func finishString(s string, i int) (end int, escaped bool, err error) {
	for {
		switch c := at(s, i); {
		case c == '"':
			return i, escaped, nil
		case c == '\\':
			if _, ok := unicodeEscape(s[i:]); ok {
				i += len(`\u0000`)
			} else if strings.IndexByte(escapeLetters, at(s, i+1)) >= 0 {
				i += len(`\n`)
			} else {
				return 0, false, unexpected(s, i+1, `an escape such as \n or \u00e9`)
			}
			escaped = true
		case c >= utf8.RuneSelf:
			_, size := utf8.DecodeRuneInString(s[i:])
			if size == 1 {
				return 0, false, unexpected(s, i, "a character")
			}
			i += size
		case c < ' ':
			return 0, false, unexpected(s, i, "a closing quote")
		case i+8 <= len(s):
			i += bits.TrailingZeros64(specialBytes(word(s, i))) >> 3
		default:
			i++
		}
	}
}

// unicodeEscape reads \uXXXX at the start of s.
func unicodeEscape(s string) (unit rune, ok bool) {
	if len(s) < len(`\u0000`) || s[:2] != `\u` {
		return 0, false
	}
	n, err := strconv.ParseUint(s[2:6], 16, 16)
	return rune(n), err == nil
}

// appendUnescaped decodes the inside of a string that has been checked.
// Half a surrogate pair becomes U+FFFD, as in encoding/json.
func appendUnescaped(out []byte, s string) []byte {
	for {
		i := strings.IndexByte(s, '\\')
		if i < 0 {
			return append(out, s...)
		}
		out, s = append(out, s[:i]...), s[i:]
		c, ok := unicodeEscape(s)
		if !ok {
			out, s = append(out, escapeMeanings[strings.IndexByte(escapeLetters, s[1])]), s[2:]
			continue
		}
		s = s[len(`\u0000`):]
		if utf16.IsSurrogate(c) {
			low, _ := unicodeEscape(s)
			if c = utf16.DecodeRune(c, low); c != utf8.RuneError {
				s = s[len(`\u0000`):]
			}
		}
		out = utf8.AppendRune(out, c)
	}
}
