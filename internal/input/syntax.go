package input

import "bytes"

var (
	newline       = []byte("\n")
	byteOrderMark = []byte("\ufeff")
)

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\r' || c == '\t' }

// place is where the Scanner stands between events.
type place uint8

const (
	atStart place = iota
	afterObject
	afterArray
	arrayOpened // this and the rest are inside an array
	afterElement
	afterComma
)

// seekObject moves past white space and an array's punctuation to the next opening brace.
// Files may have been joined end to end, so a byte order mark or a second array may come too.
func (s *Scanner) seekObject() bool {
	for len(s.in.unread) > 0 || s.in.fill() {
		switch c, at := s.in.unread[0], s.place; {
		case c == '\n':
			s.line++
		case c == '{' && at <= afterObject:
			s.place = afterObject
			return true
		case c == '{' && (at == arrayOpened || at == afterComma):
			s.place = afterElement
			return true
		case isSpace(c):
		case c == ',' && at == afterElement:
			s.place = afterComma
		case c == '[' && (at == atStart || at == afterArray):
			s.place = arrayOpened
		case c == ']' && (at == arrayOpened || at == afterElement):
			s.place = afterArray
		case at < arrayOpened && s.in.hasPrefix(byteOrderMark):
			s.in.unread = s.in.unread[len(byteOrderMark):]
			continue
		default:
			return s.failUnexpected()
		}
		s.in.unread = s.in.unread[1:]
	}
	if s.place >= arrayOpened {
		return s.failAtEnd(max(s.ended, 1), causeOpenArray)
	}
	s.err = s.in.failure()
	return false
}

// objectEnd searches a growing text for the brace that closes its first, looking at each byte once.
type objectEnd struct {
	next     int
	depth    int
	inString bool
}

func (o *objectEnd) search(text []byte) (end int, found bool) {
	i, inString := o.next, o.inString
	for ; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			inString = !inString
		case inString:
			if c == '\\' {
				i++
			}
		case c == '{':
			o.depth++
		case c == '}':
			if o.depth--; o.depth == 0 {
				return i + 1, true
			}
		}
	}
	o.next, o.inString = i, inString
	return 0, false
}

// AppendLine appends body, which must be valid JSON, as one line with no line break at its end.
// It drops line breaks and the white space around them, and changes nothing else.
func AppendLine(dst, body []byte) []byte {
	if bytes.IndexByte(body, '\n') < 0 && bytes.IndexByte(body, '\r') < 0 {
		return append(dst, body...)
	}
	// A JSON string cannot hold a line break, so this white space is never inside one.
	for line := range bytes.FieldsFuncSeq(body, func(c rune) bool { return c == '\n' || c == '\r' }) {
		dst = append(dst, bytes.Trim(line, " \t")...)
	}
	return dst
}
