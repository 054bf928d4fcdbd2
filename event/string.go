package event

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// The letters that may follow a backslash, and what each stands for.
const (
	escapeLetters  = `"\/bfnrt`
	escapeMeanings = "\"\\/\b\f\n\r\t"
)

// finishString checks a string from s[i], which is inside it, and finds its closing quote.
func finishString(s string, t text, i int) (end int, escaped bool, err error) {
	for {
		switch c := t.at(i); {
		case c == '"':
			return i, escaped, nil
		case c == '\\':
			if _, ok := unicodeEscape(s[i:]); ok {
				i += len(`\u0000`)
			} else if strings.IndexByte(escapeLetters, t.at(i+1)) >= 0 {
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
		default:
			i = t.skipPlain(i)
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
