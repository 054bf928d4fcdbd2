package event

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"strings"
	"unicode/utf8"
)

// scan checks the body s and notes its values.
//
// It is a state machine whose states are the labels, so deep nesting needs no stack of calls. Each
// value is pushed on nodes. When a container closes, its members move from there to r.nested,
// so that in the end only the body's own members are left.
func (r *Reader) scan(s string) error {
	var (
		nodes    = r.top
		n        *node // the value being read
		parent   = -1  // the innermost open container in nodes; its bits hold the one around it
		depth    = 1
		keys     uint
		inObject = true
		escaped  bool
		err      error
	)
	i := skipSpace(s, 0)
	if !is(s, i, '{') {
		return unexpected(s, i, "an object, which starts with {")
	}
	if uint64(len(s)) >= math.MaxUint32 {
		return &BodyError{0, ErrJSON, "the body is over 4 GiB"}
	}

opened:
	i = skipSpace(s, i+1)
	if at(s, i) == closer(inObject) {
		goto closed
	}

member:
	nodes = append(nodes, node{})
	n = &nodes[len(nodes)-1]
	if inObject {
		known := &r.known[keys%uint(len(r.known))]
		if keys++; known.isAt(s, i) {
			n.keyStart, n.keyEnd = uint32(i+1), uint32(i+known.length-2)
			i += known.length
			goto value
		}
		begin := i
		if !is(s, i, '"') {
			if i = skipSpace(s, i); !is(s, i, '"') {
				return unexpected(s, i, "a key in double quotes")
			}
		}
		i++
		n.keyStart = uint32(i)
		for i+8 <= len(s) {
			if found := specialBytes(word(s, i)); found != 0 {
				i += bits.TrailingZeros64(found) >> 3
				break
			}
			i += 8
		}
		n.keyEnd = uint32(i)
		if !is(s, i, '"') {
			if i, err = r.finishKey(s, i, n); err != nil {
				return err
			}
		}
		if i++; !is(s, i, ':') {
			if i = skipSpace(s, i); !is(s, i, ':') {
				return unexpected(s, i, "a colon")
			}
		}
		if i++; !n.keyDecoded && int(n.keyEnd-n.keyStart) == i-begin-len(`"":`) {
			known.learn(s, begin, i-begin)
		}
	}

value:
	n.start = uint32(i)
	switch c := at(s, i); {
	case c == '"':
		i++
		n.kind, n.start = String, uint32(i)
		for i+8 <= len(s) {
			if found := specialBytes(word(s, i)); found != 0 {
				i += bits.TrailingZeros64(found) >> 3
				break
			}
			i += 8
		}
		if !is(s, i, '"') {
			if i, escaped, err = finishString(s, i); err != nil {
				return err
			}
			if escaped {
				n.state = rawString
			}
		}
		n.end = uint32(i)
		i++
	case isDigit(c) || c == '-':
		if c == '-' {
			i++
			if c = at(s, i); !isDigit(c) {
				return unexpected(s, i, "a digit")
			}
		}
		if i++; c != '0' {
			i = skipDigits(s, i)
		}
		if is(s, i, '.') {
			if !isDigit(at(s, i+1)) {
				return unexpected(s, i+1, "a digit")
			}
			i = skipDigits(s, i+2)
		}
		if at(s, i)|0x20 == 'e' {
			if i++; is(s, i, '+') || is(s, i, '-') {
				i++
			}
			if !isDigit(at(s, i)) {
				return unexpected(s, i, "a digit")
			}
			i = skipDigits(s, i)
		}
		n.state, n.end = rawNumber, uint32(i)
	case c == '{' || c == '[':
		depth++
		if limit := cmp.Or(r.MaxDepth, DefaultMaxDepth); depth > limit {
			return &BodyError{i, ErrDepth, fmt.Sprintf("the limit is %d levels", limit)}
		}
		n.kind, n.bits = Array, uint64(parent)
		if inObject = c == '{'; inObject {
			n.kind = Object
		}
		parent = len(nodes) - 1
		goto opened
	case isSpace(c):
		i = skipSpace(s, i)
		goto value
	case strings.HasPrefix(s[i:], "true"):
		n.kind, n.bits = Bool, 1
		i += len("true")
	case strings.HasPrefix(s[i:], "false"):
		n.kind = Bool
		i += len("false")
	case strings.HasPrefix(s[i:], "null"):
		i += len("null")
	default:
		return unexpected(s, i, "a value")
	}

afterValue:
	switch c := at(s, i); {
	case c == ',':
		i++
		goto member
	case isSpace(c):
		i = skipSpace(s, i)
		goto afterValue
	case c != closer(inObject):
		return unexpected(s, i, "a comma or "+string(rune(closer(inObject))))
	}

closed:
	i++
	if parent >= 0 {
		container, members := &nodes[parent], nodes[parent+1:]
		nodes, parent = nodes[:parent+1], int(container.bits)
		container.end, container.bits = uint32(i), span(len(r.nested), len(members))
		r.nested = append(r.nested, members...)
		inObject = parent < 0 || nodes[parent].kind == Object
		depth--
		goto afterValue
	}
	if i = skipSpace(s, i); i < len(s) {
		return unexpected(s, i, "nothing after the object")
	}
	r.top, r.body = nodes, s
	return nil
}

// finishKey is finishString for the key of n, which it decodes at once if it has escapes.
func (r *Reader) finishKey(s string, i int, n *node) (end int, err error) {
	end, n.keyDecoded, err = finishString(s, i)
	n.keyEnd = uint32(end)
	if n.keyDecoded {
		start := len(r.decoded)
		r.decoded = appendUnescaped(r.decoded, s[n.keyStart:end])
		n.keyStart, n.keyEnd = uint32(start), uint32(len(r.decoded))
	}
	return end, err
}

// at returns s[i], or past the end a byte that is valid nowhere in JSON.
func at(s string, i int) byte {
	if uint(i) < uint(len(s)) {
		return s[i]
	}
	return 0
}

// is reports whether s[i] exists and is c.
func is(s string, i int, c byte) bool { return uint(i) < uint(len(s)) && s[i] == c }

func closer(inObject bool) byte {
	if inObject {
		return '}'
	}
	return ']'
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t') }

func skipDigits(s string, i int) int {
	for uint(i) < uint(len(s)) && isDigit(s[i]) {
		i++
	}
	return i
}

func skipSpace(s string, i int) int {
	for uint(i) < uint(len(s)) && isSpace(s[i]) {
		i++
	}
	return i
}

// unexpected describes what is at s[i] in place of what was wanted.
func unexpected(s string, i int, wanted string) error {
	if i >= len(s) {
		return &BodyError{len(s), ErrJSON, "expected " + wanted + ", but the body ends"}
	}
	found, size := utf8.DecodeRuneInString(s[i:])
	if found == utf8.RuneError && size == 1 {
		return &BodyError{i, ErrUTF8, fmt.Sprintf("0x%02x does not start a character", s[i])}
	}
	return &BodyError{i, ErrJSON, fmt.Sprintf("expected %s, found %q", wanted, found)}
}
