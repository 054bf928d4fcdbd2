package event

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"
)

// scan checks the body s and notes its values.
//
// It is a state machine whose states are the labels, so deep nesting needs no stack of calls. Each
// value is pushed on r.top. When a container closes, its members move from there to r.nested,
// so that in the end only the body's own members are left.
func (r *Reader) scan(s string) error {
	if uint64(len(s)) >= math.MaxUint32 {
		return &BodyError{0, ErrJSON, "the body is over 4 GiB"}
	}
	var (
		t        = r.pad(s)
		n        *node // the value being read
		inObject = true
		escaped  bool
		err      error
	)
	r.body, r.parent, r.depth, r.keys = s, -1, 1, 0
	i := t.skipSpace(0)
	if t.at(i) != '{' {
		return unexpected(r.body, i, "an object, which starts with {")
	}

opened:
	i = t.skipSpace(i + 1)
	if t.at(i) == closer(inObject) {
		goto closed
	}

member:
	if len(r.top) == cap(r.top) {
		r.top = slices.Grow(r.top, 1)
	}
	r.top = r.top[:len(r.top)+1]
	n = &r.top[len(r.top)-1]
	*n = node{}
	if inObject {
		known := &r.known[r.keys%uint(len(r.known))]
		if r.keys++; known.isAt(t, i) {
			n.keyStart, n.keyEnd = uint32(i)+known.start, uint32(i)+known.end
			i += known.length
			goto value
		}
		begin := i
		if i = t.skipSpace(i); t.at(i) != '"' {
			return unexpected(r.body, i, "a key in double quotes")
		}
		n.keyStart = uint32(i + 1)
		i = t.skipPlain(i + 1)
		n.keyEnd = uint32(i)
		if t.at(i) != '"' {
			if i, err = r.finishKey(t, i, n); err != nil {
				return err
			}
		}
		if i = t.skipSpace(i + 1); t.at(i) != ':' {
			return unexpected(r.body, i, "a colon")
		}
		if i = t.skipSpace(i + 1); !n.keyDecoded {
			known.learn(t, begin, i, n)
		}
	}

value:
	switch c := t.at(i); {
	case c == '"':
		n.kind, n.start = String, uint32(i+1)
		if i = t.skipPlain(i + 1); t.at(i) != '"' {
			if i, escaped, err = finishString(r.body, t, i); err != nil {
				return err
			}
			if escaped {
				n.state = rawString
			}
		}
		n.end = uint32(i)
		i++
	case startsNumber[c] != 0:
		n.state, n.start = rawNumber, uint32(i)
		first := i + int(startsNumber[c]-1)
		if i = t.skipDigits(i + 1); i == first {
			return unexpected(r.body, i, "a digit")
		}
		// Looking at two bytes at once keeps the branch predictable, whether or not a number is 0.x.
		if uint16(t.word(first))&0xf0ff == '0'<<8|'0' && i > first+1 {
			return unexpected(r.body, first+1, "no digit after a leading 0")
		}
		if t.at(i) == '.' {
			first = i + 1
			if i = t.skipDigits(first); i == first {
				return unexpected(r.body, i, "a digit")
			}
		}
		if t.at(i)|0x20 == 'e' {
			if first = i + 1; t.at(first) == '+' || t.at(first) == '-' {
				first++
			}
			if i = t.skipDigits(first); i == first {
				return unexpected(r.body, i, "a digit")
			}
		}
		n.end = uint32(i)
	case c == '{' || c == '[':
		r.depth++
		if limit := cmp.Or(r.MaxDepth, DefaultMaxDepth); r.depth > limit {
			return &BodyError{i, ErrDepth, fmt.Sprintf("the limit is %d levels", limit)}
		}
		n.kind, n.start, n.bits = Array, uint32(i), uint64(r.parent)
		if inObject = c == '{'; inObject {
			n.kind = Object
		}
		r.parent = len(r.top) - 1
		goto opened
	case t.has(i, "true"):
		n.kind, n.bits = Bool, 1
		i += len("true")
	case t.has(i, "false"):
		n.kind = Bool
		i += len("false")
	case t.has(i, "null"):
		i += len("null")
	case isSpace(c):
		i = t.skipSpace(i)
		goto value
	default:
		return unexpected(r.body, i, "a value")
	}

afterValue:
	switch c := t.at(i); {
	case c == ',':
		i++
		goto member
	case isSpace(c):
		i = t.skipSpace(i)
		goto afterValue
	case c != closer(inObject):
		return unexpected(r.body, i, "a comma or "+string(rune(closer(inObject))))
	}

closed:
	if i++; r.parent >= 0 {
		inObject = r.closeContainer(i)
		goto afterValue
	}
	if i = t.skipSpace(i); i < len(r.body) {
		return unexpected(r.body, i, "nothing after the object")
	}
	return nil
}

// closeContainer ends the innermost open one, and reports whether the one around it is an object.
func (r *Reader) closeContainer(end int) (inObject bool) {
	container, members := &r.top[r.parent], r.top[r.parent+1:]
	r.top, r.parent, r.depth = r.top[:r.parent+1], int(container.bits), r.depth-1
	container.end, container.bits = uint32(end), span(len(r.nested), len(members))
	r.nested = append(r.nested, members...)
	return r.parent < 0 || r.top[r.parent].kind == Object
}

// startsNumber is 1 for a digit and 2 for a minus. Signs are too random to be worth a branch.
var startsNumber = [256]byte{'-': 2, '0': 1, '1': 1, '2': 1, '3': 1, '4': 1, '5': 1, '6': 1, '7': 1, '8': 1, '9': 1}

// finishKey is finishString for the key of n, which it decodes at once if it has escapes.
func (r *Reader) finishKey(t text, i int, n *node) (end int, err error) {
	end, n.keyDecoded, err = finishString(r.body, t, i)
	n.keyEnd = uint32(end)
	if n.keyDecoded {
		start := len(r.decoded)
		r.decoded = appendUnescaped(r.decoded, r.body[n.keyStart:end])
		n.keyStart, n.keyEnd = uint32(start), uint32(len(r.decoded))
	}
	return end, err
}

func closer(inObject bool) byte {
	if inObject {
		return '}'
	}
	return ']'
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
