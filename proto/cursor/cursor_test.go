package cursor

import (
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/siftbus/siftbus/event"
)

// Users keep cursors in files, so every later version must read this one.
func TestAStoredCursorStillOpens(t *testing.T) {
	stored, err := os.ReadFile("testdata/v1.cursor")
	if err != nil {
		t.Fatal(err)
	}
	text := strings.TrimSpace(string(stored))
	want := Cursor{Topic: "orders.eu", TopicID: [16]byte{0: 0xab, 15: 1}, Next: []int64{0, 17, 1<<63 - 1}}
	if got, err := Parse(text); err != nil || !reflect.DeepEqual(got, want) || want.String() != text {
		t.Errorf("got %+v, %v, and wrote %s", got, err, want)
	}
	for _, damaged := range []string{
		"", "v2" + text[2:], text + ",", text + "0", text + ",-1", text[:30], strings.Replace(text, "ab", "a", 1),
		strings.Replace(text, "eu", "*", 1), text + strings.Repeat(",0", MaxPartitions),
	} {
		if _, err := Parse(damaged); !errors.Is(err, ErrMalformed) {
			t.Errorf("%.80s: got %v", damaged, err)
		}
	}
}

func TestACursorFollowsDurableEventsOnly(t *testing.T) {
	c := Cursor{Topic: "t", Next: []int64{5}}
	at := func(partition int32, offset int64) *event.Event {
		return &event.Event{ID: ID(Source("t", c.TopicID, partition), offset)}
	}
	moves := []bool{c.Event(at(0, 4)), c.Event(at(0, 9)), c.Event(at(2, 0)), c.Event(&event.Event{ID: event.ID{Publisher: 3, Sequence: 99}})}
	if !reflect.DeepEqual(moves, []bool{false, true, true, false}) || !reflect.DeepEqual(c.Next, []int64{10, 0, 1}) {
		t.Errorf("got the moves %v to %v", moves, c.Next)
	}
}

func TestParseStart(t *testing.T) {
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string]time.Time{
		"": {}, "latest": {}, "earliest": time.Unix(0, 0), "1901-01-01": time.Unix(0, 0), "90m": now.Add(-90 * time.Minute),
		"2026-03-01": now.Add(-12 * time.Hour), "2026-03-01T13:00:00+01:00": now,
	} {
		if got, err := ParseStart(text, now); err != nil || !got.Equal(want) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"-1h", "5", "soon", "2026-03-01T13:00:00"} {
		if _, err := ParseStart(text, now); err == nil {
			t.Errorf("%q was taken", text)
		}
	}
}
