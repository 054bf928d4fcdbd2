package client

import (
	"context"
	"encoding/binary"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/proto/cursor"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

// dispatch hands a response's events and notices to their subscriptions, and reports whether the
// broker is draining.
func (sb *subscriber) dispatch(ctx context.Context, response []byte) (draining bool, err error) {
	sb.mu.Lock()
	defer sb.unlock()
	sb.makeRoom(ctx)
	notices, err := sb.dispatchEvents(response)
	var rest pb.SubscribeResponse
	if err == nil && len(notices) > 0 {
		err = proto.Unmarshal(notices, &rest)
	}
	if err != nil || len(rest.Events) > 0 { // a broker puts them first
		return false, event.ErrMalformed
	}
	for _, notice := range rest.Notices {
		draining = draining || notice.Kind == pb.NoticeKind_NOTICE_KIND_DRAINING
		sb.dispatchNotice(notice)
	}
	return draining, nil
}

// dispatchEvents returns what follows the events. It passes on a response as it is while they are
// all for one reader, which is the usual case. From the first that is not, each is copied to those
// that it is for.
func (sb *subscriber) dispatchEvents(events event.Pack) (notices []byte, err error) {
	var e Event
	var sole, s *Subscription
	whole := events
	endRun := func(unread event.Pack) {
		if run := whole[:len(whole)-len(unread)]; 2*len(run) > len(whole) {
			sole.push(&entry{events: run})
		} else if len(run) > 0 {
			sole.push(&entry{events: slices.Clone(run)}) // or it would keep much else in memory
		}
		whole = nil
	}
	for len(events) > 0 && events[0] == event.PackTag {
		unread := events
		var ids []byte
		if ids, events, err = events.Next(&e); err != nil || len(ids) == 0 {
			return nil, event.ErrMalformed
		}
		repeat, noted := sb.repeats.isRepeat(&e.ID), false
		for len(ids) > 0 {
			id, size := binary.Uvarint(ids)
			if size <= 0 {
				return nil, event.ErrMalformed
			}
			if ids = ids[size:]; s == nil || s.id != id {
				s = sb.all[id]
			}
			wanted := s != nil && (!repeat || s.resumable())
			if wanted && s.position != nil {
				s.position.receive(&e)
			}
			if whole != nil {
				if wanted && len(ids) == 0 && (sole == nil || sole == s) && s.handle == nil && !s.latest {
					sole = s
					break
				}
				endRun(unread)
			}
			switch {
			case !wanted:
			case s.handle == nil:
				s.pushCopy(&e)
			default:
				sb.due().addEvent(s, &e, !noted)
				noted = true
			}
		}
		if noted {
			e.Headers = nil // they are the handlers' now
		}
	}
	if whole != nil {
		endRun(events)
	}
	return events, nil
}

func (sb *subscriber) dispatchNotice(notice *pb.Notice) {
	kind, known := noticeKinds[notice.Kind]
	var at cursor.Cursor
	moves := at.Notice(notice)
	pass := func(id uint64) {
		s := sb.all[id]
		var j *jump
		if moves && s != nil && s.position != nil {
			j = s.position.receiveNotice(notice, at)
		}
		switch {
		case notice.Kind == pb.NoticeKind_NOTICE_KIND_LEFT:
			sb.left(id, notice)
		case s == nil:
		case isAnswer(notice):
			s.takeAnswer(notice)
		case known && s.inForce != nil:
			s.delayed = kind == Unreachable || s.delayed && kind != CaughtUp
			s.notify(&Notice{Kind: kind, Broker: strings.Join(notice.Brokers, ", "), Lost: notice.Lost, Message: notice.Message, jump: j})
		}
	}
	for _, id := range notice.Subscriptions {
		pass(id)
	}
	if len(notice.Subscriptions) == 0 {
		for id, s := range sb.all {
			if !s.resumable() { // what is said to all is about live events
				pass(id)
			}
		}
	}
}

func (s *Subscription) notify(notice error) {
	if s.handle != nil {
		s.subscriber.due().addNotice(s, notice)
	} else {
		s.push(&entry{notice: notice})
	}
}
