package durable

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/siftbus/siftbus/bridge/durable/feed"
	"github.com/siftbus/siftbus/proto/cursor"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

const recreated = "the topic was deleted and made again, with whatever had not been read"

// position is where a subscription starts, and what it has lost on the way there.
type position struct {
	next []int64
	gap  string
	err  error
}

func (t *topic) admit() {
	t.mu.Lock()
	arrivals := t.arrivals
	t.arrivals = nil
	t.mu.Unlock()
	if len(arrivals) == 0 {
		return
	}
	ctx, cancel := t.store.request()
	defer cancel()
	now := time.Now()
	l, err := t.look(ctx, true)
	positions := make([]position, len(arrivals))
	for i, s := range arrivals {
		switch {
		case err != nil:
			positions[i].err = err
		case s.asked.Cursor != "":
			positions[i] = l.resume(ctx, s.asked.Cursor)
		default:
			positions[i].next, positions[i].err = l.start(ctx, s.asked.Start, now)
		}
	}
	if err == nil {
		t.mu.Lock()
		if t.follow(l); t.main == nil {
			t.main = t.newReader(slices.Clone(t.ends))
			t.main.start()
		}
		t.mu.Unlock()
	}
	for i, s := range arrivals {
		t.confirm(s, positions[i])
	}
}

// resume moves a cursor into what the topic still has.
func (l *layout) resume(ctx context.Context, text string) position {
	c, err := cursor.Parse(text)
	if err != nil {
		return position{err: err}
	}
	starts, err := l.at(ctx, atStart)
	if err != nil {
		return position{err: err}
	}
	if c.TopicID != l.id {
		return position{next: starts, gap: recreated}
	}
	at := position{next: make([]int64, len(starts))}
	copy(at.next, c.Next)
	var expired int64
	for p, next := range at.next {
		expired += max(starts[p]-next, 0)
		if next > l.ends[p] {
			at.gap = truncated(p)
		}
		at.next[p] = min(max(next, starts[p]), l.ends[p])
	}
	if expired > 0 {
		at.gap = expiredBefore(expired)
	}
	return at
}

func expiredBefore(records int64) string {
	return fmt.Sprintf("Kafka no longer has %d records that had not been read, some of which may have matched", records)
}

func truncated(partition int) string {
	return fmt.Sprintf("Kafka has lost the end of partition %d", partition)
}

func (t *topic) confirm(s *subscription, at position) {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := s.connection
	if c.subscriptions[s.id] != s {
		return
	}
	if at.err != nil {
		delete(c.subscriptions, s.id)
		c.sink.Notify(feed.Failure(s.id, false, t.store.describe(at.err)))
		return
	}
	saved := s.asked.Cursor
	s.asked, s.places = nil, make([]place, len(t.main.next))
	for p, next := range at.next {
		s.places[p].from = next
	}
	t.main.add(s)
	if !t.joinMain(s) {
		t.arrive(s)
	}
	if at.gap == "" {
		s.notify(pb.NoticeKind_NOTICE_KIND_SUBSCRIBED, "")
		return
	}
	// The position passes what was lost only with the gap, or saving it could hide the loss.
	c.sink.Notify(&pb.Notice{Kind: pb.NoticeKind_NOTICE_KIND_SUBSCRIBED, Subscriptions: []uint64{s.id}, Cursor: saved})
	s.notify(pb.NoticeKind_NOTICE_KIND_GAP, at.gap)
}
