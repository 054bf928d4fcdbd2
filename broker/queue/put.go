package queue

import (
	"time"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/proto/wire"
)

// Delivery is one event for some of a connection's subscriptions, or else, if Subscriptions is
// nil, a few events that already name theirs.
type Delivery struct {
	Events        event.Pack
	Subscriptions []byte     // their ids, as varints
	Latest        *LatestKey // if set, it replaces the queued event with the same key
}

// LatestKey says which events of a subscription replace each other.
type LatestKey struct {
	Subscription uint64
	Topic, Key   string
}

func (d *Delivery) size() int { return len(d.Events) + len(d.Subscriptions) + event.DeliveryOverhead }

func (d *Delivery) appendTo(response event.Pack) event.Pack {
	if d.Subscriptions == nil {
		return append(response, d.Events...)
	}
	return response.AppendDelivery(d.Events, d.Subscriptions)
}

// OfferTo gives the queue a way to send a response past its taker. Offer must not wait.
func (q *Queue) OfferTo(offer func(response []byte) (taken bool)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.offer = offer
}

// Put queues events. If there is no room, it waits for a reader that is keeping up, and drops
// them for one that is not. A caller at leisure sends them itself if it can, which is quicker than
// waking the taker but lets nothing gather.
func (q *Queue) Put(deliveries []Delivery, atLeisure bool) {
	q.pool.makeRoom()
	ahead := 0
	for i := range deliveries {
		ahead += deliveries[i].size()
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	for i := range deliveries {
		d := &deliveries[i]
		if d.Latest != nil {
			if queued := q.latest[*d.Latest]; queued != nil {
				wire.Pool.Put(q.remove(queued).buffer)
			}
		}
		for q.bytes >= q.pool.queueLimit && !q.lagging && q.ended == nil {
			q.pace()
		}
		switch {
		case q.ended != nil:
			return
		case q.bytes >= q.pool.queueLimit || q.missed != nil:
			q.missDelivery(d)
		default:
			c := q.tail(d.size(), ahead, d.Latest)
			*c.buffer = d.appendTo(*c.buffer)
			c.events = len(*c.buffer)
		}
		ahead -= d.size()
	}
	if only := q.chunks.Front(); atLeisure && q.awaited && q.offer != nil && q.missed == nil &&
		q.chunks.Len() == 1 && q.offer(*only.Value.(*chunk).buffer) {
		wire.Pool.Put(q.remove(only).buffer)
		return
	}
	q.wake()
}

// pace waits until something is taken, or until the oldest event is too old to wait for.
func (q *Queue) pace() {
	since, _ := q.oldestEvent()
	wait := q.pool.patience - time.Since(since)
	if q.lagging = wait <= 0; q.lagging {
		return
	}
	room := q.nextRoom()
	q.wake()
	q.mu.Unlock()
	defer q.mu.Lock()
	select {
	case <-room:
	case <-time.After(wait):
	}
}

func (q *Queue) oldestEvent() (since time.Time, ok bool) {
	for e := q.chunks.Front(); e != nil; e = e.Next() {
		if c := e.Value.(*chunk); c.events > 0 {
			return c.since, true
		}
	}
	return time.Time{}, false
}

// tail returns a chunk with room for an event. Ahead is the size of it and those that follow.
func (q *Queue) tail(size, ahead int, latest *LatestKey) *chunk {
	if last := q.chunks.Back(); last != nil && latest == nil {
		c := last.Value.(*chunk)
		if used := len(*c.buffer); c.events == used && c.latest == nil && used+size <= wire.BatchBytes {
			if cap(*c.buffer)-used < size {
				q.grow(c, min(ahead, wire.BatchBytes-used))
			}
			return c
		}
	}
	if latest != nil {
		ahead = size
	}
	return q.push(&chunk{latest: latest}, max(size, min(ahead, wire.BatchBytes)))
}
