package relay

import (
	"context"
	"encoding/binary"
	"errors"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"

	"github.com/siftbus/siftbus/bridge/durable/feed"
	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/proto/cursor"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
	"github.com/siftbus/siftbus/proto/wire"
)

// receive passes on one response, once there is room for it. Until then the other broker sees a
// slow reader, and holds its place.
func (f *follower) receive(ctx context.Context, stream grpc.ClientStream) error {
	for room := f.sink.Crowded(); room != nil; room = f.sink.Crowded() {
		select {
		case <-room:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	var message mem.Buffer
	if err := stream.RecvMsg(&message); err != nil {
		return err
	}
	defer message.Free()
	var rest pb.SubscribeResponse
	events, err := wire.Split(message.ReadOnlyData(), &rest)
	if err != nil {
		return err
	}
	f.change(func() {
		f.deliver(events)
		for _, notice := range rest.Notices {
			f.notice(notice)
		}
	})
	return nil
}

func (f *follower) deliver(events event.Pack) {
	if len(events) == 0 {
		return
	}
	response, matches := wire.Pool.Get(len(events)), 0
	copy(*response, events)
	var e event.Event
	for len(events) > 0 {
		var ids []byte
		ids, events, _ = events.Next(&e)
		for id, size := binary.Uvarint(ids); size > 0; id, size = binary.Uvarint(ids) {
			if s := f.subscriptions[id]; s != nil && s.inForce != nil {
				s.cursor.Event(&e)
				s.inForce.Matched.Add(1)
			}
			ids, matches = ids[size:], matches+1
		}
	}
	f.sink.Deliver(response, matches)
}

func (f *follower) notice(notice *pb.Notice) {
	var at cursor.Cursor
	moves := at.Notice(notice)
	var concerned []uint64
	for _, id := range notice.Subscriptions {
		s := f.subscriptions[id]
		if s != nil && moves {
			s.cursor = at.Clone()
		}
		if f.leaving[id] && notice.Kind == pb.NoticeKind_NOTICE_KIND_LEFT {
			delete(f.leaving, id)
		} else if s == nil || !f.passes(id, s, notice) {
			continue
		}
		concerned = append(concerned, id)
	}
	if notice.Subscriptions = concerned; len(concerned) > 0 {
		f.sink.Notify(notice)
	}
}

// passes takes a notice to one subscription, and reports whether it is news to the client.
func (f *follower) passes(id uint64, s *subscription, notice *pb.Notice) bool {
	confirms := notice.Kind == pb.NoticeKind_NOTICE_KIND_SUBSCRIBED
	left := notice.Kind == pb.NoticeKind_NOTICE_KIND_LEFT
	if !confirms && !left && notice.Kind != pb.NoticeKind_NOTICE_KIND_REFUSED {
		s.told = notice.Kind == pb.NoticeKind_NOTICE_KIND_UNREACHABLE || s.told && notice.Kind != pb.NoticeKind_NOTICE_KIND_CAUGHT_UP
		return true
	}
	asked := s.asked
	if asked == nil && !left || left && s.inForce == nil {
		return false
	}
	s.asked = nil
	switch resumes := s.broken || left; {
	case resumes && confirms:
		if s.broken = false; s.told {
			s.told = false
			f.sink.Notify(feed.Reach([]uint64{id}, nil))
		}
	case resumes && notice.Code == pb.ErrorCode_ERROR_CODE_UNAVAILABLE:
		if s.broken = true; !s.told {
			s.told = true
			f.sink.Notify(feed.Reach([]uint64{id}, errors.New(notice.Message)))
		}
		time.AfterFunc(retryAfter, func() { f.change(func() { f.toAsk = append(f.toAsk, s) }) })
		return false
	case resumes:
		delete(f.subscriptions, id)
		*s, notice.Kind = subscription{}, pb.NoticeKind_NOTICE_KIND_LEFT
		return true
	default:
		if confirms {
			s.inForce = asked
		}
		if s.wanted == asked {
			if s.wanted = nil; s.inForce == nil {
				delete(f.subscriptions, id)
			}
			return true
		}
	}
	f.toAsk = append(f.toAsk, s) // for a change that has come meanwhile
	return false
}
