package lang

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"testing"
	"time"

	"github.com/siftbus/siftbus/event"
)

type sharedCase struct {
	Rule, Filter, Event string
	Match, Refused      bool
}

func loadCases(t testing.TB) (cases []sharedCase) {
	data, err := os.ReadFile("../../testdata/filters.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(data) {
		var c sharedCase
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		cases = append(cases, c)
	}
	return cases
}

func read(t testing.TB, body string) *event.Reader {
	t.Helper()
	r := new(event.Reader)
	err := r.Read(&event.Event{
		Topic: "air.oslo", Key: []byte("k1"), Time: time.Date(2027, 1, 31, 9, 30, 0, 0, time.UTC), Body: []byte(body),
		Headers: []event.Header{{Name: "source", Value: []byte("edge-7")}, {Name: "x-id", Value: []byte("7")}},
	})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func mustParse(t testing.TB, text string) *Program {
	t.Helper()
	p, err := Parse(text)
	if err != nil {
		t.Fatalf("%s: %v", shorten(text), err)
	}
	return p
}

func TestCases(t *testing.T) {
	for _, c := range loadCases(t) {
		if c.Refused {
			if _, err := Parse(c.Filter); !errors.As(err, new(*Error)) {
				t.Errorf("%s: got %v, want a refusal", c.Filter, err)
			}
		} else if got := mustParse(t, c.Filter).Eval(read(t, c.Event)); (got == True) != c.Match {
			t.Errorf("%s: %s on %s is %v", c.Rule, c.Filter, c.Event, got)
		}
	}
}
