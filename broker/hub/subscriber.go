package hub

import (
	"context"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/siftbus/siftbus/bridge/durable/feed"
	"github.com/siftbus/siftbus/broker/auth"
	"github.com/siftbus/siftbus/broker/queue"
	"github.com/siftbus/siftbus/filter"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
	"github.com/siftbus/siftbus/routing"
)

// Subscriber is one connection's subscriptions. One goroutine may make requests while another
// takes the responses.
type Subscriber struct {
	hub     *Hub
	grant   *auth.Grant
	account *account
	queue   *queue.Queue
	slot    int
	durables

	// Under the hub's lock.
	subscriptions map[uint64]*subscription // the newest under each id
	retired       []filter.Handle
}

// NewSubscriber starts a stream, which must be closed.
func (h *Hub) NewSubscriber(grant *auth.Grant) *Subscriber {
	s := &Subscriber{
		hub: h, grant: grant, account: h.accounts.open(grant), queue: h.queues.NewQueue(),
		subscriptions: map[uint64]*subscription{},
		durables:      durables{feeds: map[string]feed.Feed{}, parts: map[string]*wildcards{}, named: map[uint64]*named{}},
	}
	h.Do(func(*routing.Node) { s.slot, h.subscribers[s] = h.local.takeSlot(), struct{}{} })
	return s
}

// piece is how many subscriptions come or go in one turn at the hub's lock.
const piece = 128

// Request changes the subscriptions. The answers come as notices.
func (s *Subscriber) Request(request *pb.SubscribeRequest) {
	s.calling.Lock()
	defer s.calling.Unlock()
	if s.done {
		return
	}
	s.acknowledge(request.GetAcknowledge())
	for wanted := range slices.Chunk(request.GetSubscribe(), piece) {
		s.subscribe(wanted)
	}
	s.unsubscribeDurable(request.GetUnsubscribe())
	s.unsubscribe(request.GetUnsubscribe())
	if request.GetFinish() {
		s.Finish(io.EOF)
	}
}

// Next waits for the next encoded SubscribeResponse, whose buffer belongs to wire.Pool.
// It returns io.EOF after the last, if the client asked to finish.
func (s *Subscriber) Next(ctx context.Context) (*[]byte, error) { return s.queue.Take(ctx) }

// OfferTo gives the subscriber a way to send a response that would be Next. Offer must not wait.
func (s *Subscriber) OfferTo(offer func(response []byte) (taken bool)) { s.queue.OfferTo(offer) }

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
	if named, err := s.isNamed(w); err != nil {
		return nil, err
	} else if named {
		return nil, s.subscribeNamed(sub, w)
	}
	return sub, nil
}

func (s *Subscriber) refuse(id uint64, cause error) {
	why := describe(cause)
	s.queue.Notify(&pb.Notice{
		Kind: pb.NoticeKind_NOTICE_KIND_REFUSED, Subscriptions: []uint64{id}, Code: why.Code, Message: why.Message,
	}, nil)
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

var noticeKinds = map[routing.NoticeKind]pb.NoticeKind{
	routing.Gap:         pb.NoticeKind_NOTICE_KIND_GAP,
	routing.Unreachable: pb.NoticeKind_NOTICE_KIND_UNREACHABLE,
	routing.CaughtUp:    pb.NoticeKind_NOTICE_KIND_CAUGHT_UP,
	routing.Gone:        pb.NoticeKind_NOTICE_KIND_GONE,
}

// notify passes on a notice of the node's to the confirmed live subscriptions that it concerns.
func (s *Subscriber) notify(notice routing.Notice) {
	message := &pb.Notice{Kind: noticeKinds[notice.Kind], Brokers: []string{notice.Broker}, Message: notice.Message}
	if !notice.ConcernsAll() || s.anyNamed.Load() || len(s.subscriptions) == 0 {
		for id, sub := range s.subscriptions {
			if sub.confirmedAt == 0 {
				sub = sub.replaces
			}
			if sub != nil && (notice.ConcernsAll() || notice.Concerns(time.Unix(0, sub.confirmedAt)) || sub.changed) {
				message.Subscriptions = append(message.Subscriptions, id)
			}
		}
		if len(message.Subscriptions) == 0 {
			return
		}
	}
	s.queue.Notify(message, nil)
}

// Draining asks the client to move to another broker.
func (s *Subscriber) Draining() {
	s.queue.Notify(&pb.Notice{Kind: pb.NoticeKind_NOTICE_KIND_DRAINING, Message: "the broker is shutting down"}, nil)
}

// Finish has Next return cause, after every event that any broker has matched for this one.
func (s *Subscriber) Finish(cause error) {
	s.hub.Do(func(n *routing.Node) {
		n.Barrier(func(complete bool) {
			if !complete && len(s.subscriptions) > 0 {
				const why = "an unreachable broker may hold events for the broker that this subscriber is leaving"
				s.queue.Notify(gap(slices.Sorted(maps.Keys(s.subscriptions)), why), nil)
			}
			// Events published here may be between their match and this queue.
			go func() {
				s.hub.local.awaitPasses()
				s.gapParts()
				s.queue.End(cause)
			}()
		})
	})
}

// Close ends the subscriptions.
func (s *Subscriber) Close() {
	s.queue.Close()
	s.closeDurable()
	var ids []uint64
	s.hub.Do(func(*routing.Node) {
		ids = slices.Collect(maps.Keys(s.subscriptions))
		delete(s.hub.subscribers, s)
	})
	s.unsubscribe(ids)
	s.hub.Do(func(*routing.Node) { s.hub.local.freeSlots = append(s.hub.local.freeSlots, s.slot) })
	s.hub.accounts.close(s.account)
}
