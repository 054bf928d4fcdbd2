package client

import (
	"errors"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/siftbus/siftbus/proto/cursor"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

// A subscription to a durable topic loses nothing: wherever a live one would have a gap, it
// subscribes again at its cursor.

// From starts a subscription to a durable topic in the past, unless a cursor or its group has a
// position. It takes "earliest", "latest", a time in RFC 3339, or a time ago such as "15m".
func From(start string) SubscribeOption {
	return func(_ *Subscription, s *pb.Subscription) { s.Start = start }
}

// Resume starts a subscription where an earlier one's Cursor was. An empty cursor changes nothing.
func Resume(cursor string) SubscribeOption {
	return func(_ *Subscription, s *pb.Subscription) { s.Cursor = cursor }
}

// Place returns where Kafka keeps an event, and false if it came from a live topic.
func Place(e Event) (partition int32, offset int64, durable bool) { return cursor.Place(e.ID) }

// Cursor is the position just after what Next has returned or the handler has been given, for
// Resume on any broker. It also moves past events that do not match. It is empty on live topics,
// with a wildcard and in a group.
func (s *Subscription) Cursor() string {
	if s.position == nil {
		return ""
	}
	s.subscriber.mu.Lock()
	defer s.subscriber.mu.Unlock()
	p := s.position
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.handed == p.queued {
		p.read = p.received.Clone()
	}
	return p.read.String()
}

// position has a cursor at each end of the backlog.
type position struct {
	// Under the subscriber's lock.
	received cursor.Cursor
	queued   int  // counts the events and gaps that have moved it
	paused   bool // it has fallen back, and subscribes again when its backlog has been read

	mu     sync.Mutex
	read   cursor.Cursor
	handed int
}

// jump is what a gap does to a cursor.
type jump struct{ from, to cursor.Cursor }

func (p *position) receive(e *Event) {
	p.received.Event(e)
	p.queued++
}

// receiveNotice moves to where a notice says, and returns the jump if that is a gap.
func (p *position) receiveNotice(notice *pb.Notice, to cursor.Cursor) (j *jump) {
	if notice.Kind == pb.NoticeKind_NOTICE_KIND_GAP {
		j, p.queued = &jump{p.received, to}, p.queued+1
	}
	p.received = to.Clone()
	return j
}

func (p *position) hand(e *Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.read.Event(e)
	p.handed++
}

func jumpOf(notice error) *jump {
	if n, ok := errors.AsType[*Notice](notice); ok {
		return n.jump
	}
	return nil
}

func (p *position) handNotice(notice error) {
	if j := jumpOf(notice); j != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.read, p.handed = j.to.Clone(), p.handed+1
	}
}

// resumable reports whether the broker can go on from where the subscription is.
func (s *Subscription) resumable() bool { return s.position != nil || s.group != nil }

// here returns a request with the subscription's current id and position.
func (s *Subscription) here(asked *pb.Subscription) *pb.Subscription {
	if s.position == nil {
		return asked
	}
	s.position.paused, asked = false, proto.CloneOf(asked)
	asked.Id, asked.Cursor = s.id, s.position.received.String()
	return asked
}

const retryUnavailable = time.Second

// interrupted has a subscription try again, if Kafka is what it lacks, and otherwise ends it.
func (s *Subscription) interrupted(cause error) {
	if !s.resumable() || !errors.Is(cause, ErrUnavailable) {
		s.end(cause)
		return
	}
	if s.broken = true; !s.delayed {
		s.delayed = true
		s.notify(&Notice{Kind: Unreachable, Broker: "kafka", Message: cause.Error()})
	}
	sb := s.subscriber
	time.AfterFunc(retryUnavailable, func() {
		sb.mu.Lock()
		defer sb.mu.Unlock()
		sb.toAsk = append(sb.toAsk, s)
		sb.requested.notify()
	})
}

func (s *Subscription) resumed() {
	if s.broken = false; !s.resumable() {
		s.notify(&Notice{Kind: Resumed, Message: "subscribed again"})
	} else if s.delayed {
		s.delayed = false
		s.notify(&Notice{Kind: CaughtUp, Broker: "kafka", Message: "Kafka is in reach again"})
	}
}

// relieve has the durable subscriptions with the largest backlogs fall back to their cursors, if
// between them they hold much, and reports whether any did.
func (sb *subscriber) relieve() bool {
	var holding []*Subscription
	total := 0
	for _, s := range sb.all {
		if s.position != nil && s.bytes > 0 {
			holding, total = append(holding, s), total+s.bytes
		}
	}
	if total < sharedBacklog/4 {
		return false
	}
	average := total / len(holding)
	for _, s := range slices.DeleteFunc(holding, func(s *Subscription) bool { return s.bytes < average }) {
		s.fallBack()
	}
	return true
}

// fallBack gives up the newer half of the backlog, and takes the cursor back to before it.
func (s *Subscription) fallBack() {
	sb, p := s.subscriber, s.position
	var e Event
	for keep := s.bytes / 2; s.bytes > keep; {
		dropped := s.remove(s.waiting.Back())
		if j := jumpOf(dropped.notice); j != nil {
			p.received, p.queued = j.from, p.queued-1 // the broker will say it again
		}
		for events := dropped.events; len(events) > 0; p.queued-- {
			_, events, _ = events.Next(&e)
			if partition, offset, _ := cursor.Place(e.ID); int(partition) < len(p.received.Next) {
				p.received.Next[partition] = min(p.received.Next[partition], offset)
			}
		}
	}
	if p.paused {
		return
	}
	// With a new id, whatever is still on its way is for nobody.
	delete(sb.all, s.id)
	sb.toEnd, s.id = append(sb.toEnd, s.id), sb.ids.Add(1)
	sb.all[s.id], sb.toAsk = s, append(sb.toAsk, s)
	p.paused, s.broken, s.asked = true, true, nil
	sb.requested.notify()
}

// waitsForReader reports whether the subscription has fallen back, and has no cause to go on yet.
func (s *Subscription) waitsForReader() bool {
	return s.position != nil && s.position.paused && s.change == nil
}

// refill is called by a reader that has found the backlog empty.
func (s *Subscription) refill() {
	if p := s.position; p != nil && p.paused {
		p.paused, s.subscriber.toAsk = false, append(s.subscriber.toAsk, s)
		s.subscriber.requested.notify()
	}
}
