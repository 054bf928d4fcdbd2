// Package hub is the inside of a broker, whatever its clients and peers are connected by. It owns
// the routing node, and carries events from publishers and from other brokers to subscribers.
//
// Follow an event through publisher.go, pass.go and the queue package; on its way from another
// broker it starts in inbound.go. Subscriptions are in subscription.go. Durable topics leave
// these paths for a Store, in store.go, durable.go and wildcard.go.
package hub

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/siftbus/siftbus/broker/queue"
	"github.com/siftbus/siftbus/internal/wait"
	"github.com/siftbus/siftbus/routing"
)

// Limits bounds what clients can ask of a hub.
type Limits struct {
	EventBytes      int
	EventDepth      int
	Subscriptions   int
	SubscriberQueue int // bytes, for one connection
	TotalQueue      int // bytes, for all of them
}

// Transmitter queues packets on the links to other brokers.
type Transmitter interface {
	Transmit(link routing.Boot, p *routing.Packet)
}

// Hub is safe for many goroutines.
type Hub struct {
	name   string
	limits Limits
	links  Transmitter
	store  Store
	queues *queue.Pool
	log    *slog.Logger
	toLog  chan routing.Notice // so that a stuck log never holds the lock
	counts counters

	forgetAfter time.Duration
	repeats     routing.Repeats
	local       localTable
	accounts    accounts
	samples     samples
	durable     atomic.Pointer[[]string] // the node's list
	moreToFlush wait.Bell
	started     time.Time
	lastPass    atomic.Int64 // when it ended, by clock

	// mu guards the node and what follows. Matching runs outside it.
	mu          sync.Mutex
	changed     sync.Cond
	node        *routing.Node
	subscribers map[*Subscriber]struct{}
	unanswered  map[*Publisher]struct{} // publishers with open tickets
	inboxes     map[inboxKey]*inbox
	stopped     bool
}

type counters struct {
	published, received, delivered, unmatched, refused, overtaken atomic.Uint64
	matching                                                      atomic.Int64 // nanoseconds
}

// New returns a hub, which does nothing on its own until Run is called.
func New(config routing.Config, limits Limits, links Transmitter, log *slog.Logger) *Hub {
	h := &Hub{
		name:        config.Name,
		log:         log,
		started:     time.Now(),
		toLog:       make(chan routing.Notice, 1024),
		limits:      limits,
		links:       links,
		queues:      queue.NewPool(limits.SubscriberQueue, limits.TotalQueue, routing.Patience),
		forgetAfter: max(config.ForgetAfter, routing.DefaultForgetAfter),
		moreToFlush: wait.NewBell(),
		subscribers: map[*Subscriber]struct{}{},
		unanswered:  map[*Publisher]struct{}{},
		inboxes:     map[inboxKey]*inbox{},
	}
	h.local.init()
	h.changed.L = &h.mu
	h.node = routing.NewNode(config, (*host)(h), time.Now())
	h.learnDurable()
	return h
}

func (h *Hub) clock() time.Duration { return time.Since(h.started) }

// Run keeps the node's time until ctx is done.
func (h *Hub) Run(ctx context.Context) {
	tick, renew, age := time.Tick(routing.TickInterval), time.Tick(time.Second), time.Tick(h.forgetAfter)
	go h.logNotices(ctx)
	for {
		select {
		case <-tick:
			h.Do(func(n *routing.Node) { n.Tick(time.Now()) })
		case <-h.moreToFlush:
			h.Do(func(*routing.Node) {})
		case <-renew:
			h.samples.renew()
		case <-age:
			h.repeats.Age()
		case <-ctx.Done():
			h.Do(func(*routing.Node) { h.stopped = true })
			return
		}
	}
}

func (h *Hub) logNotices(ctx context.Context) {
	for {
		select {
		case notice := <-h.toLog:
			level := slog.LevelWarn
			if notice.Kind == routing.CaughtUp {
				level = slog.LevelInfo
			}
			h.log.Log(ctx, level, notice.Message, "peer", notice.Broker)
		case <-ctx.Done():
			return
		}
	}
}

// Do runs f as the node's only caller. It must be quick, as publishers wait for it.
func (h *Hub) Do(f func(*routing.Node)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	f(h.node)
	if len(h.node.Durable()) != len(h.Durable()) {
		h.learnDurable()
	}
	if h.node.Flush() {
		h.moreToFlush.Ring()
	}
	h.changed.Broadcast()
}

// Await waits until a condition on the node holds, and reports false if ctx or the hub ends first.
// It notices the end of ctx at the next tick.
func (h *Hub) Await(ctx context.Context, holds func(*routing.Node) bool) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	for !holds(h.node) {
		if h.stopped || ctx.Err() != nil {
			return false
		}
		h.changed.Wait()
	}
	return true
}

// AwaitAnswered waits until every event published here has reached its homes.
func (h *Hub) AwaitAnswered(ctx context.Context) bool {
	return h.Await(ctx, func(*routing.Node) bool { return len(h.unanswered) == 0 })
}

// host is the hub as the node sees it. Its methods run under the hub's lock.
type host Hub

func (h *host) Transmit(link routing.Boot, p *routing.Packet) { h.links.Transmit(link, p) }

func (h *host) Accept(in *routing.Inbound) { (*Hub)(h).accept(in) }

func (h *host) Notify(notice routing.Notice) {
	if notice.ConcernsAll() { // the others are about a span of time, which may concern nobody
		select {
		case h.toLog <- notice:
		default:
		}
	}
	for s := range h.subscribers {
		s.notify(notice)
	}
}

func (h *host) Reassigned() {
	for p := range h.unanswered {
		go p.followAssignment()
	}
}
