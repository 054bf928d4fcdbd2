package queue

import (
	"container/list"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/siftbus/siftbus/event"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
	"github.com/siftbus/siftbus/proto/wire"
)

// Queue is one connection's events and notices, already encoded as SubscribeResponses.
// Many goroutines may put, and one takes.
type Queue struct {
	pool   *Pool
	filled chan struct{}

	mu           sync.Mutex
	chunks       list.List // of *chunk
	bytes        int
	noticeBytes  int
	durableBytes int // apart from bytes
	latest       map[LatestKey]*list.Element
	room         chan struct{} // closed when something is taken, if anyone waits
	ended        error
	awaited      bool // the taker has sent everything, and waits for more
	offer        func(response []byte) (taken bool)

	losses
}

// chunk is one response: events, and then notices.
type chunk struct {
	buffer  *[]byte
	events  int // how many of its bytes are events
	since   time.Time
	latest  *LatestKey // set if it is one event that a later one may replace
	durable bool       // it is only durable events, and its events and since are not set
}

// chunkOverhead is charged for each chunk beside its buffer.
const chunkOverhead = 192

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
			q.miss(d.Subscriptions, SlowReader)
			q.missNamed(d.Events, SlowReader)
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
	if q.room == nil {
		q.room = make(chan struct{})
	}
	room := q.room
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

func (q *Queue) push(c *chunk, size int) *chunk {
	c.since, c.buffer = time.Now(), wire.Grow(nil, size)
	q.charge(cap(*c.buffer) + chunkOverhead)
	element := q.chunks.PushBack(c)
	if c.latest != nil {
		if q.latest == nil {
			q.latest = map[LatestKey]*list.Element{}
		}
		q.latest[*c.latest] = element
	}
	return c
}

func (q *Queue) grow(c *chunk, more int) {
	before := cap(*c.buffer)
	c.buffer = wire.Grow(c.buffer, more)
	q.charge(cap(*c.buffer) - before)
}

func (q *Queue) remove(element *list.Element) *chunk {
	c := q.chunks.Remove(element).(*chunk)
	if c.durable {
		q.chargeDurable(-cap(*c.buffer) - chunkOverhead)
		return c
	}
	q.charge(-cap(*c.buffer) - chunkOverhead)
	q.noticeBytes -= len(*c.buffer) - c.events
	if c.latest != nil {
		delete(q.latest, *c.latest)
	}
	return c
}

func (q *Queue) charge(bytes int) {
	q.bytes += bytes
	q.pool.bytes.Add(int64(bytes))
}

func (q *Queue) wake() {
	q.awaited = false
	select {
	case q.filled <- struct{}{}:
	default:
	}
}

// maxNoticeBytes is room for the confirmations of as many subscriptions as a broker holds.
const maxNoticeBytes = 64 << 20

// ErrUnread ends a stream that keeps causing notices and does not read them.
var ErrUnread = errors.New("over the limit of 64 MiB of unread notices")

// Notify queues a notice, which is never dropped and never waits. If before is not nil, it runs
// first, with nothing put or taken between the two.
func (q *Queue) Notify(notice *pb.Notice, before func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if before != nil {
		before()
	}
	if q.noticeBytes > maxNoticeBytes {
		q.discard(ErrUnread)
	}
	if q.ended == nil {
		q.notify(notice)
	}
}

func (q *Queue) notify(notice *pb.Notice) {
	encoded, err := proto.Marshal(&pb.SubscribeResponse{Notices: []*pb.Notice{notice}})
	if err != nil {
		q.discard(err)
		return
	}
	var c *chunk
	if last := q.chunks.Back(); last != nil {
		c = last.Value.(*chunk)
	}
	if c == nil || c.latest != nil || c.durable || len(*c.buffer)+len(encoded) > wire.BatchBytes {
		c = q.push(&chunk{}, len(encoded))
	}
	q.grow(c, len(encoded))
	*c.buffer = append(*c.buffer, encoded...)
	q.noticeBytes += len(encoded)
	q.wake()
}

// Take waits for the next SubscribeResponse. Its buffer belongs to wire.Pool. Once the queue has
// ended and is empty, Take returns why it ended.
func (q *Queue) Take(ctx context.Context) (*[]byte, error) {
	for {
		if response, err := q.take(); response != nil || err != nil {
			return response, err
		}
		select {
		case <-q.filled:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// mergeBelow is small, so that events which may be replaced stay queued until they can be sent.
const mergeBelow = 16 << 10

func (q *Queue) take() (response *[]byte, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for eventsOnly := true; eventsOnly && q.chunks.Len() > 0; {
		front := q.chunks.Front()
		if response != nil && len(*response)+len(*front.Value.(*chunk).buffer) > mergeBelow {
			break
		}
		c := q.remove(front)
		if eventsOnly = c.durable || c.events == len(*c.buffer); response == nil {
			response = c.buffer
		} else {
			response = wire.Grow(response, len(*c.buffer))
			*response = append(*response, *c.buffer...)
			wire.Pool.Put(c.buffer)
		}
	}
	if q.bytes == 0 {
		q.lagging = false
	}
	// Resuming at half full gives one long gap, where resuming at once would give many short ones.
	if q.bytes <= q.pool.queueLimit/2 {
		q.reportMissed()
	}
	q.signalRoom()
	if q.awaited = response == nil && q.chunks.Len() == 0; q.awaited {
		return nil, q.ended
	}
	return response, nil
}

func (q *Queue) signalRoom() {
	if q.room != nil {
		close(q.room)
		q.room = nil
	}
}

// End takes nothing more. What is queued can still be taken, and then Take returns cause.
func (q *Queue) End(cause error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.ended == nil {
		q.reportMissed()
		q.ended = cause
	}
	q.signalRoom()
	q.wake()
}

// Close drops what is queued.
func (q *Queue) Close() {
	q.pool.mu.Lock()
	delete(q.pool.queues, q)
	q.pool.mu.Unlock()
	q.mu.Lock()
	defer q.mu.Unlock()
	q.discard(io.ErrClosedPipe)
}

func (q *Queue) discard(cause error) {
	for q.chunks.Len() > 0 {
		wire.Pool.Put(q.remove(q.chunks.Front()).buffer)
	}
	q.ended, q.missed = cause, nil
	q.signalRoom()
	q.wake()
}
