// Package cliffs times brokers on loads that are unusual in some one way. The brokers share the
// process with their clients, and talk to them and to each other over loopback.
package cliffs

import (
	"flag"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/siftbus/siftbus/broker"
	. "github.com/siftbus/siftbus/broker/brokertest"
	"github.com/siftbus/siftbus/client"
	"github.com/siftbus/siftbus/routing"
)

var crowd = flag.Int("subscriptions", 1_000_000, "how many arrive and leave")

// counter is a handler that counts events, and fails at a gap.
type counter struct {
	b     *testing.B
	count atomic.Int64
}

func (c *counter) option() client.SubscribeOption {
	return client.Handler(func(_ client.Event, err error) {
		if err == nil {
			c.count.Add(1)
		} else if notice, ok := err.(*client.Notice); !ok || notice.Kind == client.Gap { //nolint:errorlint // notices are not wrapped
			c.b.Error(err)
		}
	})
}

func await(b *testing.B, holds func() bool) {
	for deadline := time.Now().Add(5 * time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if b.Failed() || time.Now().After(deadline) {
			b.Fatal("gave up waiting")
		}
	}
}

func inParallel(workers, count int, each func(worker, i int)) {
	var next atomic.Int64
	var running sync.WaitGroup
	for worker := range workers {
		running.Go(func() {
			for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
				each(worker, i)
			}
		})
	}
	running.Wait()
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

// across publishes at one broker for a subscriber at another.
func across(b *testing.B, publishers, topics, size int, wait bool) {
	o := New(b)
	entry, home := o.Start("entry"), o.Start("home")
	got := &counter{b: b}
	Subscribe(b, Dial(b, home), "t.>", "k > 0", got.option())
	var clients []*client.Client
	for range publishers {
		clients = append(clients, Dial(b, entry))
	}
	var events []client.Event
	for i, body := 0, body(size); i < topics; i++ {
		events = append(events, client.Event{Topic: fmt.Sprint("t.", i), Body: body})
	}
	b.SetBytes(int64(len(events[0].Body)))
	b.ResetTimer()
	inParallel(publishers, b.N, func(worker, i int) {
		var err error
		if wait {
			_, err = clients[worker].Publish(b.Context(), events[i%topics])
		} else {
			err = clients[worker].PublishAsync(b.Context(), events[i%topics], nil)
		}
		if err != nil {
			b.Error(err)
		}
	})
	await(b, func() bool { return got.count.Load() == int64(b.N) })
	b.StopTimer()
}

func BenchmarkAcross(b *testing.B) {
	b.Run("50B", func(b *testing.B) { across(b, 1, 1, 50, false) })
	b.Run("190B", func(b *testing.B) { across(b, 1, 1, 190, false) })
	b.Run("20KB", func(b *testing.B) { across(b, 1, 1, 20_000, false) })
	b.Run("1MiB", func(b *testing.B) { across(b, 1, 1, 1<<20-100, false) })
	b.Run("waiting", func(b *testing.B) { across(b, 1, 1, 190, true) })
	b.Run("1000publishers", func(b *testing.B) { across(b, 1000, 1, 190, false) })
	b.Run("1000waiting", func(b *testing.B) { across(b, 1000, 1, 190, true) })
	b.Run("100000topics", func(b *testing.B) { across(b, 1, 100_000, 190, false) })
}

func subscribeMany(b *testing.B, c *client.Client, count int, got *counter, filter func(i int) string) {
	inParallel(2000, count, func(_, i int) {
		if _, err := c.Subscribe(b.Context(), "t", filter(i), got.option()); err != nil {
			b.Error(err)
		}
	})
}

func BenchmarkEventFor100000Subscriptions(b *testing.B) {
	const matches = 100_000
	a, got := New(b).Start("a"), &counter{b: b}
	subscribeMany(b, Dial(b, a), matches, got, func(i int) string { return fmt.Sprint("n < ", 1e9+i) })
	publisher, n := Dial(b, a), 0
	for b.Loop() {
		Publish(b, publisher, "t", n, n+1)
		n++
		await(b, func() bool { return got.count.Load() == int64(n*matches) })
	}
}

// A crowd of subscriptions that cover none of each other arrives, is synced to a broker that
// joins, and leaves. Meanwhile a publisher at their broker notes its longest wait.
func BenchmarkCrowd(b *testing.B) {
	for _, strategy := range routing.Strategies() {
		b.Run(strategy, func(b *testing.B) {
			for b.Loop() {
				comeAndGo(b, New(b, Strategy(strategy)))
			}
		})
	}
}

func narrow(i int) string { return fmt.Sprintf("n >= %d && n < %d", 10*i, 10*i+5) }

// phases returns a function that times some work, and the longest that a publish at a broker took meanwhile.
func phases(b *testing.B, at *broker.Broker) func(name string, run func()) {
	bystander := Dial(b, at)
	Publish(b, bystander, "other", 0, 1)
	var longest atomic.Int64
	go func() {
		for range time.Tick(time.Millisecond) {
			began := time.Now()
			if _, err := bystander.Publish(b.Context(), Numbered("other", 0)); err != nil {
				return
			}
			longest.Store(max(longest.Load(), int64(time.Since(began))))
		}
	}()
	return func(name string, run func()) {
		longest.Store(0)
		began := time.Now()
		run()
		b.ReportMetric(time.Since(began).Seconds(), name+"-s")
		b.ReportMetric(float64(longest.Load())/1e6, name+"-wait-ms")
	}
}

func BenchmarkWideFilterOver100000(b *testing.B) {
	const hidden = 100_000
	o := New(b, Strategy("filtering"))
	home, other, got := o.Start("home"), o.Start("other"), &counter{b: b}
	subscriber := Dial(b, home)
	subscribeMany(b, subscriber, hidden, got, narrow)
	phase := phases(b, home)
	for b.Loop() {
		var wide *client.Subscription
		phase("hide", func() {
			wide = Subscribe(b, subscriber, "t", "", got.option())
			await(b, func() bool { return other.Status().RemoteFilters == 1 })
		})
		phase("reveal", func() {
			wide.Close()
			await(b, func() bool { return other.Status().RemoteFilters == hidden })
		})
	}
}

func BenchmarkListsOf10000(b *testing.B) {
	o := New(b, Strategy("filtering"))
	home, other, got := o.Start("home"), o.Start("other"), &counter{b: b}
	phase := phases(b, other)
	for b.Loop() {
		subscriber := Dial(b, home)
		phase("arrive", func() {
			for list := range 20 {
				var ids strings.Builder
				for i := range 10_000 {
					fmt.Fprintf(&ids, "%d,", 20*i+list)
				}
				Subscribe(b, subscriber, "t", "n in ["+ids.String()+"]", got.option())
			}
		})
		phase("leave", func() {
			subscriber.Abort()
			await(b, func() bool { return other.Status().RemoteFilters == 0 })
		})
	}
}

func comeAndGo(b *testing.B, o *Overlay) {
	home, entry, got := o.Start("home"), o.Start("entry"), &counter{b: b}
	subscriber, phase := Dial(b, home), phases(b, home)
	Publish(b, Dial(b, entry), "t", -1, 0)
	phase("arrive", func() { subscribeMany(b, subscriber, *crowd, got, narrow) })
	phase("sync", func() {
		late := o.Start("late")
		Publish(b, Dial(b, late), "t", 0, 1)
		await(b, func() bool { return got.count.Load() == 1 })
		for _, asked := range []*broker.Broker{late, entry} {
			await(b, func() bool { return asked.Status().RemoteFilters == filtersSent(home, asked) })
		}
	})
	phase("leave", func() {
		subscriber.Abort()
		await(b, func() bool { return home.Status().Subscriptions == 0 && entry.Status().RemoteFilters == 0 })
	})
}

func filtersSent(from, to *broker.Broker) uint64 {
	for _, m := range from.Status().Members {
		if m.Name == to.Name() {
			return m.FiltersSent
		}
	}
	return 0
}
