// Package load publishes numbered events to a running overlay, and checks what its subscribers get.
package load

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/siftbus/siftbus/client"
)

// Plan is the load to make.
type Plan struct {
	// Publishers and Subscribers have an entry for each client: the brokers that it may use, as
	// client.Dial takes them.
	Publishers, Subscribers []string
	Options                 []client.Option

	Topic   string
	Rate    int // events a second from all publishers together; 0 for as many as are taken
	Size    int // bytes of an event, or as few as its fields need
	Percent int // the share of the events that each subscriber's filter matches
	// Patience is how long Stop waits while nothing more is acknowledged or delivered.
	Patience time.Duration
}

// Spread returns the brokers of n clients. Each starts at the next server, beginning with the
// given one, and fails over to all the others.
func Spread(servers []string, first, n int) (lists []string) {
	for i := range n {
		at := (first + i) % len(servers)
		lists = append(lists, strings.Join(slices.Concat(servers[at:], servers[:at]), ","))
	}
	return lists
}

// Run is a load in progress.
type Run struct {
	plan        Plan
	bodies      bodies
	began       time.Time
	clients     []*client.Client
	publishers  []*publisher
	subscribers []*subscriber

	failed     context.Context
	fail       context.CancelCauseFunc
	stop       context.CancelFunc
	publishing sync.WaitGroup
}

// Start returns once all subscriptions are confirmed and publishing has begun. The context bounds
// only that. The run must be stopped.
func Start(ctx context.Context, plan Plan) (*Run, error) {
	r := &Run{plan: plan, bodies: newBodies(rand.Uint32(), plan.Size)}
	r.failed, r.fail = context.WithCancelCause(context.Background())
	if err := r.connect(ctx); err != nil {
		r.abort()
		return nil, err
	}
	ctx, r.stop = context.WithCancel(r.failed)
	r.began = time.Now()
	for _, p := range r.publishers {
		r.publishing.Go(func() { p.run(ctx, plan.Topic, float64(plan.Rate)/float64(len(r.publishers))) })
	}
	return r, nil
}

func (r *Run) connect(ctx context.Context) error {
	for i, brokers := range r.plan.Subscribers {
		c, err := r.dial(ctx, brokers)
		if err != nil {
			return err
		}
		s := newSubscriber(r.bodies, nthShare(i, r.plan.Percent), len(r.plan.Publishers))
		s.fail = r.fail
		if _, err := c.Subscribe(ctx, r.plan.Topic, r.bodies.filter(s.share), client.Handler(s.handle)); err != nil {
			return err
		}
		r.subscribers = append(r.subscribers, s)
	}
	for i, brokers := range r.plan.Publishers {
		c, err := r.dial(ctx, brokers)
		if err != nil {
			return err
		}
		r.publishers = append(r.publishers, &publisher{client: c, number: i, bodies: r.bodies, fail: r.fail})
	}
	return nil
}

func (r *Run) dial(ctx context.Context, brokers string) (*client.Client, error) {
	c, err := client.Dial(ctx, brokers, r.plan.Options...)
	if err == nil {
		r.clients = append(r.clients, c)
	}
	return c, err
}

func (r *Run) abort() {
	for _, c := range r.clients {
		c.Abort()
	}
}

// Failed is closed when an event is refused or a subscription is ended, which stops publishing.
func (r *Run) Failed() <-chan struct{} { return r.failed.Done() }

// Acknowledged returns for each publisher how many of its events have been acknowledged.
func (r *Run) Acknowledged() (counts []uint64) {
	for _, p := range r.publishers {
		counts = append(counts, p.acknowledged.Load())
	}
	return counts
}

// Reached reports whether every subscriber has got as far as these counts of each publisher.
func (r *Run) Reached(counts []uint64) bool {
	return !slices.ContainsFunc(r.subscribers, func(s *subscriber) bool { return !s.reached(counts) })
}

// Progress returns how many events have been acknowledged, and how many delivered.
func (r *Run) Progress() (acknowledged, delivered uint64) {
	for _, count := range r.Acknowledged() {
		acknowledged += count
	}
	for _, s := range r.subscribers {
		delivered += s.deliveries()
	}
	return acknowledged, delivered
}

// Stop ends publishing, waits for what is on its way, and reports. The error is for events that
// were refused or never acknowledged, and for subscriptions that were ended.
func (r *Run) Stop() (Report, error) {
	r.stop()
	r.publishing.Wait()
	var sent []uint64
	for _, p := range r.publishers {
		sent = append(sent, p.sent)
	}
	acknowledged := func() bool { return slices.Equal(r.Acknowledged(), sent) }
	ended := r.await(func() bool { return r.failed.Err() != nil || acknowledged() && r.Reached(sent) })
	if !acknowledged() {
		r.fail(errors.New("some events were never acknowledged"))
	}
	failure := context.Cause(r.failed)
	r.abort()
	return r.report(ended.Sub(r.began)), failure
}

// await waits until done, or until nothing has moved for too long. It returns when anything last did.
func (r *Run) await(done func() bool) (moved time.Time) {
	var before uint64
	for moved = time.Now(); time.Since(moved) < r.plan.Patience; time.Sleep(time.Millisecond) {
		if done() {
			return time.Now()
		}
		if acknowledged, delivered := r.Progress(); acknowledged+delivered != before {
			before, moved = acknowledged+delivered, time.Now()
		}
	}
	return moved
}
