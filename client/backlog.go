package client

import (
	"container/list"
	"context"
	"fmt"
	"time"

	"github.com/siftbus/siftbus/event"
)

// A client's subscriptions share one stream, so they follow the broker's rule among themselves:
// a full backlog holds the stream back, unless that would starve the others, and then the
// subscription with the oldest event loses what it has not read, and is told how much.
// A durable one falls back to its cursor instead.
const (
	// soleBacklog is small, as the broker's queue is behind it and nobody else is held up.
	soleBacklog   = 1 << 20
	sharedBacklog = 64 << 20
	// backlogPatience is below the broker's, which would drop everybody's events.
	backlogPatience = time.Second
	entryOverhead   = 128
)

// backlog is what a subscription has been sent and its reader has not taken.
type backlog struct {
	waiting list.List // of *entry
	bytes   int
	byKey   map[latestKey]*list.Element
	arrived signal

	reading event.Pack // the reader's own
}

type latestKey struct{ topic, key string }

// entry is events, still encoded, or a notice.
type entry struct {
	events event.Pack
	own    bool // more may be appended
	key    *latestKey
	notice error
	since  time.Time
}

// smallEntry bounds the entries into which events are copied.
const smallEntry = 32 << 10

func (s *Subscription) push(e *entry) {
	e.since = time.Now()
	element := s.waiting.PushBack(e)
	s.charge(len(e.events) + entryOverhead)
	if e.key != nil {
		if old := s.byKey[*e.key]; old != nil {
			s.remove(old)
		} else if s.byKey == nil {
			s.byKey = map[latestKey]*list.Element{}
		}
		s.byKey[*e.key] = element
	}
	s.arrived.notify()
}

func (s *Subscription) charge(bytes int) {
	s.bytes += bytes
	s.subscriber.bytes += bytes
}

func (s *Subscription) remove(element *list.Element) *entry {
	e := s.waiting.Remove(element).(*entry)
	s.charge(-len(e.events) - entryOverhead)
	if e.key != nil {
		delete(s.byKey, *e.key)
	}
	return e
}

// pushCopy adds one event without keeping the response that it came in.
func (s *Subscription) pushCopy(e *Event) {
	if s.latest && len(e.Key) > 0 {
		s.push(&entry{events: event.Pack(nil).Append(e), key: &latestKey{e.Topic, string(e.Key)}})
		return
	}
	if last := s.waiting.Back(); last != nil {
		if tail := last.Value.(*entry); tail.own && len(tail.events) < smallEntry {
			before := len(tail.events)
			tail.events = tail.events.Append(e)
			s.charge(len(tail.events) - before)
			return
		}
	}
	s.push(&entry{events: event.Pack(nil).Append(e), own: true})
}

func (s *Subscription) next(ctx context.Context, e *Event) error {
	if len(s.reading) == 0 || s.closed.Load() {
		if err := s.take(ctx); err != nil {
			return err
		}
	}
	e.Headers = nil // the last event's are the caller's now
	_, rest, err := s.reading.Next(e)
	if s.reading = rest; s.position != nil {
		s.position.hand(e)
	}
	return err
}

func (s *Subscription) take(ctx context.Context) error {
	sb := s.subscriber
	sb.mu.Lock()
	defer sb.mu.Unlock()
	s.reading = nil
	for ctx.Err() == nil && s.waiting.Len() == 0 && s.ended == nil {
		s.refill()
		_ = s.arrived.wait(ctx, &sb.mu)
	}
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case s.waiting.Len() == 0:
		return s.ended
	}
	e := s.remove(s.waiting.Front())
	sb.taken.notify()
	s.reading = e.events
	s.position.handNotice(e.notice)
	return e.notice
}

// makeRoom waits until the client's backlogs may grow. It is called with the lock held.
func (sb *subscriber) makeRoom(ctx context.Context) {
	for ctx.Err() == nil {
		shared := sb.bytes >= soleBacklog && sb.shared()
		if sb.bytes < soleBacklog || sb.bytes < sharedBacklog && (shared || sb.anyLatest) {
			return
		}
		if !shared {
			_ = sb.taken.wait(ctx, &sb.mu)
			continue
		}
		if sb.relieve() {
			continue
		}
		slowest, since := sb.slowest()
		if slowest == nil {
			return
		}
		if wait := backlogPatience - time.Since(since); wait > 0 {
			waiting, cancel := context.WithTimeout(ctx, wait)
			_ = sb.taken.wait(waiting, &sb.mu)
			cancel()
		} else {
			slowest.shed()
		}
	}
}

// shared reports whether holding the stream back would hold up anyone but the one reader who can
// make room: another subscription, or a call that waits for the broker's answer.
func (sb *subscriber) shared() bool {
	if len(sb.all) == 1 && sb.changes+len(sb.leaving) == 0 {
		for _, sole := range sb.all {
			return sole.bytes < sb.bytes // the rest is left to subscriptions that have ended
		}
	}
	return true
}

func (sb *subscriber) slowest() (slowest *Subscription, since time.Time) {
	for _, s := range sb.all {
		for element := s.waiting.Front(); element != nil && !s.resumable(); element = element.Next() {
			if e := element.Value.(*entry); e.notice == nil {
				if slowest == nil || e.since.Before(since) {
					slowest, since = s, e.since
				}
				break
			}
		}
	}
	return slowest, since
}

// shed drops the unread events, and leaves a gap with their number.
func (s *Subscription) shed() {
	gap := &Notice{Kind: Gap}
	for range s.waiting.Len() {
		e := s.remove(s.waiting.Front())
		count, _ := e.events.Count()
		gap.Lost += uint64(count)
		if e.notice != nil {
			s.push(e)
		}
	}
	gap.Message = fmt.Sprintf("%d events were dropped because this subscription was read too slowly", gap.Lost)
	s.push(&entry{notice: gap})
}
