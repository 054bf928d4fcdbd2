package event

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

const reading = `{"id":"sensor-004217","city":"Guangzhou","time":"2015-01-01T00:00:00Z","pm25":38,"temp":11.9,` +
	`"humidity":52,"pressure":1015.1,"wind":"NW","lat":23.1291,"lon":113.2644,"ok":true,"seq":1234567}`

var samples = []string{
	reading, `{}`, ` { "a" : [ 1 , { } , [ ] ] , "" : null } `, `{"a":1,"\u0061":{"b":[true,false],"b":"x"}}`,
	`{"s":"\ud83d\ude00 \ud83d \ude00\ud83d\u0041 \"\\\/\b\f\n\r\t é 日本語 ` + "\x7f" + `"}`,
	`{"n":[0,-0,-0.0,3e1,9.8e2,1E+2,1e-2,1e999,0.1,9007199254740993,9007199254740993.0,900719925474099.3e1]}`,
	`{"n":[9223372036854775807,9223372036854775808,-9223372036854775808,-9223372036854775809,9223372036854775e3]}`,
	`{"n":[9007199254740993.5,90071992547409930,0.00009007199254740993e20,999999999999999.9,9999999999999999]}`,
}

// exactNumber is the rule for numbers, worked out in exact arithmetic.
func exactNumber(text string) Value {
	f, _ := strconv.ParseFloat(text, 64)
	if size := math.Abs(f); 1 <= size && size < 1e20 {
		if n, ok := new(big.Rat).SetString(text); ok && n.IsInt() && n.Num().IsInt64() {
			return IntValue(n.Num().Int64())
		}
	}
	return FloatValue(f)
}

// sameValue reports whether got holds what encoding/json decoded as want.
func sameValue(r *Reader, got Value, want any) bool {
	switch want := want.(type) {
	case bool:
		return got == BoolValue(want)
	case string:
		return got == StringValue(want)
	case json.Number:
		return got == exactNumber(string(want))
	case []any:
		items := slices.Collect(r.Items(got))
		for i, item := range items {
			if r.Follow(got, Step{Index: i - len(items), IsIndex: true}) != item {
				return false
			}
		}
		return got.Kind() == Array && slices.EqualFunc(items, want, func(a Value, b any) bool { return sameValue(r, a, b) })
	case map[string]any:
		names := map[string]bool{}
		for name := range r.Members(got) {
			names[name] = true
		}
		for name, member := range want {
			if !names[name] || !r.HasKey(got, name) || !sameValue(r, r.Follow(got, Step{Key: name}), member) {
				return false
			}
		}
		return got.Kind() == Object && len(names) == len(want) && json.Valid([]byte(got.Text()))
	}
	return got == Value{}
}

func checkAgainstEncodingJSON(t *testing.T, r *Reader, body []byte) {
	t.Helper()
	r.MaxDepth = 10_000 // that of encoding/json
	err := r.Read(&Event{Body: body})
	valid := json.Valid(body) && utf8.Valid(body) && bytes.TrimSpace(body)[0] == '{'
	if valid != (err == nil) {
		t.Fatalf("%q: valid is %v, but the error is %v", body, valid, err)
	}
	if !valid {
		return
	}
	var want any
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	if err := decoder.Decode(&want); err != nil {
		t.Fatal(err)
	}
	if !sameValue(r, r.Body(), want) {
		t.Fatalf("%q: the fields differ from %v", body, want)
	}
}

func FuzzReader(f *testing.F) {
	for _, body := range samples {
		f.Add([]byte(body), []byte(body))
	}
	// A reader remembers the keys of the event before.
	f.Fuzz(func(t *testing.T, first, second []byte) {
		var r Reader
		checkAgainstEncodingJSON(t, &r, first)
		checkAgainstEncodingJSON(t, &r, second)
	})
}

func TestReaderAgreesWithEncodingJSONOnDamagedBodies(t *testing.T) {
	const alphabet = "{}[]\",:\\ \t\n0123456789.eE+-utfn\x00\x1f!#\x80\xc3\xed\xff"
	random := rand.New(rand.NewPCG(1, 2))
	var r Reader
	for range 40_000 {
		body := []byte(samples[random.IntN(len(samples))])
		for range random.IntN(3) {
			i, c := random.IntN(len(body)), alphabet[random.IntN(len(alphabet))]
			body = slices.Replace(body, i, i+random.IntN(2), []byte{c}[:random.IntN(2)]...)
		}
		checkAgainstEncodingJSON(t, &r, body)
	}
	for _, body := range samples {
		for end := range len(body) {
			checkAgainstEncodingJSON(t, &r, []byte(body[:end]))
		}
	}
}

func TestEveryByteAtEveryPlaceInAString(t *testing.T) {
	var r Reader
	for c := range 256 {
		for i := range 18 {
			text := []byte("abcdefghijklmnopqr")
			text[i] = byte(c)
			checkAgainstEncodingJSON(t, &r, fmt.Appendf(nil, `{"%s":"%s"}`, text, text))
		}
	}
}

func TestNumbersAreExact(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 50_000 {
		digits := strconv.FormatUint(random.Uint64()>>random.IntN(64), 10) + strings.Repeat("0", random.IntN(3))
		text := digits
		if point := 1 + random.IntN(len(digits)); point < len(digits) {
			text = digits[:point] + "." + digits[point:]
		}
		text = []string{"", "-"}[random.IntN(2)] + text + []string{"", fmt.Sprint("e", random.IntN(25)-4)}[random.IntN(2)]
		if got, want := NumberValue(text), exactNumber(text); got != want {
			t.Fatalf("%s: got %v, want %v", text, got, want)
		}
	}
}

func TestCompareIsExact(t *testing.T) {
	ascending := []Value{
		FloatValue(math.Inf(-1)), FloatValue(-1e19), IntValue(math.MinInt64), IntValue(math.MinInt64 + 1), FloatValue(-0.5),
		IntValue(0), FloatValue(0x1p52 - 0.5), IntValue(1 << 53), IntValue(1<<53 + 1), IntValue(math.MaxInt64), FloatValue(0x1p63),
	}
	for i, a := range ascending {
		for j, b := range ascending {
			if order, ok := Compare(a, b); !ok || order != min(1, max(-1, i-j)) {
				t.Errorf("Compare(%v, %v) = %d, %v", a, b, order, ok)
			}
		}
		for _, other := range []Value{{}, StringValue("1"), BoolValue(true), TimeValue(time.Unix(1, 0)), FloatValue(math.NaN())} {
			if _, ok := Compare(a, other); ok {
				t.Errorf("%v and %v have an order", a, other)
			}
		}
	}
}

func TestJSONTestSuite(t *testing.T) {
	data := os.Getenv("SIFTBUS_TEST_DATA")
	if data == "" {
		t.Skip("SIFTBUS_TEST_DATA is not set")
	}
	files, err := filepath.Glob(filepath.Join(data, "jsontestsuite", "y_*.json"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no files in the suite: %v", err)
	}
	var r Reader
	for _, file := range files {
		value, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		if checkAgainstEncodingJSON(t, &r, fmt.Appendf(nil, `{"v":%s}`, value)); !r.HasKey(r.Body(), "v") {
			t.Errorf("%s was refused", file)
		}
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	nest := func(levels int) string {
		return `{"a":` + strings.Repeat("[", levels-1) + strings.Repeat("]", levels-1) + "}"
	}
	for _, c := range []struct {
		body  string
		cause error
		text  string
	}{
		{``, ErrJSON, "byte 0: expected an object"},
		{`[1]`, ErrJSON, "byte 0: expected an object"},
		{`{"a":1,}`, ErrJSON, "byte 7: expected a key"},
		{`{"a":1} x`, ErrJSON, "byte 8: expected nothing"},
		{"{\"a\":1,\"b\":\"\xff\"}", ErrUTF8, "byte 12"},
		{nest(200), nil, ""},
		{nest(201), ErrDepth, "limit is 200"},
		{nest(500_000), ErrDepth, "byte 204"},
	} {
		var r Reader
		err := r.Read(&Event{Body: []byte(c.body)})
		if !errors.Is(err, c.cause) || !strings.Contains(fmt.Sprint(err), c.text) {
			t.Errorf("%.20q: got %v, want %v with %q", c.body, err, c.cause, c.text)
		}
		if got := r.Get(BodyPath("a")); err != nil && got.Kind() != Nil {
			t.Errorf("%.20q was refused but has the field %v", c.body, got)
		}
	}
}

func TestGet(t *testing.T) {
	e := Event{
		Topic: "air", Key: []byte("k"), Time: time.Unix(5, 6), Body: []byte(`{"a":{"b c":[1,"two"]},"in":3}`),
		Headers: []Header{{"x-id", []byte("old")}, {"x-id", []byte("new")}},
	}
	paths := []*Path{
		TopicPath, KeyPath, TimePath, HeaderPath("x-id"), HeaderPath("none"), BodyPath("in"),
		BodyPath("a", Step{Key: "b c"}, Step{Index: -1, IsIndex: true}), BodyPath("a", Step{IsIndex: true}),
	}
	want := map[string]string{
		`$topic`: `"air"`, `$key`: `"k"`, `$time`: `date("1970-01-01T00:00:05.000000006Z")`, `$headers["x-id"]`: `"new"`,
		`$headers.none`: `nil`, `$env["in"]`: `3`, `a["b c"][-1]`: `"two"`, `a[0]`: `nil`,
	}
	var r Reader
	for range 2 {
		if err := r.Read(&e); err != nil {
			t.Fatal(err)
		}
		got := map[string]string{}
		for _, p := range paths {
			got[p.String()] = r.Get(p).String()
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("raw %v: got %v, want %v", e.Raw, got, want)
		}
		e.Raw, want[`$env["in"]`], want[`a["b c"][-1]`] = true, "nil", "nil"
	}
}

func TestWideObjectsAcrossEvents(t *testing.T) {
	var r Reader
	for _, width := range []int{20_000, 100, 5_000, 40} {
		var members []string
		for i := range width {
			members = append(members, fmt.Sprintf(`"f%d":%d`, i%(width-3), i))
		}
		object := strings.Join(members, ",")
		checkAgainstEncodingJSON(t, &r, fmt.Appendf(nil, `{%s,"inner":{"f1":"x",%s}}`, object, object))
		var names []string
		for name := range r.Members(r.Body()) {
			names = append(names, name)
		}
		if len(names) != width+1 || names[width] != "inner" {
			t.Errorf("%d names for %d members", len(names), width+1)
		}
		if got := r.Get(BodyPath(fmt.Sprint("f", width))); got.Kind() != Nil {
			t.Errorf("a missing field is %v", got)
		}
	}
}

func TestReadingDoesNotAllocate(t *testing.T) {
	var r Reader
	paths := []*Path{BodyPath("temp"), BodyPath("s"), BodyPath("a", Step{Key: "b"}), BodyPath("n", Step{Index: -1, IsIndex: true})}
	for _, body := range samples {
		e := Event{Body: []byte(body)}
		allocations := testing.AllocsPerRun(10, func() {
			if err := r.Read(&e); err != nil {
				t.Fatal(err)
			}
			for _, p := range paths {
				r.Get(p)
			}
		})
		if allocations > 0 {
			t.Errorf("%s: %v allocations", body, allocations)
		}
	}
}

// The events differ, or the processor would learn every branch.
func BenchmarkRead(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	events := make([]Event, 4096)
	for i := range events {
		events[i].Body = fmt.Appendf(nil,
			`{"id":"%08d","at":%d,"station":"station-%d","city":"city-%d","kind":"kind-%d","value":%.2f,"unit":"metric","lat":%.4f,"lon":%.4f,"mag":%.2f,"ok":%t,"version":3}`,
			i, 1_800_000_000_000+i, random.IntN(100_000), random.IntN(100), random.IntN(10),
			random.Float64()*1000, random.Float64()*180-90, random.Float64()*360-180, random.Float64()*10, i%16 != 0)
	}
	var r Reader
	for i := 0; b.Loop(); i++ {
		if err := r.Read(&events[i%len(events)]); err != nil {
			b.Fatal(err)
		}
	}
}

func TestNumberTextIsAsWritten(t *testing.T) {
	var r Reader
	if err := r.Read(&Event{Body: []byte(`{"a": [0, 1.50e0 ], "s": "1"}`)}); err != nil {
		t.Fatal(err)
	}
	if number, other := r.NumberText(BodyPath("a", Step{IsIndex: true, Index: -1})), r.NumberText(BodyPath("s")); number != "1.50e0" || other != "" {
		t.Errorf("got %q and %q", number, other)
	}
}
