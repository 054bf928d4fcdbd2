package hub

import (
	"slices"
	"sync/atomic"

	"github.com/siftbus/siftbus/bridge/durable/feed"
	"github.com/siftbus/siftbus/filter"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
	"github.com/siftbus/siftbus/routing"
)

// subscription is kept small, as a broker holds millions. A change of filter makes a new one.
type subscription struct {
	subscriber   *Subscriber
	id           uint64
	filter       *filter.Filter
	confirmedAt  int64 // in Unix nanoseconds; 0 until then
	matched      atomic.Uint64
	replaces     *subscription // until this one is confirmed
	handle       filter.Handle
	interest     routing.Interest
	active       atomic.Bool // confirmed and not replaced
	withoutKafka atomic.Bool // a durable topic that it matches was out of reach
	latest       bool
	changed      bool // it replaced another, so it is older than confirmedAt
	ended        bool
}

func (s *Subscriber) subscribe(wanted []*pb.Subscription) {
	var live []*subscription
	for _, w := range wanted {
		sub, err := s.admit(w)
		if err != nil {
			s.refuse(w.Id, err)
		} else if sub != nil {
			live = append(live, sub)
		}
	}
	if len(live) == 0 {
		return
	}
	s.takeIn(live, s.hub.Durable(), "")
	for _, sub := range live {
		sub.handle = s.hub.local.index.Add(sub.filter, sub)
	}
	var refused []uint64
	s.change(func(n *routing.Node) {
		for _, sub := range live {
			if err := s.add(n, sub); err != nil {
				s.refuse(sub.id, err)
				refused, s.retired = append(refused, sub.id), append(s.retired, sub.handle)
			}
		}
	})
	s.unsubscribeDurable(refused)
}

// admit returns a live subscription to add, or hands a durable one to the store.
func (s *Subscriber) admit(w *pb.Subscription) (*subscription, error) {
	f, err := compile(w.Topic, w.Filter)
	if err == nil {
		f, err = s.grant.Narrow(f)
	}
	if err != nil {
		return nil, err
	}
	sub := &subscription{subscriber: s, id: w.Id, filter: f, latest: w.Latest}
	if named, err := s.checkNamed(w); err != nil {
		return nil, err
	} else if named {
		return nil, s.subscribeNamed(sub, w)
	}
	return sub, nil
}

func (s *Subscriber) refuse(id uint64, cause error) {
	s.queue.Notify(feed.Failure(id, false, describe(cause)), nil)
}

func (s *Subscriber) add(n *routing.Node, sub *subscription) error {
	h := s.hub
	sub.replaces = s.subscriptions[sub.id]
	switch {
	case sub.replaces == nil:
		if err := h.accounts.addSubscription(s.account, s.grant, h.limits.Subscriptions); err != nil {
			return err
		}
	case sub.replaces.confirmedAt == 0:
		// The change before this one was never in force, and now never will be.
		superseded := sub.replaces
		sub.replaces = superseded.replaces
		s.retire(n, superseded)
	}
	s.subscriptions[sub.id] = sub
	sub.interest = n.Subscribe(sub.filter, sub.confirm)
	return nil
}

// confirm runs inside a call of the node's.
func (sub *subscription) confirm(c routing.Confirmation) {
	s := sub.subscriber
	notice := &pb.Notice{Kind: pb.NoticeKind_NOTICE_KIND_SUBSCRIBED, Subscriptions: []uint64{sub.id}, Brokers: c.Without}
	if sub.ended {
		return
	}
	if sub.withoutKafka.Load() {
		notice.Brokers = append(slices.Clip(notice.Brokers), feed.Kafka)
	}
	old := sub.replaces
	sub.confirmedAt, sub.replaces = c.At.UnixNano(), nil
	if old == nil {
		s.queue.Notify(notice, func() { sub.active.Store(true) })
		return
	}
	sub.changed = true
	s.hub.local.swapping.Lock()
	sub.matched.Store(old.matched.Load())
	old.active.Store(false)
	s.queue.Notify(notice, func() { sub.active.Store(true) })
	s.hub.local.swapping.Unlock()
	go s.change(func(n *routing.Node) { s.retire(n, old) })
}

// change runs f under the hub's lock, and then takes what it has retired out of the index. That
// can take milliseconds for a long list, which publishers should not wait for.
func (s *Subscriber) change(f func(*routing.Node)) {
	var retired []filter.Handle
	s.hub.Do(func(n *routing.Node) {
		f(n)
		retired, s.retired = s.retired, nil
	})
	for _, handle := range retired {
		s.hub.local.index.Remove(handle)
	}
}

func (s *Subscriber) retire(n *routing.Node, sub *subscription) {
	sub.ended = true
	sub.active.Store(false)
	s.retired = append(s.retired, sub.handle)
	n.Unsubscribe(sub.interest)
}

func (s *Subscriber) unsubscribe(ids []uint64) {
	for ids := range slices.Chunk(ids, piece) {
		s.change(func(n *routing.Node) {
			for _, id := range ids {
				sub := s.subscriptions[id]
				if sub == nil {
					continue
				}
				delete(s.subscriptions, id)
				s.hub.accounts.removeSubscription(s.account)
				s.queue.Forget(id)
				for ; sub != nil; sub = sub.replaces {
					s.retire(n, sub)
				}
			}
		})
	}
}
