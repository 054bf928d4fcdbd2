package main

import (
	"flag"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/siftbus/siftbus/client"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
	"github.com/siftbus/siftbus/routing"
)

var crowdSize = flag.Int("subscriptions", 1_000_000, "how many arrive and leave")

// phases returns a function that times some work, and another client's publishes at a broker meanwhile.
func phases(b *testing.B, at *broker) func(name string, work func()) {
	// This process's own pauses would count as the broker's.
	percent := debug.SetGCPercent(-1)
	at.atEnd(func() { debug.SetGCPercent(percent) })
	bystander := at.connect()
	publish := func() time.Duration {
		began := time.Now()
		_, err := bystander.client.Publish(at.ctx, client.Event{Topic: "other", Body: []byte("{}")})
		at.must(err)
		return time.Since(began)
	}
	publish()
	return func(name string, work func()) {
		var done atomic.Bool
		var publishing sync.WaitGroup
		waits := []time.Duration{0}
		publishing.Go(func() {
			for ; !done.Load(); time.Sleep(time.Millisecond) {
				waits = append(waits, publish())
			}
		})
		began := time.Now()
		work()
		b.ReportMetric(time.Since(began).Seconds(), name+"-s")
		done.Store(true)
		publishing.Wait()
		slices.Sort(waits)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(micros(waits[len(waits)*99/100])/1000, name+"-p99-ms")
		b.ReportMetric(micros(waits[len(waits)-1])/1000, name+"-worst-ms")
	}
}

func (c connection) status() *pb.StatusResponse {
	time.Sleep(20 * time.Millisecond) // so that asking is no load
	status, err := c.client.Status(c.ctx)
	c.must(err)
	return status
}

func (c connection) subscribeMany(count int, filter func(i int) string, deliver func([]byte)) {
	c.inParallel(count, 2000, func(i int) { c.subscribe(filter(i), deliver) })
}

// narrow filters cover none of each other.
func narrow(i int) string { return fmt.Sprintf("n >= %d && n < %d", 10*i, 10*i+5) }

func (c connection) publishNumber(n int) {
	c.publish(topic, fmt.Appendf(nil, `{"n":%d}`, n))
	c.flush()
}

// BenchmarkCrowd has subscriptions arrive at one of two brokers, be synced to a third, and leave.
func BenchmarkCrowd(b *testing.B) {
	for _, strategy := range routing.Strategies() {
		b.Run(strategy, func(b *testing.B) { cliff(b, func(l *lab) { comeAndGo(b, l, strategy) }) })
	}
}

func comeAndGo(b *testing.B, l *lab, strategy string) {
	home := startBroker(l, "--strategy", strategy)
	join := func() connection { return startBroker(l, "--strategy", strategy, "--join", home.gossip).connect() }
	entry, subscriber, asker, phase := join(), home.connect(), home.connect(), phases(b, home)
	entry.publishNumber(-1)
	var got atomic.Int64
	phase("arrive", func() { subscriber.subscribeMany(*crowdSize, narrow, func([]byte) { got.Add(1) }) })
	phase("sync", func() {
		late := join()
		late.publishNumber(0)
		l.await(func() bool { return got.Load() == 1 })
		for _, peer := range []connection{late, entry} {
			l.await(func() bool {
				held := peer.status()
				return slices.ContainsFunc(asker.status().Members, func(m *pb.Member) bool {
					return m.Name == held.Name && m.FiltersSent == held.RemoteFilters
				})
			})
		}
	})
	phase("leave", func() {
		subscriber.client.Abort()
		l.await(func() bool { return asker.status().Subscriptions == 0 && entry.status().RemoteFilters == 0 })
	})
}

// filtering returns two brokers, each of which holds the other's filters.
func filtering(l *lab) (home, other *broker) {
	home = startBroker(l, "--strategy", "filtering")
	return home, startBroker(l, "--strategy", "filtering", "--join", home.gossip)
}

func BenchmarkWideFilterOver100000(b *testing.B) {
	const hidden = 100_000
	cliff(b, func(l *lab) {
		home, other := filtering(l)
		subscriber, asker := home.connect(), other.connect()
		subscriber.subscribeMany(hidden, narrow, nil)
		phase := phases(b, home)
		var wide *client.Subscription
		phase("hide", func() {
			wide = subscriber.subscribe("", nil)
			l.await(func() bool { return asker.status().RemoteFilters == 1 })
		})
		phase("reveal", func() {
			wide.Close()
			l.await(func() bool { return asker.status().RemoteFilters == hidden })
		})
	})
}

func BenchmarkTwentyListsOf10000(b *testing.B) {
	cliff(b, func(l *lab) {
		home, other := filtering(l)
		subscriber, phase := home.connect(), phases(b, other)
		phase("arrive", func() {
			for list := range 20 {
				var ids strings.Builder
				for i := range 10_000 {
					fmt.Fprintf(&ids, "%d,", 20*i+list)
				}
				subscriber.subscribe("n in ["+ids.String()+"]", nil)
			}
		})
	})
}

func BenchmarkEventFor100000Subscriptions(b *testing.B) {
	const matches = 100_000
	cliff(b, func(l *lab) {
		at := startBroker(l)
		var got atomic.Int64
		at.connect().subscribeMany(matches, func(i int) string { return fmt.Sprint("n < ", 1e9+i) }, func([]byte) { got.Add(1) })
		publisher := at.connect()
		for n := 1; b.Loop(); n++ {
			publisher.publishNumber(n)
			l.await(func() bool { return got.Load() == int64(n*matches) })
		}
	})
}
