package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/siftbus/siftbus/proto/cursor"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

// Group shares a durable topic's events among the subscriptions with this name, on any brokers.
// They must all have the same topic and filter. Each event is answered with Ack or Fail, which
// Consume does, and the next with its key comes only after that. Kafka keeps the group's position.
func Group(name string) SubscribeOption {
	return func(s *Subscription, wanted *pb.Subscription) {
		if wanted.Group = name; name != "" {
			s.group = &membership{}
		}
	}
}

// membership is under the subscriber's lock.
type membership struct{ ackTimeout time.Duration }

// Consume has a group's events handled one at a time. An event for which the handler returns an
// error comes again, and in the end goes to the dead-letter topic. The handler's context ends when
// the broker stops waiting for it. One that goes on all the same is left to run beside the next.
//
// Consume returns nil when ctx ends or the subscription is closed. If it returns a gap, which is
// ErrGap, it may be called again.
func (s *Subscription) Consume(ctx context.Context, handle func(context.Context, Event) error) error {
	if s.group == nil {
		return &Error{ErrBadRequest, "Consume needs a subscription with the Group option"}
	}
	for e, err := range s.Events(ctx) {
		if notice, ok := errors.AsType[*Notice](err); ok && notice.Kind != Gap {
			continue
		} else if err != nil {
			return err
		}
		s.subscriber.mu.Lock()
		timeout := s.group.ackTimeout
		s.subscriber.mu.Unlock()
		if err = handleWithin(ctx, timeout, e, handle); err == nil {
			s.Ack(e)
		} else if ctx.Err() == nil {
			s.Fail(e, err)
		}
		if ctx.Err() != nil {
			break
		}
	}
	return nil
}

// handleWithin leaves behind a handler that outlasts its time. Waiting for it would have the events
// behind this one time out too, unseen.
func handleWithin(ctx context.Context, timeout time.Duration, e Event, handle func(context.Context, Event) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	handled := make(chan error, 1)
	go func() { handled <- handle(ctx, e) }()
	select {
	case err := <-handled:
		return err
	case <-time.After(timeout + timeout/4): // a handler that heeds its context has returned by then
		return fmt.Errorf("the handler did not return within %v", timeout)
	}
}

// Ack tells the group that an event has been handled. It does not wait.
func (s *Subscription) Ack(e Event) { s.acknowledge(&e, "") }

// Fail has an event sent again, or if it has failed too often, kept as a dead letter with the cause.
func (s *Subscription) Fail(e Event, cause error) {
	const reasonBytes = 1 << 10
	reason := cmp.Or(cause.Error(), "failed")
	s.acknowledge(&e, strings.ToValidUTF8(reason[:min(len(reason), reasonBytes)], "\uFFFD"))
}

func (s *Subscription) acknowledge(e *Event, failure string) {
	sb := s.subscriber
	sb.mu.Lock()
	defer sb.mu.Unlock()
	if partition, offset, durable := cursor.Place(e.ID); durable && s.group != nil && s.ended == nil && !s.broken {
		sb.toAck = append(sb.toAck, &pb.Acknowledgement{Subscription: s.id, Partition: partition, Offset: offset, Failure: failure})
		sb.requested.notify()
	}
}

// Leave is Close that waits until the group has committed what this member has acknowledged.
// If it fails, some of those events may come again.
func (s *Subscription) Leave(ctx context.Context) error {
	sb, left := s.subscriber, make(chan error, 1)
	sb.mu.Lock()
	switch {
	case s.group == nil || s.ended != nil || s.inForce == nil:
		left <- nil
	case s.broken:
		left <- errNotLeft
	default:
		sb.leaving[s.id] = left
	}
	sb.drop(s)
	sb.mu.Unlock()
	select {
	case err := <-left:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

var errNotLeft = &Error{ErrUnavailable, "the group's broker was lost, so the last events that were acknowledged may come again"}

// left takes the broker's word that a subscription is over.
func (sb *subscriber) left(id uint64, notice *pb.Notice) {
	var err error
	if notice.Code != pb.ErrorCode_ERROR_CODE_UNSPECIFIED {
		err = refusal(notice.Code, notice.Message)
	}
	if left := sb.leaving[id]; left != nil {
		delete(sb.leaving, id)
		left <- err
	} else if s := sb.all[id]; s != nil {
		s.asked = nil
		s.forgetTasks()
		s.interrupted(cmp.Or(err, ErrClosed))
	}
}

// forgetTasks drops a member's unread events, which are no longer its own.
func (s *Subscription) forgetTasks() {
	for element := s.waiting.Front(); element != nil && s.group != nil; {
		current := element
		if element = element.Next(); current.Value.(*entry).notice == nil {
			s.remove(current)
		}
	}
}

// abandonGroups is for a stream that has ended.
func (sb *subscriber) abandonGroups() {
	for _, left := range sb.leaving {
		left <- errNotLeft
	}
	clear(sb.leaving)
	sb.toAck = nil
}

func (sb *subscriber) leaveGroups(ctx context.Context) (err error) {
	sb.mu.Lock()
	members := slices.DeleteFunc(slices.Collect(maps.Values(sb.all)), func(s *Subscription) bool { return s.group == nil })
	sb.mu.Unlock()
	for _, s := range members {
		err = errors.Join(err, s.Leave(ctx))
	}
	return err
}
