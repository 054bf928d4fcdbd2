package hub

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/siftbus/siftbus/bridge/durable/feed"
	"github.com/siftbus/siftbus/event"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
	"github.com/siftbus/siftbus/routing"
)

// wildcards is the parts that a subscriber's live subscriptions have in one durable topic. They
// have no cursors, and must not fail with Kafka: a part that cannot be made is tried until it can,
// and then says gap.
type wildcards struct {
	sink
	subscriber *Subscriber
	topic      string
	feed       feed.Feed

	mu    sync.Mutex
	parts map[uint64]*part
}

type part struct {
	request   feed.Request
	answered  chan struct{} // closed by the answer to the request, and then nil
	confirmed bool
	late      bool // its subscription has gone on without it
}

const (
	retryParts = time.Second
	// A topic's first events may be stored while news of it is on its way here.
	newTopicMargin = routing.Patience
)

// takeIn gives subscriptions their parts, and waits for those, but no longer than for a broker.
func (s *Subscriber) takeIn(subs []*subscription, topics []string, start string) {
	var waits []func(<-chan struct{})
	for _, topic := range topics {
		for _, sub := range subs {
			w := s.parts[topic]
			if !event.PatternCovers(sub.filter.Topic(), topic) {
				w.remove(sub.id) // it may have had another pattern
				continue
			}
			if w == nil {
				w = &wildcards{sink: sink{s.queue, s.hub}, subscriber: s, topic: topic, parts: map[uint64]*part{}}
				s.parts[topic], w.feed = w, s.follow(topic, w)
			}
			waits = append(waits, w.add(sub, start))
		}
	}
	if len(waits) == 0 {
		return
	}
	tooLate := make(chan struct{})
	defer time.AfterFunc(routing.Patience, func() { close(tooLate) }).Stop()
	for _, wait := range waits {
		wait(tooLate)
	}
}

// takeInNewTopics serves the subscriptions that are older than a durable topic.
func (s *Subscriber) takeInNewTopics() {
	start := time.Now().Add(-newTopicMargin).Format(time.RFC3339Nano)
	s.calling.Lock()
	defer s.calling.Unlock()
	var all []*subscription
	s.hub.Do(func(*routing.Node) { all = slices.Collect(maps.Values(s.subscriptions)) })
	for _, topic := range s.hub.Durable() {
		if lacking := slices.DeleteFunc(slices.Clone(all), s.parts[topic].has); !s.done {
			s.takeIn(lacking, []string{topic}, start)
		}
	}
}

func (w *wildcards) has(sub *subscription) bool {
	if w == nil {
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.parts[sub.id] != nil
}

func (w *wildcards) add(sub *subscription, start string) (wait func(tooLate <-chan struct{})) {
	request := feed.Request{
		Subscription: &pb.Subscription{Id: sub.id, Topic: w.topic, Filter: sub.filter.Text(), Start: start},
		Compiled:     sub.filter, Matched: &sub.matched,
	}
	answered := make(chan struct{})
	w.mu.Lock()
	p := w.parts[sub.id]
	if p == nil {
		p = &part{}
		w.parts[sub.id] = p
	}
	p.stopWaiting()
	p.request, p.answered = request, answered
	w.mu.Unlock()
	w.feed.Subscribe([]feed.Request{request})

	return func(tooLate <-chan struct{}) {
		select {
		case <-answered:
		case <-tooLate:
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		if p.late = !p.confirmed || p.answered != nil; p.late {
			sub.withoutKafka.Store(true)
		}
	}
}

func (w *wildcards) remove(id uint64) {
	if w == nil {
		return
	}
	w.mu.Lock()
	p := w.parts[id]
	delete(w.parts, id)
	w.mu.Unlock()
	if p != nil {
		w.feed.Unsubscribe(id)
	}
}

// Notify keeps to itself what is about parts, and passes on what is about events.
func (w *wildcards) Notify(notice *pb.Notice) {
	switch notice.Kind {
	case pb.NoticeKind_NOTICE_KIND_PROGRESS:
	case pb.NoticeKind_NOTICE_KIND_SUBSCRIBED, pb.NoticeKind_NOTICE_KIND_REFUSED, pb.NoticeKind_NOTICE_KIND_LEFT:
		w.mu.Lock()
		defer w.mu.Unlock()
		for _, id := range notice.Subscriptions {
			if p := w.parts[id]; p != nil {
				w.answer(p, notice)
			}
		}
	default:
		notice.Cursor = ""
		w.Queue.Notify(notice, nil)
	}
}

func (p *part) stopWaiting() {
	if p.answered != nil {
		close(p.answered)
		p.answered = nil
	}
}

func (w *wildcards) answer(p *part, notice *pb.Notice) {
	p.stopWaiting()
	ids, had := []uint64{p.request.Id}, p.confirmed
	if p.confirmed = notice.Kind == pb.NoticeKind_NOTICE_KIND_SUBSCRIBED; !p.confirmed {
		if p.late = true; had {
			w.Queue.Notify(feed.Reach(ids, errors.New(notice.Message)), nil)
		}
		time.AfterFunc(retryParts, func() { w.retry(p) })
	} else if p.late {
		p.late = false
		w.Queue.Notify(gap(ids, "events on "+w.topic+" may have been missed while Kafka was out of reach"), nil)
		w.Queue.Notify(feed.Reach(ids, nil), nil)
	}
}

func (w *wildcards) retry(p *part) {
	w.subscriber.calling.Lock()
	defer w.subscriber.calling.Unlock()
	w.mu.Lock()
	request, due := p.request, w.parts[p.request.Id] == p && !p.confirmed
	w.mu.Unlock()
	if due && !w.subscriber.done {
		w.feed.Subscribe([]feed.Request{request})
	}
}

// gapParts tells the subscriptions with parts that they will not go on from where they are.
func (s *Subscriber) gapParts() {
	s.calling.Lock()
	defer s.calling.Unlock()
	ids := map[uint64]*part{}
	for _, w := range s.parts {
		w.mu.Lock()
		maps.Copy(ids, w.parts)
		w.mu.Unlock()
	}
	if len(ids) > 0 {
		const why = "a wildcard has no cursor, so events on its durable topics may be missed as it leaves this broker"
		s.queue.Notify(gap(slices.Sorted(maps.Keys(ids)), why), nil)
	}
}
