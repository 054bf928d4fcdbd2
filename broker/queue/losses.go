package queue

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/siftbus/siftbus/event"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
	"github.com/siftbus/siftbus/proto/wire"
)

// losses counts, by subscription, the events that a queue has dropped.
type losses struct {
	lagging bool              // it paces nobody until it is empty
	missed  map[uint64]uint64 // not yet reported; while there are any, new events are dropped too
	dropped map[uint64]uint64 // in all
}

func (q *Queue) miss(subscriptions []byte, cause Cause) {
	if q.missed == nil {
		q.missed = map[uint64]uint64{}
	}
	for len(subscriptions) > 0 {
		id, size := binary.Uvarint(subscriptions)
		subscriptions = subscriptions[size:]
		q.missed[id]++
		q.pool.dropped[cause].Add(1)
	}
}

func (q *Queue) missDelivery(d *Delivery) {
	if d.Subscriptions == nil {
		q.missNamed(d.Events, SlowReader)
	} else {
		q.miss(d.Subscriptions, SlowReader)
	}
}

// missNamed counts events against the subscriptions that they name.
func (q *Queue) missNamed(events event.Pack, cause Cause) {
	var e event.Event
	for len(events) > 0 {
		var subscriptions []byte
		subscriptions, events, _ = events.Next(&e)
		q.miss(subscriptions, cause)
	}
}

// reportMissed queues a gap, with its exact count, at the place of the missing events.
func (q *Queue) reportMissed() {
	if q.missed == nil {
		return
	}
	if q.dropped == nil {
		q.dropped = map[uint64]uint64{}
	}
	byCount := map[uint64][]uint64{}
	for id, count := range q.missed {
		q.dropped[id] += count
		byCount[count] = append(byCount[count], id)
	}
	q.missed = nil
	for _, count := range slices.Sorted(maps.Keys(byCount)) {
		slices.Sort(byCount[count])
		q.notify(&pb.Notice{
			Kind: pb.NoticeKind_NOTICE_KIND_GAP, Subscriptions: byCount[count], Lost: count,
			Message: fmt.Sprintf("%d events were dropped because this subscriber read too slowly", count),
		})
	}
}

// shed drops the queued live events, and keeps the rest.
func (q *Queue) shed() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.lagging = true
	for range q.chunks.Len() {
		if q.chunks.Front().Value.(*chunk).durable {
			q.chunks.MoveToBack(q.chunks.Front())
			continue
		}
		c := q.remove(q.chunks.Front())
		q.missNamed((*c.buffer)[:c.events], BrokerFull)
		if notices := (*c.buffer)[c.events:]; len(notices) > 0 {
			kept := q.push(&chunk{}, len(notices))
			*kept.buffer = append(*kept.buffer, notices...)
			q.noticeBytes += len(notices)
		}
		wire.Pool.Put(c.buffer)
	}
	if q.ended != nil {
		q.reportMissed()
	}
	q.signalRoom()
	q.wake()
}

// Dropped counts the events that one subscription has lost here.
func (q *Queue) Dropped(subscription uint64) uint64 {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.dropped[subscription] + q.missed[subscription]
}

// Forget drops the counts of a subscription that has ended.
func (q *Queue) Forget(subscription uint64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.dropped, subscription)
	delete(q.missed, subscription)
}
