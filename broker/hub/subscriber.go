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
	s.hub.Do(func(*routing.Node) { delete(s.hub.subscribers, s) })
	// Only requests change the map, and they have ended. Listing a million would hold the lock too long.
	s.unsubscribe(slices.Collect(maps.Keys(s.subscriptions)))
	s.hub.Do(func(*routing.Node) { s.hub.local.freeSlots = append(s.hub.local.freeSlots, s.slot) })
	s.hub.accounts.close(s.account)
}
