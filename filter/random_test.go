package filter

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter/internal/lang"
)

var seeds = flag.Int("seeds", 3, "how many seeds each property test tries")

func seedCount() uint64 {
	if testing.Short() {
		return 1
	}
	return uint64(*seeds)
}

// skipIfShort is for slow tests in which only one goroutine runs, so that there is no race to find.
func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
}

// dice makes filters and events out of one small stock of values, so that they often meet.
type dice struct{ *rand.Rand }

func newDice(seed uint64) dice { return dice{rand.New(rand.NewPCG(seed, 1))} }

func (d dice) pick(choices ...string) string { return choices[d.IntN(len(choices))] }

func (d dice) number() string {
	switch d.IntN(8) {
	case 0:
		return fmt.Sprint(int64(1)<<53 - 2 + d.Int64N(6))
	case 1:
		return fmt.Sprint((int64(1)<<62 - 3 + d.Int64N(6)) * (1 - 2*d.Int64N(2)))
	case 2:
		return d.pick("0.5", "-0.5", "2.25", "1e300", "-1e300", "9223372036854775807", "9223372036854775808.0", "-0.0")
	}
	return fmt.Sprint(d.IntN(12) - 3)
}

func (d dice) text() string {
	return `"` + d.pick("", "", "", "abcdef", "abcdefg", "abcdefgabcdefg") + d.pick("", "a", "b", "é") + d.pick("", "", "a", "b", `\u0000`) + `"`
}

func (d dice) scalar() string {
	switch d.IntN(7) {
	case 0:
		return d.pick("true", "false", "null")
	case 1, 2, 3:
		return d.text()
	}
	return d.number()
}

func (d dice) list(most int) string { return "[" + repeat(1+d.IntN(most), ", ", d.scalar) + "]" }

func repeat(n int, separator string, one func() string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = one()
	}
	return strings.Join(parts, separator)
}

var testFields = []string{"a", "b", "c", "d.e"}

func (d dice) test() string {
	field := d.pick(testFields...)
	switch d.IntN(14) {
	case 0, 1:
		return field + d.pick(" == ", " == ", " != ") + d.scalar()
	case 2, 3:
		return field + d.pick(" in ", " in ", " not in ") + d.list(7)
	case 4, 5, 6:
		return field + d.pick(" < ", " <= ", " > ", " >= ") + d.number()
	case 7, 8:
		return field + d.pick(" < ", " <= ", " > ", " >= ") + d.text()
	case 9:
		return field + d.pick(" in ", " not in ") + d.number() + ".." + d.number()
	case 10:
		return field + " startsWith " + d.text()
	case 11:
		return d.pick(field, d.scalar()+" in "+field)
	case 12:
		return field + d.pick(" contains "+d.text(), " endsWith "+d.text(), " not contains "+d.text(),
			` matches "`+d.pick("^a", "^abc.*b$", "fga|é", "a+b?", "(?i)AB", "(ga|b)+$", "^a|b", "(?m)^b", "x*")+`"`)
	}
	return d.pick("a + b > 4", "a == b", "true", "false", `$topic == "x.y"`, `$key > "a"`)
}

func (d dice) condition(depth int) string {
	if depth == 0 || d.IntN(4) == 0 {
		return d.test()
	}
	operands := repeat(2+d.IntN(2), d.pick(" && ", " && ", " || "), func() string { return d.condition(depth - 1) })
	return d.pick("", "", "", "!") + "(" + operands + ")"
}

func (d dice) pattern() string {
	return d.pick(">", ">", ">", ">", "x", "x.y", "x.*", "*.y", "x.>", "*", "abcdefgh.y", "abcdefgi.>")
}

func (d dice) event() *event.Event {
	var members []string
	for _, field := range testFields {
		value := d.scalar()
		switch d.IntN(10) {
		case 0:
			continue
		case 1:
			value = d.list(4)
		case 2:
			value = "{" + d.text() + ":null}"
		}
		if field == "d.e" {
			field, value = "d", `{"e":`+value+"}"
		}
		members = append(members, `"`+field+`":`+value)
	}
	return &event.Event{
		Topic: d.pick("x", "x.y", "x.y", "x.z", "x.y.z", "abcdefgh.y", "abcdefgi.y"),
		Key:   []byte(d.pick("", "a", "b\xff")),
		Body:  []byte("{" + strings.Join(members, ",") + "}"),
	}
}

// known is a filter beside its independent answer: the language's own evaluation.
type known struct {
	*Filter
	program *lang.Program
}

func compileKnown(t testing.TB, pattern, text string) known {
	t.Helper()
	program, err := lang.Parse(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return known{mustOn(t, MustCompile(text), pattern), program}
}

// filter returns a random filter, passing over the few that the language refuses.
func (d dice) filter(t testing.TB, depth int) known {
	for {
		text := d.condition(depth)
		if _, err := lang.Parse(text); err == nil {
			return compileKnown(t, d.pattern(), text)
		}
	}
}

func mustOn(t testing.TB, f *Filter, pattern string) *Filter {
	t.Helper()
	f, err := f.On(pattern)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func (k known) wants(r *event.Reader) bool {
	return event.PatternCovers(k.Topic(), r.Event().Topic) && k.program.Eval(r) == True
}

func (k known) String() string { return k.Topic() + ": " + k.Text() }

func readerOf(t testing.TB, e *event.Event) *event.Reader {
	t.Helper()
	r := new(event.Reader)
	if err := r.Read(e); err != nil {
		t.Fatalf("%s: %v", e.Body, err)
	}
	return r
}

func (d dice) readers(t testing.TB, n int) []*event.Reader {
	readers := make([]*event.Reader, n)
	for i := range readers {
		readers[i] = readerOf(t, d.event())
	}
	return readers
}
