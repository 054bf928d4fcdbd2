// Package queue holds what waits for each subscriber's connection, and applies the slow-reader
// rule: a full queue paces publishers while its oldest event is young. Once that event is old,
// this subscriber alone loses events, is told how many, and paces nobody until it has caught up.
package queue

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/siftbus/siftbus/internal/wait"
)

// Pool is all the queues of a broker, which share one limit.
type Pool struct {
	queueLimit, totalLimit int
	patience               time.Duration

	bytes, durableBytes atomic.Int64
	dropped             [2]atomic.Uint64 // by Cause

	mu     sync.Mutex
	queues map[*Queue]struct{}
}

// Cause is why events were dropped.
type Cause int

const (
	SlowReader Cause = iota // its own queue was full
	BrokerFull              // the queues together were, and its events were the oldest
)

// NewPool sets the bytes that one queue and all of them may hold, and how old a full queue's
// oldest event may be while publishers still wait for it.
func NewPool(queueLimit, totalLimit int, patience time.Duration) *Pool {
	return &Pool{queueLimit: queueLimit, totalLimit: totalLimit, patience: patience, queues: map[*Queue]struct{}{}}
}

// NewQueue returns an empty queue, which must be closed.
func (p *Pool) NewQueue() *Queue {
	q := &Queue{pool: p, filled: wait.NewBell()}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.queues[q] = struct{}{}
	return q
}

// Bytes is the memory that the queues hold.
func (p *Pool) Bytes() int { return int(p.bytes.Load() + p.durableBytes.Load()) }

// Dropped counts the deliveries that were lost for a cause.
func (p *Pool) Dropped(cause Cause) uint64 { return p.dropped[cause].Load() }

func (p *Pool) full() bool { return int(p.bytes.Load()) > p.totalLimit }

// makeRoom waits until the queues are within their shared limit. The one with the oldest event
// sheds first, as soon as that event is old or its reader has stopped counting.
func (p *Pool) makeRoom() {
	for p.full() {
		q, since, lagging := p.oldest()
		if q == nil {
			return
		}
		if wait := p.patience - time.Since(since); wait > 0 && !lagging {
			time.Sleep(min(wait, roomCheck))
		} else {
			q.shed()
		}
	}
}

const roomCheck = 5 * time.Millisecond

func (p *Pool) oldest() (oldest *Queue, since time.Time, lagging bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for q := range p.queues {
		q.mu.Lock()
		if at, ok := q.oldestEvent(); ok && (oldest == nil || at.Before(since)) {
			oldest, since, lagging = q, at, q.lagging
		}
		q.mu.Unlock()
	}
	return oldest, since, lagging
}
