package client

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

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
