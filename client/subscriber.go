package client

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/siftbus/siftbus/proto/cursor"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
	"github.com/siftbus/siftbus/proto/wire"
)

// subscriber keeps a client's subscriptions in force on whichever stream is current.
type subscriber struct {
	client *Client
	ids    atomic.Uint64

	mu        sync.Mutex
	all       map[uint64]*Subscription
	toAsk     []*Subscription
	toEnd     []uint64
	toAck     []*pb.Acknowledgement
	leaving   map[uint64]chan<- error // members of groups that wait to be out
	changes   int                     // that wait for their answer
	bytes     int                     // in the backlogs
	anyLatest bool
	running   bool
	closed    bool
	calls     *calls

	requested signal // the sender waits for toAsk or toEnd, and a move for answers
	taken     signal // the receiver waits for room

	repeats repeats // the receiver's own
}

func newSubscriber(c *Client) *subscriber {
	return &subscriber{client: c, all: map[uint64]*Subscription{}, leaving: map[uint64]chan<- error{}}
}

func (sb *subscriber) request(s *Subscription, c *change) {
	sb.mu.Lock()
	defer sb.mu.Unlock()
	s.change = c
	sb.changes++
	if sb.closed || s.ended != nil {
		s.finishChange(cmp.Or(s.ended, ErrClosed))
		return
	}
	sb.all[s.id], sb.toAsk, sb.anyLatest = s, append(sb.toAsk, s), sb.anyLatest || s.latest
	sb.requested.notify()
	sb.taken.notify()
	if !sb.running {
		sb.running = true
		sb.client.running.Go(sb.run)
	}
}

func (s *Subscription) finishChange(err error) {
	s.change.answered <- err
	s.change = nil
	s.subscriber.changes--
	<-s.changing
}

func (sb *subscriber) unsubscribe(s *Subscription) {
	sb.mu.Lock()
	defer sb.mu.Unlock()
	sb.drop(s)
}

func (sb *subscriber) drop(s *Subscription) {
	if sb.all[s.id] != nil {
		sb.toEnd = append(sb.toEnd, s.id)
		sb.requested.notify()
	}
	s.closed.Store(true)
	s.end(ErrClosed)
	for s.waiting.Len() > 0 {
		s.remove(s.waiting.Front())
	}
	sb.taken.notify()
}

// end leaves the backlog to be read, and then gives the cause.
func (s *Subscription) end(cause error) {
	if s.ended != nil {
		return
	}
	s.ended = cause
	delete(s.subscriber.all, s.id)
	if s.change != nil {
		s.finishChange(cause)
	}
	if s.handle != nil && s.inForce != nil && !errors.Is(cause, ErrClosed) {
		s.notify(cause)
	}
	s.arrived.notify()
}

func (sb *subscriber) close() {
	sb.mu.Lock()
	defer sb.mu.Unlock()
	sb.closed = true
}

// sendRequests sends what changes, until ctx ends.
func (sb *subscriber) sendRequests(ctx context.Context, s *stream) {
	for {
		request, err := sb.nextRequest(ctx)
		if err != nil || s.SendMsg(request) != nil {
			return
		}
	}
}

// maxAcks keeps a request small, even if they all have a reason.
const maxAcks = 4096

// nextRequest asks one thing at a time of each subscription, since answers name only its id.
func (sb *subscriber) nextRequest(ctx context.Context) (*pb.SubscribeRequest, error) {
	sb.mu.Lock()
	defer sb.mu.Unlock()
	for len(sb.toAsk)+len(sb.toEnd)+len(sb.toAck) == 0 || ctx.Err() != nil {
		if err := sb.requested.wait(ctx, &sb.mu); err != nil {
			return nil, err
		}
	}
	acks := min(len(sb.toAck), maxAcks)
	request := &pb.SubscribeRequest{Acknowledge: sb.toAck[:acks:acks]}
	if sb.toAck = sb.toAck[acks:]; len(sb.toAck) > 0 {
		return request, nil // a member must not end ahead of its acknowledgements
	}
	for size := 0; len(sb.toAsk) > 0 && size < wire.BatchBytes; sb.toAsk[0], sb.toAsk = nil, sb.toAsk[1:] {
		s := sb.toAsk[0]
		switch {
		case s.ended != nil || s.asked != nil || s.waitsForReader():
			continue
		case s.broken:
			s.asked = s.inForce
		case s.change != nil:
			s.asked = s.change.to
		default:
			continue
		}
		request.Subscribe = append(request.Subscribe, s.here(s.asked))
		size += len(s.asked.Topic) + len(s.asked.Filter) + entryOverhead
	}
	count := min(len(sb.toEnd), wire.BatchBytes/8)
	request.Unsubscribe, sb.toEnd = sb.toEnd[:count:count], sb.toEnd[count:]
	return request, nil
}

// takeAnswer takes the broker's answer to what a subscription last asked.
func (s *Subscription) takeAnswer(notice *pb.Notice) {
	asked := s.asked
	if s.asked = nil; asked == nil {
		return
	}
	var err error
	if notice.Kind == pb.NoticeKind_NOTICE_KIND_REFUSED {
		err = refusal(notice.Code, notice.Message)
	} else if s.group != nil {
		s.group.ackTimeout = time.Duration(notice.AckTimeoutMs) * time.Millisecond
	} else if at := (cursor.Cursor{}); s.inForce == nil && at.Notice(notice) {
		s.position = &position{received: at, read: at.Clone()}
	}
	switch {
	case asked != s.inForce:
		if err == nil {
			s.inForce = asked
		}
		s.finishChange(err)
	case err != nil:
		s.interrupted(err)
		return
	case s.broken:
		s.resumed()
	}
	for _, broker := range notice.Brokers {
		s.notify(&Notice{Kind: Unreachable, Broker: broker, Message: "confirmed without " + broker + "; its events may be late or missing"})
	}
	if s.change != nil {
		s.subscriber.toAsk = append(s.subscriber.toAsk, s)
	}
	s.subscriber.requested.notify()
}
