package hub

import (
	"math"
	"sync"
	"time"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/routing"
)

// pass takes some of one publisher's events through this broker: each is read once, sorted for
// the other brokers, and matched against the subscriptions here. Passes run in parallel, on the
// goroutines that bring the events. Nothing blocks until the end, when the tables are let go.
type pass struct {
	hub        *Hub
	began      time.Duration
	group      *sync.WaitGroup
	origin     routing.Origin
	ledger     *routing.Ledger
	sorting    bool
	assignment uint64

	event   event.Event
	reader  event.Reader
	sorter  routing.Sorter
	matches []*subscription
	fanout  fanout

	events, unmatched int
}

// anyDepth is for events that their entry has checked, perhaps against another limit than ours.
const anyDepth = math.MaxInt32

var passes = sync.Pool{New: func() any { return &pass{reader: event.Reader{MaxDepth: anyDepth}} }}

// beginDelivery starts a pass for events that another broker has matched.
func (h *Hub) beginDelivery(origin routing.Origin) *pass {
	p := passes.Get().(*pass)
	p.hub, p.origin, p.sorting = h, origin, false
	p.ledger = h.repeats.Of(origin.Publisher)
	p.ledger.Lock()
	h.local.swapping.RLock()
	p.began, p.group = h.clock(), h.local.passes
	p.group.Add(1)
	return p
}

// beginPass starts a pass for events that must be sorted too.
func (h *Hub) beginPass(origin routing.Origin, role routing.Role) *pass {
	p := h.beginDelivery(origin)
	p.sorting, p.assignment = true, p.sorter.Begin(h.node, origin, role)
	p.origin = p.sorter.Origin()
	return p
}

// sort takes the event that the reader has read.
func (p *pass) sort() {
	if order, here := p.sorter.Sort(&p.reader); here {
		p.match(order)
	} else {
		p.events++
	}
}

// match finds the subscriptions here that want the event that the reader has read.
func (p *pass) match(order uint64) {
	p.events++
	if p.matches = p.hub.local.appendMatches(p.matches[:0], &p.reader); len(p.matches) == 0 {
		p.unmatched++
		return
	}
	switch p.ledger.Admit(&p.origin, order, p.event.ID.Sequence) {
	case routing.Deliver:
		p.fanout.add(&p.event, p.matches)
	case routing.Overtaken:
		p.fanout.lose(p.matches)
		p.hub.counts.overtaken.Add(uint64(len(p.matches)))
	case routing.Repeat:
	}
}

// A pass ends early when it has gathered much or run long, as changes to the tables wait for it.
const (
	passEvents  = 8192
	passMatches = 1 << 15
	passTime    = 4 * time.Millisecond
)

func (p *pass) full() bool {
	return p.events >= passEvents || p.fanout.matches >= passMatches ||
		p.events%64 == 63 && p.hub.clock()-p.began > passTime
}

// leisure is a pause between passes which shows that no events were waiting for the broker.
const leisure = 5 * time.Microsecond

// end gives the sorted events to send, if there are any, and queues those for subscribers here.
func (p *pass) end(send func(*routing.Node, routing.Sorted)) {
	h := p.hub
	var sorted routing.Sorted
	if p.sorting {
		sorted = p.sorter.End()
	}
	p.fanout.count()
	h.local.swapping.RUnlock()
	h.counts.matching.Add(int64(h.clock() - p.began))
	h.counts.unmatched.Add(uint64(p.unmatched))
	h.counts.delivered.Add(uint64(p.fanout.matches))

	if !sorted.Empty() {
		h.Do(func(n *routing.Node) { send(n, sorted) })
	}
	p.fanout.queue(p.began-time.Duration(h.lastPass.Load()) > leisure)
	h.lastPass.Store(int64(h.clock()))
	p.ledger.Unlock()
	p.group.Done()
	p.hub, p.ledger, p.events, p.unmatched = nil, nil, 0, 0
	passes.Put(p)
}
