package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/siftbus/siftbus/event"
)

const reading = `{"id":"sensor-004217","city":"Guangzhou","time":"2015-01-01T00:00:00Z","pm25":38,"temp":11.9,` +
	`"humidity":52,"pressure":1015.1,"wind":"NW","lat":23.1291,"lon":113.2644,"ok":true,"seq":1234567}`

var samples = []string{
	"", " \r\n", "[]", "{}", "{}{} {}\n", reading + "\n" + reading + "\r\n\r\n" + reading,
	"\ufeff{\"a\":\"é\"}\n\ufeff{\"b\":\"😀\"}\n", "[{\"a\":1}]\n\ufeff[ {\"b\":[{}]} , {} ]",
	"{\n  \"a\": {\r\n    \"b\": [1, 2.50]\n  }\n}\n{\"c\":{}\n}", "[\n{\"a\":\"}\\\"{\\\\\"},\n{\"b\":null}\n]\n",
}

type scanned struct {
	line int
	body string
}

// chunks yields text in reads of at most size bytes.
type chunks struct {
	text io.Reader
	size int
}

func (c chunks) Read(p []byte) (int, error) { return c.text.Read(p[:min(len(p), c.size)]) }

func chunked(text string, size int) io.Reader {
	return iotest.DataErrReader(chunks{strings.NewReader(text), size})
}

func scanAll(r io.Reader, options Options) (events []scanned, err error) {
	s := NewScanner(r, "in", options)
	for s.Scan() {
		events = append(events, scanned{s.Line(), string(s.Body())})
	}
	if s.Scan() {
		return nil, errors.New("Scan went on after it had stopped")
	}
	return events, s.Err()
}

// decodeAll is the independent answer: the events of a UTF-8 text, and whether all of it is valid.
func decodeAll(text string) (events []scanned, valid bool) {
	var first byte
	for at, line := 0, 1; ; {
		rest := strings.TrimLeft(text[at:], " \t\r\n\ufeff")
		if rest == "" {
			return events, true
		}
		if first == 0 {
			first = rest[0]
		}
		var value json.RawMessage
		if json.NewDecoder(strings.NewReader(rest)).Decode(&value) != nil || !utf8.Valid(value) || value[0] != first {
			return events, false
		}
		end, bodies := len(text)-len(rest)+len(value), []json.RawMessage{value}
		if first == '[' {
			bodies = nil
			_ = json.Unmarshal(value, &bodies) // it was decoded just above
		}
		for _, body := range bodies {
			if body[0] != '{' {
				return events, false
			}
			start := at + strings.IndexByte(text[at:], '{')
			line += strings.Count(text[at:start], "\n")
			events = append(events, scanned{line, string(body)})
			line += bytes.Count(body, newline)
			at = start + len(body)
		}
		line += strings.Count(text[at:end], "\n")
		at = end
	}
}

func checkAgainstEncodingJSON(t *testing.T, text string, size int) {
	t.Helper()
	options := Options{Reader: &event.Reader{MaxDepth: 10_000}} // the depth of encoding/json
	got, err := scanAll(chunked(text, size), options)
	whole, wholeErr := scanAll(strings.NewReader(text), options)
	var bad, wholeBad *Error
	if !slices.Equal(got, whole) || errors.As(err, &bad) != errors.As(wholeErr, &wholeBad) || bad != nil && bad.Line != wholeBad.Line {
		t.Fatalf("%.200q: reads of %d give %d events and %v, but whole reads %d and %v", text, size, len(got), err, len(whole), wholeErr)
	}
	if strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") {
		return
	}
	want, valid := decodeAll(text)
	if !valid && strings.HasPrefix(strings.TrimLeft(text, " \t\r\n\ufeff"), "[") {
		got = got[:min(len(got), len(want))] // encoding/json gives nothing of a broken array
	}
	if valid != (err == nil) || !slices.Equal(got, want) {
		t.Fatalf("%.200q: got %.200v and %v; want %.200v and valid %v", text, got, err, want, valid)
	}
	for _, e := range got {
		var line, original bytes.Buffer
		one := AppendLine(nil, []byte(e.body))
		err := errors.Join(json.Compact(&line, one), json.Compact(&original, []byte(e.body)))
		if err != nil || line.String() != original.String() || bytes.ContainsAny(one, "\r\n") {
			t.Fatalf("%q on one line is %q: %v", e.body, one, err)
		}
	}
}

func FuzzScanner(f *testing.F) {
	for _, text := range samples {
		f.Add(text, uint8(0))
	}
	f.Fuzz(func(t *testing.T, text string, size uint8) { checkAgainstEncodingJSON(t, text, int(size)+1) })
}

func TestAgreesWithEncodingJSONOnDamagedInput(t *testing.T) {
	const alphabet = "{}[]\",:\\ \r\n1x\x00\xef\xff"
	random := rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		text := []byte(samples[random.IntN(len(samples))] + samples[random.IntN(len(samples))] + " ")
		for range random.IntN(3) {
			i, c := random.IntN(len(text)+1), alphabet[random.IntN(len(alphabet))]
			text = slices.Replace(text, i, min(len(text), i+random.IntN(2)), []byte{c}[:random.IntN(2)]...)
		}
		checkAgainstEncodingJSON(t, string(text), 1+random.IntN(20))
	}
	for _, text := range samples {
		for end := range len(text) + 1 {
			checkAgainstEncodingJSON(t, text[:end], 1)
		}
	}
}

func TestLongInputInEveryForm(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var lines, pretty []string
	for i := range 100 {
		line := fmt.Sprintf(`{"n":{"i":[%d]},"s":"%s"}`, i, strings.Repeat(`é😀\"}`, random.IntN(1<<random.IntN(15))))
		var indented bytes.Buffer
		if err := json.Indent(&indented, []byte(line), "", "\t"); err != nil {
			t.Fatal(err)
		}
		lines, pretty = append(lines, line), append(pretty, indented.String())
	}
	for _, bodies := range [][]string{lines, pretty} {
		for _, text := range []string{strings.Join(bodies, "\r\n"), "[" + strings.Join(bodies, ",\n") + "]"} {
			checkAgainstEncodingJSON(t, text, 1001)
			want, _ := decodeAll(text)
			for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
				encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
				got, err := scanAll(chunks{strings.NewReader(encoded), 70_001}, Options{})
				if err != nil || len(got) != len(bodies) || !slices.Equal(got, want) {
					t.Errorf("in UTF-16: %d events, %v", len(got), err)
				}
			}
		}
	}
}

func TestRealData(t *testing.T) {
	data := os.Getenv("SIFTBUS_TEST_DATA")
	if data == "" {
		t.Skip("SIFTBUS_TEST_DATA is not set")
	}
	for _, name := range []string{"earthquakes.jsonl", "flights.json", "penguins.json", "webhooks.jsonl"} {
		text, err := os.ReadFile(filepath.Join(data, name))
		if err != nil {
			t.Fatal(err)
		}
		checkAgainstEncodingJSON(t, string(text), 4096)
	}
}

func TestRaw(t *testing.T) {
	want := []scanned{{1, "\xff\xfe{"}, {2, ""}, {3, " a\rb"}, {4, "last"}}
	for size := 1; size < 20; size++ {
		got, err := scanAll(chunked("\xff\xfe{\n\n a\rb\r\nlast", size), Options{Raw: true, MaxEventBytes: 4})
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("reads of %d: got %v, %v", size, got, err)
		}
	}
}

func TestEventsAreOutBeforeTheNextRead(t *testing.T) {
	text := "[" + reading + ",\n{\n\"a\":1\n}," + reading + "]"
	source := strings.NewReader(text)
	s := NewScanner(chunks{source, 1}, "in", Options{})
	for range 3 {
		if !s.Scan() || !strings.HasSuffix(text[:len(text)-source.Len()], string(s.Body())) {
			t.Fatalf("read past %q, with %d bytes left: %v", s.Body(), source.Len(), s.Err())
		}
	}
}

func TestBodiesLastUntilBeforeReadReturns(t *testing.T) {
	var want, got strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&want, "{\"i\":%d}\n", i)
	}
	var held [][]byte
	s := NewScanner(strings.NewReader(want.String()), "in", Options{BeforeRead: func() error {
		for _, body := range held {
			fmt.Fprintf(&got, "%s\n", body)
		}
		held = nil
		return nil
	}})
	for s.Scan() {
		held = append(held, s.Body())
	}
	if s.Err() != nil || got.String() != want.String() {
		t.Errorf("%d of %d bytes were flushed, or they differ: %v", got.Len(), want.Len(), s.Err())
	}
}

func TestReaderHasTheFields(t *testing.T) {
	s := NewScanner(strings.NewReader("{\"a\":0}\n{\n\"a\":1}"), "in", Options{})
	for i := range int64(2) {
		if !s.Scan() || s.Reader().Get(event.BodyPath("a")) != event.IntValue(i) {
			t.Fatalf("event %d: %q, %v", i, s.Body(), s.Err())
		}
	}
}

func TestAppendLine(t *testing.T) {
	for body, want := range map[string]string{
		`{ "a" : 1.0e2 }`: `{ "a" : 1.0e2 }`,
		"{\r\n\t\"a\": \" \\n \", \n  \"b\": 1.50\r}\n": `{"a": " \n ","b": 1.50}`,
	} {
		if got := string(AppendLine([]byte(">"), []byte(body))); got != ">"+want {
			t.Errorf("%q: got %q", body, got)
		}
	}
}

// endless repeats a text for ever.
type endless struct {
	text string
	at   int
}

func (e *endless) Read(p []byte) (n int, _ error) {
	for n < len(p) {
		copied := copy(p[n:], e.text[e.at:])
		n, e.at = n+copied, (e.at+copied)%len(e.text)
	}
	return n, nil
}

var forms = map[string]string{"lines": reading + "\n", "joined": reading, "pretty": strings.ReplaceAll(reading, ",", ",\n  ") + "\n"}

func TestNoAllocationPerEvent(t *testing.T) {
	for name, text := range forms {
		s := NewScanner(&endless{text: text}, "in", Options{})
		var line []byte
		const events = 5000
		allocations := testing.AllocsPerRun(1, func() {
			for range events {
				if !s.Scan() {
					t.Fatal(s.Err())
				}
				line = AppendLine(line[:0], s.Body())
			}
		})
		if allocations > events/20 { // checking an unfinished event takes a few, once a read
			t.Errorf("%s: %v allocations for %d events", name, allocations, events)
		}
	}
}

func BenchmarkScan(b *testing.B) {
	for name, text := range forms {
		b.Run(name, func(b *testing.B) {
			s := NewScanner(&endless{text: text}, "in", Options{})
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				if !s.Scan() {
					b.Fatal(s.Err())
				}
			}
		})
	}
}
