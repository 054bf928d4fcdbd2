package queue

import (
	"container/list"
	"context"
	"io"
	"sync"
	"time"

	"github.com/siftbus/siftbus/internal/wait"
	"github.com/siftbus/siftbus/proto/wire"
)

// Queue is one connection's events and notices, already encoded as SubscribeResponses.
// Many goroutines may put, and one takes.
type Queue struct {
	pool   *Pool
	filled wait.Bell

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
	q.filled.Ring()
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

// nextRoom returns a channel that is closed when something has been taken.
func (q *Queue) nextRoom() <-chan struct{} {
	if q.room == nil {
		q.room = make(chan struct{})
	}
	return q.room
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
