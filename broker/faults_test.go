package broker_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/siftbus/siftbus/broker"
	. "github.com/siftbus/siftbus/broker/brokertest"
	"github.com/siftbus/siftbus/broker/config"
	"github.com/siftbus/siftbus/client"
)

// load publishes numbered events while a fault is made, and checks at the end that the subscriber
// got each once, in order, with no gap.
type load struct {
	t        *testing.T
	received atomic.Int64
	stop     context.CancelFunc
	finished chan int
	failure  atomic.Pointer[error]
}

func startLoad(t *testing.T, publisher, subscriber *client.Client) *load {
	l := &load{t: t, finished: make(chan int, 1)}
	fail := func(err error) { l.failure.CompareAndSwap(nil, &err) }
	Subscribe(t, subscriber, "air", "n >= 0", client.Handler(func(e client.Event, err error) {
		switch want := Numbered("air", int(l.received.Load())); {
		case errors.Is(err, client.ErrGap):
			fail(err)
		case err != nil:
		case string(e.Body) != string(want.Body):
			fail(fmt.Errorf("got %s, want %s", e.Body, want.Body))
		default:
			l.received.Add(1)
		}
	}))
	var ctx context.Context
	ctx, l.stop = context.WithCancel(t.Context())
	go func() {
		n, window := 0, make(chan struct{}, 100)
		for ; ctx.Err() == nil; n++ {
			window <- struct{}{}
			if err := publisher.PublishAsync(t.Context(), Numbered("air", n), func(_ client.Receipt, err error) {
				if <-window; err != nil {
					fail(err)
				}
			}); err != nil {
				fail(err)
			}
		}
		l.finished <- n
	}()
	l.flow()
	return l
}

func (l *load) await(count int64) {
	l.t.Helper()
	Eventually(l.t, "events arrive", func() bool { return l.received.Load() >= count || l.failure.Load() != nil })
	if err := l.failure.Load(); err != nil {
		l.t.Fatal(*err)
	}
}

func (l *load) flow() { l.t.Helper(); l.await(l.received.Load() + 1000) }

func (l *load) end() {
	l.t.Helper()
	l.flow()
	l.stop()
	l.await(int64(<-l.finished))
}

func TestEntryCrashes(t *testing.T) {
	eachStrategy(t, func(t *testing.T, o *Overlay) {
		a, b, c := o.Start("a"), o.Start("b"), o.Start("c")
		l := startLoad(t, Dial(t, b, c), Dial(t, a))
		b.Close()
		l.flow()
		o.Start("b")
		l.end()
	})
}

// Under rendezvous, one of the three that crash in turn is likely to be the matcher too.
func TestBrokersInBetweenCrash(t *testing.T) {
	eachStrategy(t, func(t *testing.T, o *Overlay) {
		names := []string{"m1", "m2", "m3"}
		a := o.Start("a", Neighbors(names...))
		var between []*broker.Broker
		for _, name := range names {
			between = append(between, o.Start(name, Neighbors("a", "z")))
		}
		l := startLoad(t, Dial(t, o.Start("z", Neighbors(names...))), Dial(t, a))
		between[0].Close()
		l.flow()
		between[1].Close()
		l.flow()
		o.Start("m1", Neighbors("a", "z"))
		between[2].Close()
		l.end()
	})
}

func TestRollingRestartLosesNothing(t *testing.T) {
	eachStrategy(t, func(t *testing.T, o *Overlay) {
		brokers := []*broker.Broker{o.Start("a"), o.Start("b"), o.Start("c")}
		l := startLoad(t, Dial(t, brokers[1], brokers[2], brokers[0]), Dial(t, brokers...))
		for _, old := range brokers {
			old.Drain()
			o.Restart(old)
			l.flow()
		}
		l.end()
	})
}

func TestHomeCrashGivesAGap(t *testing.T) {
	t.Parallel()
	o := New(t)
	a, b := o.Start("a"), o.Start("b")
	s := Subscribe(t, Dial(t, a, b), "air", "")
	a.Close()
	_ = AwaitNotice(t, s, client.Gap)
	_ = AwaitNotice(t, s, client.Resumed)
	receipt, err := Dial(t, b).Publish(Context(t), Numbered("air", 0))
	if err != nil || !slices.Equal(receipt.Skipped, []string{"a"}) {
		t.Errorf("got %v, %v, want a to be skipped", receipt, err)
	}
	Expect(t, s, 0, 1, 1)
}

func TestPartitionLosesNothingWhileThereIsRoom(t *testing.T) {
	eachStrategy(t, func(t *testing.T, o *Overlay) {
		a, b, c := chain(o)
		s, publisher := Subscribe(t, Dial(t, a), "air", ""), Dial(t, c)
		Publish(t, publisher, "air", 0, 100)
		Expect(t, s, 0, 100, 1)
		b.Close()
		Publish(t, publisher, "air", 100, 5000)
		o.Start("b", Neighbors("a", "c"))
		Publish(t, publisher, "air", 5000, 6000)
		Expect(t, s, 100, 6000, 1)
	})
}

func TestPartitionPastTheRoomGivesAGap(t *testing.T) {
	t.Parallel()
	o := New(t, func(c *config.Config) { c.Limits.Queue = 512 << 10 })
	a, b, c := chain(o)
	s, publisher := Subscribe(t, Dial(t, a), "air", ""), Dial(t, c)
	b.Close()
	const count = 50_000
	Publish(t, publisher, "air", 0, count)
	o.Start("b", Neighbors("a", "c"))
	_ = AwaitNotice(t, s, client.Gap)
	ctx := Context(t)
	for {
		if first, notice := Next(ctx, t, s); notice == nil {
			Expect(t, s, first+1, count, 1)
			break
		}
	}
	for AwaitNotice(t, s, client.CaughtUp).Broker != "c" {
	}
}

func TestStalledReaderLosesAloneAndIsToldHowMuch(t *testing.T) {
	for name, sameClient := range map[string]bool{"own connection": false, "shared connection": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := New(t, func(c *config.Config) { c.Limits.Queue = 1 << 20 })
			a, b := o.Start("a"), o.Start("b")
			first, count := Dial(t, a), 300
			second := Dial(t, a)
			if sameClient {
				second, count = first, 800
			}
			var got atomic.Int64
			stalled := Subscribe(t, first, "air", "")
			Subscribe(t, second, "air", "", client.Handler(func(_ client.Event, err error) {
				if err != nil {
					t.Errorf("the other reader got %v", err)
				}
				got.Add(1)
			}))
			publisher, padding := Dial(t, b), make([]byte, 100<<10)
			for n := range count {
				e := Numbered("air", n)
				e.Headers = []client.Header{{Name: "padding", Value: padding}}
				if err := publisher.PublishAsync(t.Context(), e, nil); err != nil {
					t.Fatal(err)
				}
			}
			Eventually(t, "the other reader has all", func() bool { return got.Load() == int64(count) })

			ctx, lost := Context(t), 0
			for want := 0; want < count; {
				switch n, notice := Next(ctx, t, stalled); {
				case notice != nil:
					want, lost = want+int(notice.Lost), lost+int(notice.Lost)
				case n != want:
					t.Fatalf("got event %d, want %d", n, want)
				default:
					want++
				}
			}
			if lost == 0 {
				t.Error("nothing was dropped, so the queues are not bounded")
			}
		})
	}
}

func TestManyClientsReconnectAtOnce(t *testing.T) {
	t.Parallel()
	o := New(t)
	a, b := o.Start("a"), o.Start("b")
	const clients = 100
	var resumed, received sync.WaitGroup
	resumed.Add(clients)
	received.Add(clients)
	for n := range clients {
		Subscribe(t, Dial(t, a, b), "air", fmt.Sprint("n == ", n), client.Handler(func(_ client.Event, err error) {
			if notice, ok := errors.AsType[*client.Notice](err); ok && notice.Kind == client.Resumed {
				resumed.Done()
			} else if err == nil {
				received.Done()
			}
		}))
	}
	a.Close()
	resumed.Wait()
	Publish(t, Dial(t, b), "air", 0, clients)
	received.Wait()
}

func TestMemberWithNoPathIsNamed(t *testing.T) {
	t.Parallel()
	o := New(t)
	a, c := o.Start("a", Neighbors("b")), o.Start("c", Neighbors("b"))
	s, publisher := Subscribe(t, Dial(t, c), "air", ""), Dial(t, a)
	if notice := AwaitNotice(t, s, client.Unreachable); notice.Broker != "a" {
		t.Errorf("got %v", notice)
	}
	Eventually(t, "a publisher is told of the home that it misses", func() bool {
		receipt, err := publisher.Publish(Context(t), Numbered("air", 0))
		return err == nil && slices.Equal(receipt.Skipped, []string{"c"})
	})
	o.Start("b", Neighbors("a", "c"))
	_ = AwaitNotice(t, s, client.Gap)
	_ = AwaitNotice(t, s, client.CaughtUp)
}
