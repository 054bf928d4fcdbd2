package input

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/siftbus/siftbus/event"
)

var errWouldBlock = errors.New("the pipe has no more yet")

// openPipe yields text, and then fails where a pipe would wait.
func openPipe(text string) io.Reader {
	return io.MultiReader(strings.NewReader(text), iotest.ErrReader(errWouldBlock))
}

func TestErrorsNameTheLineAndCauseWithoutWaiting(t *testing.T) {
	for _, c := range []struct {
		text         string
		before, line int
		cause        string
	}{
		{"city,pm25\nBeijing,3\n", 0, 1, "looks like CSV"},
		{"\"city\";\"pm25\"\r\n", 0, 1, "looks like CSV"},
		{"\x1f\x8b\x08\x00", 0, 1, "gzip"},
		{"{\x00}\x00", 0, 1, "UTF-16 without a byte order mark"},
		{"\x00{\x00}", 0, 1, "UTF-16 without a byte order mark"},
		{"[\x00{\x00", 0, 1, "UTF-16 without a byte order mark"},
		{"{}\n\xff\xfe{\x00}\x00", 1, 2, "UTF-16 in the middle"},
		{"'{\"a\":1}'\n", 0, 1, "single quotes"},
		{"{}\n\n42\n", 1, 3, `must be an object, which starts with {, but this is "42"`},
		{"{}\n[{}]\n", 1, 2, "but this is an array"},
		{"[{},\nnull]", 1, 2, "must be an object"},
		{"[\n{}\n{}\n]", 1, 3, "comma is missing"},
		{"[\n{},\n]", 1, 2, "trailing comma"},
		{"[{}}", 1, 1, "expected a comma or ]"},
		{"[{}]\n{}", 1, 2, "nothing after the array"},
		{"{},\n{}", 1, 1, "a comma follows the event"},
		{"{}\n{\"a\":\"caf\xe9\"}\n", 1, 2, "invalid UTF-8"},
		{"\ufeff{\"a\":\"caf\xe9\"}\n", 0, 1, "invalid UTF-8"},
		{"{}\n{\"a\":NaN}\n", 1, 2, "expected a value"},
		{"{}\n{\"a\":tru\n", 1, 2, "expected a value"},
		{"{}\n{\"a\":\"open\n", 1, 2, "invalid JSON at byte 10"},
		{"{}\n{\"a\":\"" + strings.Repeat("x", 100_000) + "\n", 1, 2, "invalid JSON at byte 100006"},
		{"{}\n{\"a\":1\n{\"a\":2}\n", 1, 2, "cut short"},
		{"{}\n{\"a\":1,\r\n\r\n{\"a\":2}\n", 1, 2, "cut short"},
		{"{}\n{\"a\":\n{\"a\":2}\n{\"a\":3}\n", 1, 2, "cut short"},
		{"{}\n{\n  \"a\": 1\n  \"b\": 2\n", 1, 4, "in the event that begins on line 2"},
		{"{\"a\":" + strings.Repeat("[", 200) + "\n", 0, 1, "the limit is 200 levels"},
	} {
		events, err := scanAll(openPipe(c.text), Options{})
		message := fmt.Sprint(err)
		if len(events) != c.before || !strings.HasPrefix(message, fmt.Sprintf("in:%d: ", c.line)) || !strings.Contains(message, c.cause) {
			t.Errorf("%.40q: got %d events and %v; want %d, line %d and %q", c.text, len(events), err, c.before, c.line, c.cause)
		}
	}
}

func TestInputThatEndsTooSoon(t *testing.T) {
	for _, text := range []string{"{}\n{\"a\":\"b", "{}\n{\n\"a\":1\n", "[\n{},\n", "[\n{}"} {
		_, err := scanAll(strings.NewReader(text), Options{})
		if message := fmt.Sprint(err); !errors.Is(err, event.ErrJSON) || !strings.HasPrefix(message, "in:2: ") || !strings.Contains(message, "cut short") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestFailureToReadOrFlushIsTheCause(t *testing.T) {
	for _, text := range []string{"{}\n", "{}\n{\"a\":", "[{},\n"} {
		for _, raw := range []bool{false, true} {
			if events, err := scanAll(openPipe(text), Options{Raw: raw}); len(events) != 1 || !errors.Is(err, errWouldBlock) {
				t.Errorf("%q, raw %v: got %v, %v", text, raw, events, err)
			}
		}
	}
	flush := func() error { return io.ErrClosedPipe }
	if events, err := scanAll(strings.NewReader("{}\n"), Options{BeforeRead: flush}); len(events) != 0 || !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v, %v", events, err)
	}
}

func TestSizeLimit(t *testing.T) {
	sized := func(size int) string { return `{"a":"` + strings.Repeat("x", size-8) + `"}` }
	for _, options := range []Options{{MaxEventBytes: 50}, {MaxEventBytes: 50, Raw: true}, {}, {Raw: true}} {
		limit := options.MaxEventBytes
		if limit == 0 {
			limit = DefaultMaxEventBytes
		}
		text := sized(limit) + "\r\n" + sized(limit+1) + "\n"
		for _, source := range []io.Reader{
			strings.NewReader(text), chunked(text, limit/50),
			io.MultiReader(strings.NewReader(text[:limit+10]), &endless{text: "x"}),
		} {
			events, err := scanAll(source, options)
			want := fmt.Sprintf("in:2: the event is too large: the limit is %d bytes", limit)
			if len(events) != 1 || !errors.Is(err, ErrTooLarge) || err.Error() != want {
				t.Errorf("%+v: got %d events, %v", options, len(events), err)
			}
		}
	}
}
