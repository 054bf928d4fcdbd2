package hub

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/siftbus/siftbus/bridge/durable/feed"
	"github.com/siftbus/siftbus/broker/auth"
	"github.com/siftbus/siftbus/broker/queue"
	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/proto/cursor"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

// durables is a subscriber's dealings with the store. A subscription that names a durable topic
// is the store's alone, and has a position. One with a wildcard is live, and wildcard.go gives it
// a part in each durable topic that it matches.
type durables struct {
	// calling is held to call a feed, which may call back under a lock of its own. So it is taken
	// before the hub's lock and mu, and never by a sink.
	calling sync.Mutex
	feeds   map[string]feed.Feed  // by topic, for the subscriptions that name it
	parts   map[string]*wildcards // by topic
	done    bool
	relayed bool // its broker knows that its topics are durable, even if this one does not yet

	mu       sync.Mutex
	named    map[uint64]*named
	anyNamed atomic.Bool
}

type named struct {
	*subscription
	member, confirmed bool
}

// NewRelayed starts a stream for the client of a broker that has no Kafka.
func (h *Hub) NewRelayed(grant *auth.Grant) *Subscriber {
	s := h.NewSubscriber(grant)
	s.relayed = true
	return s
}

// checkNamed reports whether a subscription is the store's alone, or why it must be refused.
func (s *Subscriber) checkNamed(w *pb.Subscription) (bool, error) {
	durable := s.relayed && !event.HasWildcard(w.Topic) || s.hub.isDurable(w.Topic)
	old := s.namedAs(w.Id)
	var live *subscription
	if durable {
		s.hub.mu.Lock()
		live = s.subscriptions[w.Id]
		s.hub.mu.Unlock()
	}
	switch {
	case old != nil && old.filter.Topic() != w.Topic, live != nil && live.filter.Topic() != w.Topic:
		return false, fmt.Errorf("%w: a subscription cannot move to or from a durable topic: use another id", errBadRequest)
	case durable && live == nil:
		return true, s.checkPosition(w)
	case w.Cursor == "" && w.Group == "" && (w.Start == "" || w.Start == cursor.Latest):
		return false, nil
	case event.HasWildcard(w.Topic):
		return false, fmt.Errorf("%w: a start position, a cursor or a group needs one durable topic, and %q is a pattern", errBadRequest, w.Topic)
	}
	return false, fmt.Errorf("%w: %q is a live topic, and a start position, a cursor or a group needs a durable one", errBadRequest, w.Topic)
}

func (s *Subscriber) checkPosition(w *pb.Subscription) error {
	if _, err := cursor.ParseStart(w.Start, time.Now()); err != nil {
		return fmt.Errorf("%w: %w", errBadRequest, err)
	}
	switch {
	case w.Latest:
		return fmt.Errorf("%w: %q is durable and delivers every event: latest is for live topics", errBadRequest, w.Topic)
	case w.Group != "" && w.Cursor != "":
		return fmt.Errorf("%w: a group keeps its own position, and takes no cursor", errBadRequest)
	case w.Group != "" && event.CheckTopic(w.Group) != nil:
		return fmt.Errorf("%w: the group %.80q is not named as a topic is, by words of letters, digits, _ and -, joined by dots", errBadRequest, w.Group)
	case w.Group != "":
		return s.grant.CheckGroup(w.Group)
	case w.Cursor == "":
		return nil
	}
	c, err := cursor.Parse(w.Cursor)
	if err == nil && c.Topic != w.Topic {
		err = fmt.Errorf("the cursor is for the topic %q, not %q", c.Topic, w.Topic)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errBadRequest, err)
	}
	return nil
}

func (s *Subscriber) namedAs(id uint64) *subscription {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n := s.named[id]; n != nil {
		return n.subscription
	}
	return nil
}

func (s *Subscriber) follow(topic string, sink feed.Sink) feed.Feed {
	client := feed.Client{Name: s.grant.Name}
	if s.grant.Filter != nil {
		client.GrantFilter = s.grant.Filter.Text()
	}
	return s.hub.store.Follow(topic, client, sink)
}

func (s *Subscriber) subscribeNamed(sub *subscription, w *pb.Subscription) error {
	s.mu.Lock()
	err := s.putNamed(sub, w.Group != "")
	s.mu.Unlock()
	if err != nil {
		return err
	}
	s.anyNamed.Store(true)
	if s.feeds[w.Topic] == nil {
		s.feeds[w.Topic] = s.follow(w.Topic, namedSink{sink{s.queue, s.hub}, s})
	}
	s.feeds[w.Topic].Subscribe([]feed.Request{{Subscription: w, Compiled: sub.filter, Matched: &sub.matched}})
	return nil
}

// putNamed and dropNamed run under mu.
func (s *Subscriber) putNamed(sub *subscription, member bool) error {
	switch old := s.named[sub.id]; {
	case old == nil:
		if err := s.hub.accounts.addSubscription(s.account, s.grant, s.hub.limits.Subscriptions); err != nil {
			return err
		}
		s.named[sub.id] = &named{subscription: sub, member: member}
	case old.member || member:
		return fmt.Errorf("%w: a group has one filter at a time: to change it, every member must leave", errBadRequest)
	default:
		sub.matched.Store(old.matched.Load())
		old.subscription = sub
	}
	return nil
}

func (s *Subscriber) dropNamed(id uint64) {
	if s.named[id] != nil {
		delete(s.named, id)
		s.hub.accounts.removeSubscription(s.account)
	}
}

func (s *Subscriber) acknowledge(acks []*pb.Acknowledgement) {
	for _, ack := range acks {
		if sub := s.namedAs(ack.Subscription); sub != nil {
			s.feeds[sub.filter.Topic()].Acknowledge(ack)
		}
	}
}

func (s *Subscriber) unsubscribeDurable(ids []uint64) {
	for _, id := range ids {
		if sub := s.namedAs(id); sub != nil {
			s.feeds[sub.filter.Topic()].Unsubscribe(id)
			s.mu.Lock()
			s.dropNamed(id)
			s.mu.Unlock()
		}
		for _, w := range s.parts {
			w.remove(id)
		}
	}
}

func (s *Subscriber) closeDurable() {
	s.calling.Lock()
	defer s.calling.Unlock()
	s.done = true
	for _, f := range s.feeds {
		f.Close()
	}
	for _, w := range s.parts {
		w.feed.Close()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for id := range s.named {
		s.dropNamed(id)
	}
}

// sink is a subscriber's queue as a feed sees it.
type sink struct {
	*queue.Queue
	hub *Hub
}

func (k sink) Deliver(response *[]byte, matches int) {
	k.hub.counts.delivered.Add(uint64(matches))
	k.PutDurable(response)
}

type namedSink struct {
	sink
	subscriber *Subscriber
}

// Notify passes a notice on, and stops counting the subscriptions that it ends.
func (k namedSink) Notify(notice *pb.Notice) {
	s := k.subscriber
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range notice.Subscriptions {
		switch n := s.named[id]; {
		case n == nil:
		case notice.Kind == pb.NoticeKind_NOTICE_KIND_SUBSCRIBED:
			n.confirmed = true
		case notice.Kind == pb.NoticeKind_NOTICE_KIND_REFUSED && !n.confirmed,
			notice.Kind == pb.NoticeKind_NOTICE_KIND_LEFT && n.confirmed:
			s.dropNamed(id)
		}
	}
	k.Queue.Notify(notice, nil)
}
