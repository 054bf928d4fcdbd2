package filter

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/siftbus/siftbus/event"
)

func TestBadInputGivesTypedErrors(t *testing.T) {
	var refusal *Error
	if _, err := Compile("x = 1"); !errors.As(err, &refusal) {
		t.Errorf("a bad filter: %v", err)
	}
	f := MustCompile("")
	if _, err := f.On("a..b"); !errors.Is(err, event.ErrTopic) {
		t.Errorf("a bad pattern: %v", err)
	}
	if matched, err := f.Match([]byte("{")); matched || !errors.Is(err, event.ErrJSON) {
		t.Errorf("a bad event: %v, %v", matched, err)
	}
	if _, err := NewIndex[int]().Match([]byte("[]")); err == nil {
		t.Error("an index took an array for an event")
	}
}

func TestPlan(t *testing.T) {
	for text, want := range map[string]string{
		"":                          "matches every event",
		"x > 5 && x < 3":            "never matches",
		"a + b > 1":                 "not indexed: the filter runs on every event",
		`x in [nil, 2, "a"] || x`:   `indexed: x is nil or true or 2 or "a"`,
		`!(x < 0) && s > "m"`:       `indexed: s is a string > "m", and x is a number >= 0`,
		`s startsWith "ab"`:         `indexed: s is a string starting with "ab"`,
		"id > 9007199254740993":     "indexed: id is a number > 9007199254740993",
		"x in [1,2,3,4,5,6,7,8,9] ": "indexed: x is 1 or 2 or 3 or 4 or 5 or 6 or 7 or 8 or 1 more",
		`s endsWith "a" + "b"`:      `indexed: s is a string, and s contains "ab"; the filter runs on what passes`,
		`s not contains "a"`:        "not indexed: the filter runs on every event",
		`"a" in tags`:               `indexed: tags is an array or an object, and tags contains "a"; the filter runs on what passes`,
	} {
		if got := MustCompile(text).Plan(); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestExplainAndWarnings(t *testing.T) {
	r := readerOf(t, &event.Event{Topic: "air", Body: []byte(`{"pm25":12.5}`)})
	f := MustCompile("pm25 > 35")
	if got, want := MustCompile("pm25 > 35 || temp < 0").Explain(r), `unknown  pm25 > 35 || temp < 0
false      pm25 > 35   (pm25 is 12.5)
unknown    temp < 0   (temp is nil)`; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if got := mustOn(t, f, "water").Explain(r); !strings.Contains(got, `"water"`) {
		t.Errorf("the pattern is missing from %q", got)
	}
	if got := And(MustCompile("city == Oslo"), f).Warnings(); len(got) != 1 {
		t.Errorf("warnings: %q", got)
	}
}

func TestUnusedFieldsAreForgotten(t *testing.T) {
	count := func() int {
		fields.Lock()
		defer fields.Unlock()
		return len(fields.byName)
	}
	before := count()
	for i := range 1000 {
		MustCompile(fmt.Sprintf("passing%d > 1", i))
	}
	for tries := 0; count() > before; tries++ {
		if tries == 1000 {
			t.Fatalf("%d fields are kept", count()-before)
		}
		runtime.GC()
	}
}
