package queue

import "github.com/siftbus/siftbus/proto/wire"

// Durable events share a queue's order and nothing else. They are never dropped and never count
// against live events, since their senders can stop at any place and go on from it later.

const (
	durableLimit = 4 << 20
	// durableShare is the part of a pool's limit past which a queue takes one response at a time.
	durableShare = 4
)

// PutDurable queues an encoded response of events, and takes over its buffer. The caller heeds
// Full and Crowded.
func (q *Queue) PutDurable(response *[]byte) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.ended != nil {
		wire.Pool.Put(response)
		return
	}
	q.chunks.PushBack(&chunk{buffer: response, durable: true})
	q.chargeDurable(cap(*response) + chunkOverhead)
	q.wake()
}

func (q *Queue) chargeDurable(bytes int) {
	q.durableBytes += bytes
	q.pool.durableBytes.Add(int64(bytes))
}

func (q *Queue) durableOver(limit int) bool {
	return q.durableBytes+q.noticeBytes >= limit ||
		q.durableBytes > 0 && q.pool.durableBytes.Load() > int64(q.pool.totalLimit/durableShare)
}

// Full reports that no more durable events should be put.
func (q *Queue) Full() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.durableOver(durableLimit)
}

// Crowded returns nil unless the queue is half Full, and then a channel that is closed when
// something has been taken.
func (q *Queue) Crowded() <-chan struct{} {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.durableOver(durableLimit / 2) {
		return nil
	}
	return q.nextRoom()
}
