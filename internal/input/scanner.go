// Package input reads the events that users bring in files, pipes and request bodies: JSON Lines,
// pretty-printed objects one after another, or an array of objects.
//
// It only finds where each event begins and ends. What is valid JSON is for event.Reader to say.
package input

import (
	"bytes"
	"io"

	"github.com/siftbus/siftbus/event"
)

// DefaultMaxEventBytes is the limit on an event's size unless Options sets another.
const DefaultMaxEventBytes = 1 << 20

// Options are a Scanner's settings. The zero value reads JSON events of up to 1 MiB.
type Options struct {
	// Raw makes each line an event, blank ones too, as its bytes without the final LF or CRLF.
	Raw bool

	// MaxEventBytes limits one event, and with it the Scanner's memory.
	MaxEventBytes int

	// Reader reads each event. Set it to share one among Scanners that run in turn.
	Reader *event.Reader

	// BeforeRead is called before each read of the input, which may block: the time to flush.
	// The bodies scanned so far stay valid until it returns. An error stops the Scanner.
	BeforeRead func() error
}

// Scanner yields each event as soon as its last byte has arrived, and stops at the first bad one.
type Scanner struct {
	name    string
	options Options
	in      window
	place   place
	event   event.Event
	err     error

	line     int  // of the next unread byte
	began    int  // the line on which the latest event began
	ended    int  // and that on which it ended, or 0 before the first
	oneALine bool // the latest event had a line to itself, so the next one probably has too
}

// NewScanner returns a Scanner of r, which errors call name.
func NewScanner(r io.Reader, name string, options Options) *Scanner {
	if options.MaxEventBytes <= 0 {
		options.MaxEventBytes = DefaultMaxEventBytes
	}
	if options.Reader == nil {
		options.Reader = new(event.Reader)
	}
	if !options.Raw {
		r = newTextReader(r)
	}
	return &Scanner{
		name:     name,
		options:  options,
		in:       window{source: r, beforeRead: options.BeforeRead},
		event:    event.Event{Raw: options.Raw},
		line:     1,
		oneALine: true,
	}
}

// Scan moves to the next event. It returns false at the end of the input or at an error.
func (s *Scanner) Scan() bool {
	switch {
	case s.err != nil:
		return false
	case s.options.Raw:
		return s.scanRaw()
	}
	return s.seekObject() && (s.scanLine() || s.scanObject())
}

// Body returns the event's text. It is valid until the next Scan; see also Options.BeforeRead.
func (s *Scanner) Body() []byte { return s.event.Body }

// Line returns the line on which the event began, counting from 1.
func (s *Scanner) Line() int { return s.began }

// Reader returns the reader, which has already read the event.
func (s *Scanner) Reader() *event.Reader { return s.options.Reader }

// Err returns why Scan stopped early: an *Error for a bad event, or else the error of the input
// or of BeforeRead, as it was returned.
func (s *Scanner) Err() error { return s.err }

// scanLine takes the rest of the line as the event, if the reader agrees. This spares JSON Lines
// a search for the closing brace.
func (s *Scanner) scanLine() bool {
	if !s.oneALine || s.line == s.ended {
		return false
	}
	text := s.in.unread
	end := bytes.IndexByte(text, '\n')
	for end > 0 && (isSpace(text[end-1]) || text[end-1] == ',') {
		end--
	}
	if end <= 0 || end > s.options.MaxEventBytes || text[end-1] != '}' || s.read(text[:end]) != nil {
		return false
	}
	s.accept(end, 0)
	return true
}

// scanObject reads until the braces balance.
func (s *Scanner) scanObject() bool {
	var object objectEnd
	limit := s.options.MaxEventBytes
	for checked := 0; ; {
		text := s.in.unread[:min(len(s.in.unread), limit)]
		if end, found := object.search(text); found {
			if err := s.read(text[:end]); err != nil {
				return s.failInvalid(err)
			}
			breaks := bytes.Count(text[:end], newline)
			s.oneALine = breaks == 0 && s.line != s.ended
			s.accept(end, breaks)
			return true
		}

		// The braces of a broken line may never balance, so check what is here before waiting.
		full := len(text) == limit
		if full || worthChecking(len(text), checked) {
			checked = len(text)
			if !s.checkBeginning(text) {
				return false
			}
		}
		if len(s.in.unread) > limit {
			return s.failTooLarge()
		}
		if !s.in.fill() {
			return s.checkBeginning(s.in.unread) && s.failAtEnd(s.line, causeCutShort)
		}
	}
}

// worthChecking spaces out the checks of a large event that trickles in, to keep their cost linear.
func worthChecking(size, checked int) bool {
	return size <= 4<<10 || size-checked > checked/8
}

// checkBeginning fails unless the whole lines of text could begin an event.
func (s *Scanner) checkBeginning(text []byte) bool {
	lines := text[:bytes.LastIndexByte(text, '\n')+1]
	if len(lines) == 0 {
		return true
	}
	if err := s.read(lines); err != nil && faultOffset(err) < len(lines) {
		return s.failInvalid(err)
	}
	return true
}

func (s *Scanner) scanRaw() bool {
	var text []byte
	for searched := 0; ; searched = len(text) {
		text = s.in.unread
		if i := bytes.IndexByte(text[searched:], '\n'); i >= 0 {
			return s.acceptRaw(bytes.TrimSuffix(text[:searched+i], []byte("\r")), searched+i+1)
		}
		if len(text)-len("\r") > s.options.MaxEventBytes {
			return s.failTooLarge()
		}
		if !s.in.fill() {
			s.err = s.in.failure()
			return s.err == nil && len(text) > 0 && s.acceptRaw(s.in.unread, len(text))
		}
	}
}

func (s *Scanner) acceptRaw(body []byte, size int) bool {
	if len(body) > s.options.MaxEventBytes {
		return s.failTooLarge()
	}
	if err := s.read(body); err != nil {
		return s.fail(s.line, err)
	}
	s.accept(size, 1)
	return true
}

func (s *Scanner) read(body []byte) error {
	// Without spare capacity, a caller's append cannot overwrite the next event.
	s.event.Body = body[:len(body):len(body)]
	return s.options.Reader.Read(&s.event)
}

// accept moves past an event of size bytes that holds so many line breaks.
func (s *Scanner) accept(size, breaks int) {
	s.in.unread = s.in.unread[size:]
	s.began = s.line
	s.line += breaks
	s.ended = s.line
}
