package client

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/proto/direct"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
	"github.com/siftbus/siftbus/proto/wire"
)

// When a broker drains, the client subscribes at another, and only then asks the first to finish.
// It reads the first stream to its end and then the second from its start, dropping what it has
// already had. So nothing is lost, repeated or out of order.

// successor is a stream, with the subscriptions that were made on it ahead of time.
type successor struct {
	*stream
	subscriptions map[uint64]*pb.Subscription
	early         [][]byte // responses that were read while waiting for their confirmations
}

const (
	maxEarlyBytes = 256 << 20
	moveTimeout   = 10 * time.Second
)

// moveFrom returns nil if no other broker took the subscriptions.
func (sb *subscriber) moveFrom(old *stream) *successor {
	defer func() { _ = old.SendMsg(&pb.SubscribeRequest{Finish: true}) }() // if it fails, so does receiving
	s, err := sb.client.brokers.open(sb.client.ctx, pb.BrokerService_Subscribe_FullMethodName, old.address)
	if err != nil {
		return nil
	}
	defer time.AfterFunc(moveTimeout, func() { s.cancel(direct.ErrSilent) }).Stop()
	next := &successor{stream: s, subscriptions: map[uint64]*pb.Subscription{}}
	if err := next.subscribe(sb.settled()); err != nil {
		s.close()
		return nil
	}
	return next
}

// settled waits a moment for the answers that the old broker still owes, and returns the
// live subscriptions that are then in force.
func (sb *subscriber) settled() (inForce []*pb.Subscription) {
	ctx, cancel := context.WithTimeout(sb.client.ctx, time.Second)
	defer cancel()
	sb.mu.Lock()
	defer sb.mu.Unlock()
	for _, s := range slices.Collect(maps.Values(sb.all)) {
		for s.asked != nil && s.ended == nil && sb.requested.wait(ctx, &sb.mu) == nil {
		}
		if s.inForce != nil && s.ended == nil && !s.resumable() {
			inForce = append(inForce, s.inForce)
		}
	}
	return inForce
}

func (next *successor) subscribe(subscriptions []*pb.Subscription) error {
	request, size := &pb.SubscribeRequest{}, 0
	for i, s := range subscriptions {
		next.subscriptions[s.Id], request.Subscribe = s, append(request.Subscribe, s)
		if size += len(s.Topic) + len(s.Filter); size >= wire.BatchBytes || i == len(subscriptions)-1 {
			if err := next.SendMsg(request); err != nil {
				return err
			}
			request, size = &pb.SubscribeRequest{}, 0
		}
	}
	for unanswered, held := len(subscriptions), 0; unanswered > 0; {
		response, err := next.stream.receive()
		var rest pb.SubscribeResponse
		if err == nil {
			_, err = wire.Split(response, &rest)
		}
		if held += len(response); err != nil || held > maxEarlyBytes {
			return errors.Join(err, ErrLimit)
		}
		next.early = append(next.early, response)
		for _, notice := range rest.Notices {
			if isAnswer(notice) {
				unanswered -= len(notice.Subscriptions)
			}
		}
	}
	return nil
}

func isAnswer(notice *pb.Notice) bool {
	return notice.Kind == pb.NoticeKind_NOTICE_KIND_SUBSCRIBED || notice.Kind == pb.NoticeKind_NOTICE_KIND_REFUSED
}

// repeats knows the events of the last few streams, which the current one may bring again.
type repeats struct {
	streams []map[uint64]*event.Seen // by publisher; the current stream first
	moving  bool                     // the next stream has begun, so nothing may be forgotten

	publisher uint64
	current   *event.Seen
	earlier   []*event.Seen
}

const (
	keptStreams    = 4
	keptPublishers = 1 << 14
	keptNumbers    = 1 << 17 // for each publisher: more than its window holds
)

func (r *repeats) newStream() {
	r.streams = slices.Insert(r.streams[:min(len(r.streams), keptStreams-1)], 0, map[uint64]*event.Seen{})
	r.current, r.moving = nil, false
}

// isRepeat notes an event, and reports whether an earlier stream had it.
func (r *repeats) isRepeat(id *event.ID) bool {
	if id.Publisher != r.publisher || r.current == nil {
		r.lookUp(id.Publisher)
	}
	if r.current.Add(id.Sequence); !r.moving && id.Sequence > keptNumbers {
		r.current.Forget(id.Sequence - keptNumbers)
	}
	for _, seen := range r.earlier {
		if seen.Has(id.Sequence) {
			return true
		}
	}
	return false
}

func (r *repeats) lookUp(publisher uint64) {
	if len(r.streams) == 0 {
		r.newStream()
	}
	r.publisher, r.current, r.earlier = publisher, r.streams[0][publisher], r.earlier[:0]
	if r.current == nil {
		if len(r.streams[0]) >= keptPublishers && !r.moving {
			clear(r.streams[0])
		}
		r.current = &event.Seen{}
		r.streams[0][publisher] = r.current
	}
	for _, stream := range r.streams[1:] {
		if seen := stream[publisher]; seen != nil {
			r.earlier = append(r.earlier, seen)
		}
	}
}
