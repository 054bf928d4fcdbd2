package load

import (
	"bytes"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/siftbus/siftbus/client"
	"github.com/siftbus/siftbus/event"
)

// subscriber checks one subscription's events against what was published.
type subscriber struct {
	bodies bodies
	share  share
	fail   func(error) // ends the run

	mu      sync.Mutex
	streams []stream // by publisher
	counts  Counts
	latency histogram

	reader   event.Reader
	event    event.Event
	expected []byte
}

// stream is what a subscriber has had from one publisher.
type stream struct {
	seen     event.Seen
	distinct uint64
	next     uint64 // one more than the highest number
	// A hole is announced by a gap that comes at any time after the event before it.
	warned      bool // there has been one since the last event
	unannounced uint64
}

func newSubscriber(bodies bodies, share share, publishers int) *subscriber {
	return &subscriber{bodies: bodies, share: share, streams: make([]stream, publishers)}
}

func (s *subscriber) handle(e client.Event, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		s.event = e
		s.take()
	} else if notice, isNotice := errors.AsType[*client.Notice](err); isNotice {
		s.note(notice)
	} else if !errors.Is(err, client.ErrClosed) {
		s.fail(fmt.Errorf("a subscription ended: %w", err))
	}
}

func (s *subscriber) take() {
	s.counts.Delivered++
	_ = s.reader.Read(&s.event) // a bad body has no fields, and fails the comparison
	publisher, n := int(s.reader.Get(publisherField).Int()), uint64(s.reader.Get(numberField).Int())
	sent := time.Duration(s.reader.Get(sentField).Int())
	s.expected = s.bodies.write(s.expected, publisher, n, sent)
	if !bytes.Equal(s.event.Body, s.expected) || !s.share.has(n) || publisher < 0 || publisher >= len(s.streams) {
		s.counts.Wrong++
		return
	}
	st := &s.streams[publisher]
	if !st.seen.Add(n + 1) {
		s.counts.Repeated++
		return
	}
	st.distinct++
	s.latency.add(s.bodies.now() - sent)
	if n < st.next {
		s.counts.Reordered++
		return
	}
	s.advance(st, n)
	st.next, st.warned = n+1, false
}

// advance accounts for the events before n that a stream has passed over.
func (s *subscriber) advance(st *stream, n uint64) {
	if n > st.next && !st.warned {
		st.unannounced += s.share.among(n) - s.share.among(st.next)
	}
}

func (s *subscriber) note(notice *client.Notice) {
	if notice.Kind == client.Gap {
		s.counts.Gaps++
	}
	// The gap of a lost connection lasts until the subscription is resumed.
	if notice.Kind == client.Gap || notice.Kind == client.Resumed {
		for i := range s.streams {
			s.streams[i].warned, s.streams[i].unannounced = true, 0
		}
	}
}

func (s *subscriber) deliveries() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.counts.Delivered
}

func (s *subscriber) reached(published []uint64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, count := range published {
		if s.share.among(s.streams[i].next) < s.share.among(count) {
			return false
		}
	}
	return true
}

// finish returns the counts, given how many events each publisher had acknowledged.
func (s *subscriber) finish(published []uint64) Counts {
	for i, count := range published {
		st := &s.streams[i]
		s.advance(st, count)
		expected := s.share.among(max(count, st.next))
		s.counts.Expected += expected
		s.counts.Lost += expected - st.distinct
		s.counts.Unannounced += min(st.unannounced, expected-st.distinct)
	}
	return s.counts
}
