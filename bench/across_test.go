package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/siftbus/siftbus/client"
)

// The Go benchmarks of this module look for cliffs: loads that are unusual in some one way, with
// no peer to compare. Their brokers too are processes with default settings.

// cliff runs a benchmark in a lab, with a binary that all of them share.
func cliff(b *testing.B, work func(*lab)) {
	err := inLab(context.Background(), options{siftbus: sharedBinary}, func(l *lab) {
		if sharedBinary == "" {
			sharedBinary = filepath.Join(scratch, "siftbus")
			l.must(os.Rename(l.binary(), sharedBinary))
			l.siftbus = sharedBinary
		}
		work(l)
	})
	if err != nil {
		b.Fatal(err)
	}
}

var scratch, sharedBinary string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "siftbus-cliffs-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

func (l *lab) await(holds func() bool) {
	for ; !holds(); time.Sleep(time.Millisecond) {
		l.must(nil)
	}
}

// load is how publishers behave. Each sends a call's events, waits for their answer, and goes on.
type load struct {
	name                            string
	size, aCall, publishers, topics int
}

var loads = []load{
	{"50B", 50, 500_000, 1, 1},
	{"190B", 190, 200_000, 1, 1},
	{"20KB", 20_000, 2000, 1, 1},
	{"1MiB", 1<<20 - 100, 50, 1, 1},
	{"waiting", 190, 1, 1, 1},
	{"1000publishers", 190, 200, 1000, 1},
	{"1000waiting", 190, 1, 1000, 1},
	{"100000topics", 190, 100_000, 1, 100_000},
}

// body has fields up to about the size.
func body(size int) []byte {
	var text strings.Builder
	text.WriteString(`{"k":1`)
	for i := 0; text.Len() < size-20; i++ {
		fmt.Fprintf(&text, `,"f%d":"some text %d"`, i, i)
	}
	return []byte(text.String() + "}")
}

// BenchmarkAcross publishes at one broker for a subscriber at another, through each interface.
func BenchmarkAcross(b *testing.B) {
	for _, w := range ways {
		for _, load := range loads {
			if (w.manyTopics || load.topics == 1) && (w.manyPublishers || load.publishers == 1) {
				b.Run(w.name+"/"+load.name, func(b *testing.B) { cliff(b, func(l *lab) { across(b, l, w, load) }) })
			}
		}
	}
}

func across(b *testing.B, l *lab, w way, load load) {
	entry := startBroker(l)
	var sent, got atomic.Int64
	w.subscribe(startBroker(l, "--join", entry.gossip), "t.>", "k > 0", func([]byte) { got.Add(1) })
	events, body := make([]client.Event, load.aCall), body(load.size)
	for i := range events {
		events[i] = client.Event{Topic: fmt.Sprint("t.", i%load.topics), Body: body}
	}
	publishers := make([]func(), load.publishers)
	for i := range publishers {
		publishers[i] = w.publisher(entry, events)
	}
	var began time.Time
	var before int64
	for _, lasting := range []time.Duration{time.Second / 2, 2 * time.Second} { // the first warms up
		began, before = time.Now(), sent.Load()
		l.inParallel(len(publishers), len(publishers), func(i int) {
			for time.Since(began) < lasting {
				publishers[i]()
				sent.Add(int64(len(events)))
			}
		})
		l.await(func() bool { return got.Load() == sent.Load() })
	}
	perSecond := float64(sent.Load()-before) / time.Since(began).Seconds()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(perSecond, "events/s")
	b.ReportMetric(perSecond*float64(len(body))/1e6, "MB/s")
}
