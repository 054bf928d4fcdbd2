package client

import (
	"context"
	"errors"
	"iter"
	"sync/atomic"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"

	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

// Subscription is the events on a topic that match a filter.
type Subscription struct {
	// What each event needs comes first, so that among very many it costs one trip to memory.
	id       uint64 // under the subscriber's lock
	handle   func(Event, error)
	position *position // set by the first confirmation, if that brings a cursor
	closed   atomic.Bool
	latest   bool

	subscriber *subscriber
	changing   chan struct{} // holds a token during SetFilter
	group      *membership

	// Under the subscriber's lock.
	inForce *pb.Subscription // nil until it is first confirmed
	change  *change          // waits for its answer
	asked   *pb.Subscription // what the current stream has yet to answer
	broken  bool             // it has lost its place at a broker, and is not yet confirmed again
	delayed bool             // it has been told of something unreachable, and not yet that it has caught up
	ended   error
	backlog
}

type change struct {
	to       *pb.Subscription
	answered chan error
}

// SubscribeOption changes what a subscription delivers, or how.
type SubscribeOption func(*Subscription, *pb.Subscription)

// Latest has a new event replace any with the same topic and key that has not been read yet, so
// that a slow reader is never stale. Events with no key are all delivered.
func Latest() SubscribeOption { return func(_ *Subscription, s *pb.Subscription) { s.Latest = true } }

// Handler has events and errors passed to a function, in place of Events and Next. That needs no
// goroutine for each subscription, but the function holds up all the client's others while it
// runs, and must not wait for Subscribe, SetFilter or Close of the client.
func Handler(handle func(Event, error)) SubscribeOption {
	return func(s *Subscription, _ *pb.Subscription) { s.handle = handle }
}

// Subscribe returns once the subscription is confirmed: every matching event that is published
// anywhere from then on is delivered. In the topic, * stands for one word and a final > for one or
// more. An empty filter matches every event. The context bounds only the confirmation.
func (c *Client) Subscribe(ctx context.Context, topic, filter string, options ...SubscribeOption) (*Subscription, error) {
	s := &Subscription{subscriber: c.subscriber, changing: make(chan struct{}, 1)}
	wanted := &pb.Subscription{Id: c.subscriber.ids.Add(1), Topic: topic, Filter: filter}
	for _, option := range options {
		option(s, wanted)
	}
	s.id, s.latest = wanted.Id, wanted.Latest
	if err := s.ask(ctx, wanted); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// SetFilter changes the filter with no hole and no repeat: each event is judged by the old one or
// the new, and by the new if it is published after SetFilter returns. If the new one is refused,
// the old one stays.
func (s *Subscription) SetFilter(ctx context.Context, filter string) error {
	s.subscriber.mu.Lock()
	wanted := proto.CloneOf(s.inForce)
	s.subscriber.mu.Unlock()
	wanted.Filter = filter
	return s.ask(ctx, wanted)
}

func (s *Subscription) ask(ctx context.Context, wanted *pb.Subscription) error {
	if err := checkText(wanted.Topic, wanted.Filter); err != nil {
		return err
	}
	if text := wanted.Start + " " + wanted.Cursor + " " + wanted.Group; !utf8.ValidString(text) || len(text) > maxFilterBytes {
		return &Error{ErrBadRequest, "the start, the cursor or the group is not text, or is far too long"}
	}
	select {
	case s.changing <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	c := &change{to: wanted, answered: make(chan error, 1)}
	s.subscriber.request(s, c)
	select {
	case err := <-c.answered:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Close ends the subscription, and drops what has not been read.
func (s *Subscription) Close() { s.subscriber.unsubscribe(s) }

// Next waits for the next event, which is the caller's to keep. If the error is a *Notice, the
// subscription goes on; after it has been closed the error is ErrClosed.
func (s *Subscription) Next(ctx context.Context) (e Event, err error) {
	err = s.next(ctx, &e)
	return e, err
}

// Events yields what Next returns, until the context ends or the subscription or its client is
// closed. Any other error that ends the subscription is yielded last. Only one goroutine may read
// a subscription at a time.
func (s *Subscription) Events(ctx context.Context) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		var e Event
		for {
			err := s.next(ctx, &e)
			if err == nil {
				if !yield(e, nil) {
					return
				}
				continue
			}
			_, goesOn := errors.AsType[*Notice](err)
			if !goesOn && (ctx.Err() != nil || errors.Is(err, ErrClosed)) || !yield(Event{}, err) || !goesOn {
				return
			}
		}
	}
}

// Ready reports whether Next would return without waiting. A reader can use it to flush its own
// output only when it has caught up.
func (s *Subscription) Ready() bool {
	if len(s.reading) > 0 {
		return true
	}
	s.subscriber.mu.Lock()
	defer s.subscriber.mu.Unlock()
	if s.waiting.Len() == 0 {
		s.refill()
	}
	return s.waiting.Len() > 0 || s.ended != nil
}
