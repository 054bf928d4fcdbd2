package input

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/siftbus/siftbus/event"
)

// ErrTooLarge is wrapped by the error for an event over Options.MaxEventBytes.
var ErrTooLarge = errors.New("the event is too large")

// Error says where the input is bad, and why.
type Error struct {
	Name  string
	Line  int
	Cause error // wraps ErrTooLarge, or one of event.ErrJSON, event.ErrUTF8 and event.ErrDepth
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %v", e.Name, e.Line, e.Cause) }

func (e *Error) Unwrap() error { return e.Cause }

const (
	causeCutShort  = "the event is cut short: the input ends before its closing }"
	causeOpenArray = "the array is cut short: the input ends before its closing ]"
	causeUTF16     = "this looks like UTF-16 without a byte order mark, or UTF-32: convert it to UTF-8"
)

func invalid(cause string) error { return fmt.Errorf("%w: %s", event.ErrJSON, cause) }

// fail stops the Scanner. Like the others of its name, it returns false for Scan to pass on.
func (s *Scanner) fail(line int, cause error) bool {
	s.err = &Error{Name: s.name, Line: line, Cause: cause}
	return false
}

// failAtEnd is for input that ends too soon. If reading it failed, that is the real cause.
func (s *Scanner) failAtEnd(line int, cause string) bool {
	if s.err = s.in.failure(); s.err != nil {
		return false
	}
	return s.fail(line, invalid(cause))
}

func (s *Scanner) failTooLarge() bool {
	return s.fail(s.line, fmt.Errorf("%w: the limit is %d bytes", ErrTooLarge, s.options.MaxEventBytes))
}

// failInvalid places the reader's error on a line of the body that it refused.
func (s *Scanner) failInvalid(err error) bool {
	body := s.event.Body
	if s.ended == 0 && body[1] == 0 {
		return s.fail(s.line, invalid(causeUTF16))
	}
	offset := min(faultOffset(err), len(body)-1)
	breaks := bytes.Count(body[:offset], newline)
	if breaks == 0 {
		return s.fail(s.line, err)
	}
	// Of an event that is spread over lines on purpose, the second line begins with a key.
	_, rest, _ := bytes.Cut(body, newline)
	if bytes.HasPrefix(bytes.TrimSpace(rest), []byte("{")) && body[offset] == '{' {
		return s.fail(s.line, invalid(fmt.Sprintf(
			"the event is cut short: it is still open at the { on line %d", s.line+breaks)))
	}
	return s.fail(s.line+breaks, fmt.Errorf("%w (in the event that begins on line %d)", err, s.line))
}

// faultOffset returns the byte that an error of event.Reader names, or 0 if it names none.
func faultOffset(err error) int {
	if fault, ok := errors.AsType[*event.BodyError](err); ok {
		return fault.Offset
	}
	return 0
}

// failUnexpected explains a byte that has no place between events.
func (s *Scanner) failUnexpected() bool {
	line, cause := s.line, ""
	switch c := s.in.unread[0]; {
	case s.ended == 0 && c == 0:
		cause = causeUTF16
	case c == '{' && s.place == afterElement:
		cause = "a comma is missing before this event of the array"
	case c == ']' && s.place == afterComma:
		line, cause = s.ended, "a trailing comma follows the last event of the array"
	case c == ',' && s.place == afterObject:
		cause = "a comma follows the event: leave it out, or put all the events in [ ]"
	case s.place == afterElement:
		cause = "expected a comma or ] after the event, found " + s.describeNext()
	case s.place == afterArray:
		cause = "expected nothing after the array, found " + s.describeNext()
	default:
		cause = "an event must be an object, which starts with {, but this is " + s.describeNext()
	}
	return s.fail(line, invalid(cause))
}

// otherFormats are what people bring by mistake, by their first bytes.
var otherFormats = []struct{ prefix, name string }{
	{"\x1f\x8b", "gzip data: unpack it first, as with gzip -dc"},
	{"\x28\xb5\x2f\xfd", "zstd data: unpack it first, as with zstd -dc"},
	{"PK\x03\x04", "a zip archive or a spreadsheet: unpack it or convert it to JSON first"},
	{"PAR1", "Parquet: convert it to JSON first"},
	{"\xff\xfe", "UTF-16 in the middle of UTF-8: convert it to UTF-8"},
	{"\xfe\xff", "UTF-16 in the middle of UTF-8: convert it to UTF-8"},
	{"'{", "an object in single quotes: leave the quotes out"},
	{"<", "XML or HTML"},
	{"[", "an array"},
}

// describeNext names or quotes what has arrived of the rest of the line. It waits for no more.
func (s *Scanner) describeNext() string {
	for _, format := range otherFormats {
		if bytes.HasPrefix(s.in.unread, []byte(format.prefix)) {
			return format.name
		}
	}
	text, _, _ := bytes.Cut(s.in.unread, newline)
	text = bytes.TrimSuffix(text, []byte("\r"))
	quoted := fmt.Sprintf("%.40q", text)
	if s.place == atStart && bytes.ContainsAny(text, ",;\t") && !bytes.ContainsAny(text, "{\x00") {
		return quoted + ", which looks like CSV: convert it to JSON first"
	}
	return quoted
}
