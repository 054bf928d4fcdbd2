package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/siftbus/siftbus/broker/brokertest"
	"github.com/siftbus/siftbus/client"
	"github.com/siftbus/siftbus/routing"
)

// filterCase is a filter with its answer: for one event, or as a count for a file of data.
type filterCase struct {
	Filter, Event, Data string
	Match, Refused      bool
	Count               int64

	topic string
}

func readCases(t *testing.T, path string) (cases []filterCase) {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		c := filterCase{topic: fmt.Sprint("case", len(cases))}
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		if c.Match {
			c.Count = 1
		}
		cases = append(cases, c)
	}
	if len(cases) == 0 {
		t.Fatalf("%s has no cases", path)
	}
	return cases
}

func siftbusCommand(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(brokertest.Context(t), "siftbus", args...)
	cmd.Env = []string{quickExit}
	return cmd
}

func TestFilterCases(t *testing.T) {
	t.Parallel()
	cases := readCases(t, "../../filter/testdata/filters.jsonl")
	for _, c := range cases {
		match := siftbusCommand(t, "match", "--", c.Filter)
		match.Stdin = strings.NewReader(c.Event)
		out, err := match.Output()
		want, status := "", 0
		if c.Refused {
			status = exitUsage
		} else if c.Match {
			want = c.Event + "\n"
		}
		if string(out) != want || exitStatus(err) != status {
			t.Errorf("match %s on %s: got %q and %v, want %q and the status %d", c.Filter, c.Event, out, err, want, status)
		}
	}
	for _, strategy := range routing.Strategies() {
		throughBrokers(t, strategy, cases, func(entry *client.Client, _ string) {
			for _, c := range cases {
				if c.Refused {
					continue
				}
				if _, err := entry.Publish(t.Context(), client.Event{Topic: c.topic, Body: []byte(c.Event)}); err != nil {
					t.Errorf("publishing %s: %v", c.Event, err)
				}
			}
		})
	}
}

func TestRealData(t *testing.T) {
	dir := os.Getenv("SIFTBUS_TEST_DATA")
	if dir == "" {
		t.Skip("SIFTBUS_TEST_DATA does not name a folder of data")
	}
	t.Parallel()
	cases := readCases(t, filepath.Join(dir, "../cases/real-data.jsonl"))
	topics := map[string]string{}
	for i, c := range cases {
		out, err := siftbusCommand(t, "match", "--count", c.Filter, filepath.Join(dir, c.Data)).Output()
		if string(out) != strconv.FormatInt(c.Count, 10)+"\n" || err != nil {
			t.Errorf("match %s on %s: got %q and %v, want %d", c.Filter, c.Data, out, err, c.Count)
		}
		cases[i].topic, topics[c.Data] = c.Data, c.Data
	}
	throughBrokers(t, routing.Advertisement, cases, func(_ *client.Client, entry string) {
		for file, topic := range topics {
			if out, err := siftbusCommand(t, "pub", "-s", entry, topic, filepath.Join(dir, file)).CombinedOutput(); err != nil {
				t.Errorf("pub %s: %v: %s", file, err, out)
			}
		}
	})
}

// throughBrokers subscribes to each case at one broker, has the events published at another, and
// compares the counts.
func throughBrokers(t *testing.T, strategy string, cases []filterCase, publish func(entry *client.Client, address string)) {
	overlay := brokertest.New(t, brokertest.Strategy(strategy))
	a, _, c := overlay.Start("a"), overlay.Start("b"), overlay.Start("c")
	entry, home := brokertest.Dial(t, a), brokertest.Dial(t, c)
	counts := make([]atomic.Int64, len(cases))
	for i, c := range cases {
		_, err := home.Subscribe(t.Context(), c.topic, c.Filter, client.Handler(func(_ client.Event, err error) {
			if err == nil {
				counts[i].Add(1)
			}
		}))
		if c.Refused && !errors.Is(err, client.ErrBadFilter) || !c.Refused && err != nil {
			t.Errorf("subscribing to %s: %v", c.Filter, err)
		}
	}
	end := brokertest.Subscribe(t, home, "end", "")
	publish(entry, a.Address())
	brokertest.Publish(t, entry, "end", 0, 1) // on the same connection, it comes after all the others
	brokertest.Expect(t, end, 0, 1, 1)
	for i, c := range cases {
		if got := counts[i].Load(); got != c.Count {
			t.Errorf("under %s, %s on %s%s: %d events, want %d", strategy, c.Filter, c.Event, c.Data, got, c.Count)
		}
	}
}

func TestClosedPipeIsNoError(t *testing.T) {
	t.Parallel()
	unread, pipe, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	unread.Close()
	defer pipe.Close()
	var said strings.Builder
	match := siftbusCommand(t, "match", "")
	match.Stdin, match.Stdout, match.Stderr = strings.NewReader("{}"), pipe, &said
	if err := match.Run(); err != nil || said.Len() > 0 {
		t.Fatalf("%v: %s", err, &said)
	}
}
