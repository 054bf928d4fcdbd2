package client

import (
	"context"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/proto/cursor"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
	"github.com/siftbus/siftbus/proto/wire"
)

// dispatch hands a response's events and notices to their subscriptions, and reports whether the
// broker is draining.
func (sb *subscriber) dispatch(ctx context.Context, response []byte) (draining bool, err error) {
	var rest pb.SubscribeResponse
	events, err := wire.Split(response, &rest)
	if err != nil {
		return false, err
	}
	sb.mu.Lock()
	defer sb.unlock()
	sb.makeRoom(ctx)
	if err := sb.dispatchEvents(events); err != nil {
		return false, err
	}
	for _, notice := range rest.Notices {
		draining = draining || notice.Kind == pb.NoticeKind_NOTICE_KIND_DRAINING
		sb.dispatchNotice(notice)
	}
	return draining, nil
}

// dispatchEvents passes on a response as it is while all its events are for one subscription,
// which is the usual case. From the first that is not, each is copied to those that it is for.
func (sb *subscriber) dispatchEvents(events event.Pack) error {
	var e Event
	var sole *Subscription
	whole := events
	endRun := func(unread event.Pack) {
		if run := whole[:len(whole)-len(unread)]; len(run) > 0 {
			sole.deliverRun(run, 2*len(run) < len(whole))
		}
		whole = nil
	}
	for len(events) > 0 {
		unread := events
		ids, rest, err := events.Next(&e)
		if err != nil {
			return err
		}
		events = rest
		repeat := sb.repeats.isRepeat(&e.ID)
		if whole != nil {
			id, size := binary.Uvarint(ids)
			if sole == nil {
				sole = sb.all[id]
			}
			if !repeat && size == len(ids) && sole != nil && sole.id == id && !sole.latest && sole.inForce != nil {
				if sole.position != nil {
					sole.position.receive(&e)
				}
				continue
			}
			endRun(unread)
		}
		for len(ids) > 0 {
			id, size := binary.Uvarint(ids)
			if size <= 0 {
				return event.ErrMalformed
			}
			if s := sb.all[id]; s != nil && (!repeat || s.resumable()) {
				s.deliver(&e, unread[:len(unread)-len(rest)])
			}
			ids = ids[size:]
		}
	}
	endRun(nil)
	return nil
}

// deliverRun queues encoded events. They are copied if they would keep much else in memory.
func (s *Subscription) deliverRun(events event.Pack, small bool) {
	switch {
	case s.handle != nil:
		s.subscriber.calls = append(s.subscriber.calls, call{to: s, events: events})
	case small:
		s.push(&entry{events: slices.Clone(events)})
	default:
		s.push(&entry{events: events})
	}
}

func (s *Subscription) deliver(e *Event, encoded event.Pack) {
	if s.position != nil {
		s.position.receive(e)
	}
	if s.handle != nil {
		s.deliverRun(encoded, false)
	} else {
		s.pushCopy(e)
	}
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
			s.answered(notice)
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
		s.subscriber.calls = append(s.subscriber.calls, call{to: s, notice: notice})
	} else {
		s.push(&entry{notice: notice})
	}
}

// call is something for a subscription's handler.
type call struct {
	to     *Subscription
	events event.Pack
	notice error
}

// unlock lets go of the lock, and runs the handlers that are due. Only the receiver calls it.
func (sb *subscriber) unlock() {
	calls := sb.calls
	sb.calls = nil
	sb.mu.Unlock()
	var e Event
	for _, c := range calls {
		if c.notice != nil && !c.to.closed.Load() {
			c.to.position.handNotice(c.notice)
			c.to.handle(Event{}, c.notice)
		}
		for events := c.events; len(events) > 0 && !c.to.closed.Load(); {
			e.Headers = nil
			_, events, _ = events.Next(&e)
			if c.to.position != nil {
				c.to.position.hand(&e)
			}
			c.to.handle(e, nil)
		}
	}
}
