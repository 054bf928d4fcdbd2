package relay

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/siftbus/siftbus/bridge/durable/feed"
	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/internal/wait"
	"github.com/siftbus/siftbus/proto/direct"
	peerv1 "github.com/siftbus/siftbus/proto/siftbus/peer/v1"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

// appender makes one call at a time, with whatever has gathered, which keeps events in order.
type appender struct {
	mu      sync.Mutex
	room    sync.Cond
	waiting []*batch
	bytes   int
	running bool

	// The sender's own.
	target *target
	conn   *direct.Conn
}

type batch struct {
	events event.Pack
	count  int
	since  time.Time
	done   func([]*pb.Refusal)
}

const (
	waitingBytes = 32 << 20
	callBytes    = 4 << 20
	// failOverTime is how long after its arrival a batch is still sent, or sent again.
	failOverTime = 10 * time.Second
)

// Append stores events at the nearest broker with Kafka. If that one dies they are sent to the
// next, and may then be stored twice.
func (r *Relay) Append(events event.Pack, done func([]*pb.Refusal)) {
	b := &batch{events: events, since: time.Now(), done: done}
	b.count, _ = events.Count()
	a := &r.appends
	a.mu.Lock()
	defer a.mu.Unlock()
	for a.bytes >= waitingBytes {
		a.room.Wait()
	}
	if a.waiting, a.bytes = append(a.waiting, b), a.bytes+len(events); !a.running {
		a.running = true
		go func() {
			for batches := a.next(); len(batches) > 0; batches = a.next() {
				r.send(batches)
			}
		}()
	}
}

func (a *appender) next() (batches []*batch) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for size := 0; len(a.waiting) > 0 && size < callBytes; a.waiting[0], a.waiting = nil, a.waiting[1:] {
		b := a.waiting[0]
		batches, size, a.bytes = append(batches, b), size+len(b.events), a.bytes-len(b.events)
	}
	a.running = len(batches) > 0
	a.room.Broadcast()
	return batches
}

// send stores batches, in calls of about callBytes however large each is, and answers them.
func (r *Relay) send(batches []*batch) {
	var events event.Pack
	for _, b := range batches {
		events = append(events, b.events...)
	}
	var failures []*pb.Error // by event
	for deadline := batches[0].since.Add(failOverTime); len(events) > 0; {
		rest, count := events, 0
		for ; len(rest) > 0 && len(events)-len(rest) < callBytes; count++ {
			_, rest, _ = rest.Cut()
		}
		failures = append(failures, r.store(events[:len(events)-len(rest)], count, deadline)...)
		events = rest
	}
	for _, b := range batches {
		var refused []*pb.Refusal
		for index, why := range failures[:b.count] {
			if why != nil {
				refused = append(refused, &pb.Refusal{Index: uint32(index), Error: why})
			}
		}
		failures = failures[b.count:]
		b.done(refused)
	}
}

// store tries one call until the deadline, and returns for each event why it failed, or nil.
func (r *Relay) store(events event.Pack, count int, deadline time.Time) []*pb.Error {
	var answer *peerv1.AppendResponse
	err := errors.New("the broker that has it is too slow")
	for time.Now().Before(deadline) {
		if answer, err = r.call(&peerv1.AppendRequest{Events: events}); err == nil || errors.Is(err, errNone) || !wait.For(r.ctx, lookEvery) {
			break
		}
	}
	if err != nil {
		return slices.Repeat([]*pb.Error{feed.Unavailable(err)}, count)
	}
	failures := make([]*pb.Error, count)
	for _, refusal := range answer.Refused {
		if int(refusal.Index) < count {
			failures[refusal.Index] = refusal.Error
		}
	}
	return failures
}

func (r *Relay) call(request *peerv1.AppendRequest) (*peerv1.AppendResponse, error) {
	a := &r.appends
	if a.target == nil || a.target.ctx.Err() != nil {
		t, conn, err := r.dial()
		if err != nil {
			return nil, err
		}
		// Its own context, so that a connection that has failed is closed and not used again.
		a.target, a.conn = &target{Member: t.Member}, conn
		a.target.ctx, a.target.cancel = context.WithCancel(t.ctx)
		context.AfterFunc(a.target.ctx, conn.Close)
	}
	ctx, cancel := context.WithTimeout(a.target.ctx, callTimeout)
	defer cancel()
	answer, err := peerv1.NewPeerServiceClient(a.conn).Append(ctx, request)
	if err != nil {
		defer a.target.cancel()
		return nil, a.target.failure(err)
	}
	return answer, nil
}
