package client

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"

	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

// run keeps a Subscribe stream open. If one is lost, the subscriptions get a gap and are made
// again; if its broker drains, they are made elsewhere first, and get none. Durable ones resume.
func (sb *subscriber) run() {
	c := sb.client
	var next *successor
	var retry backoff
	for again := false; ; again = true {
		if next == nil {
			s, err := c.brokers.reopen(c.ctx, pb.BrokerService_Subscribe_FullMethodName, again)
			if err != nil {
				sb.endAll(err)
				return
			}
			next = &successor{stream: s}
		}
		current := next
		var lost error
		next, lost = sb.converse(current)
		sb.repeats.newStream()
		if c.ctx.Err() != nil {
			continue
		}
		sb.restart(next, lost)
		if next == nil {
			retry.after(c, current.connection, lost)
		}
	}
}

// converse reads a stream to its end. It returns the stream that takes over, if there is one, and
// the cause if events may have been lost between the two.
func (sb *subscriber) converse(s *successor) (next *successor, lost error) {
	sending, stopSending := context.WithCancel(s.ctx)
	defer stopSending()
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		sb.sendRequests(sending, s.stream)
	}()

	var moved chan *successor
	var err error
	for err == nil {
		var response []byte
		if response, err = s.receive(); err != nil {
			break
		}
		var draining bool
		if draining, err = sb.dispatch(s.ctx, response); draining && moved == nil {
			stopSending()
			sb.repeats.moving, moved = true, make(chan *successor, 1)
			go func() {
				<-sent
				moved <- sb.moveFrom(s.stream)
			}()
		}
	}
	lost = s.failure(err)
	s.close()
	<-sent
	if moved != nil {
		if next = <-moved; next != nil && errors.Is(err, io.EOF) {
			return next, nil
		}
	}
	if errors.Is(err, io.EOF) {
		lost = s.failure(errors.New("the broker has shut down"))
	}
	return next, lost
}

// receive returns the next response, in memory of its own, since the events that are handed out
// point into it.
func (s *successor) receive() ([]byte, error) {
	if len(s.early) > 0 {
		response := s.early[0]
		s.early[0], s.early = nil, s.early[1:]
		return response, nil
	}
	return s.stream.receive()
}

func (s *stream) receive() (response []byte, err error) {
	err = s.RecvMsg(&response)
	return response, err
}

// restart readies the subscriptions for the next stream.
func (sb *subscriber) restart(next *successor, lost error) {
	sb.mu.Lock()
	defer sb.unlock()
	sb.toAsk, sb.toEnd = nil, nil
	sb.abandonGroups()
	var moved map[uint64]*pb.Subscription
	if next != nil {
		moved = next.subscriptions
	}
	for _, id := range slices.Sorted(maps.Keys(sb.all)) {
		s := sb.all[id]
		s.asked, sb.toAsk = nil, append(sb.toAsk, s)
		if s.inForce == nil {
			continue
		}
		if s.resumable() {
			s.broken = true
			s.forgetTasks()
			continue
		}
		cause := lost
		if moved[id] == s.inForce {
			s.asked = s.inForce
			delete(moved, id)
		} else if cause == nil {
			cause = errors.New("the subscription changed while its broker was shutting down")
		}
		if cause != nil && !s.broken {
			s.broken = true
			s.notify(&Notice{Kind: Gap, Message: "events may have been lost: " + cause.Error()})
		}
	}
	for id := range moved {
		if sb.all[id] == nil {
			sb.toEnd = append(sb.toEnd, id)
		}
	}
}

// endAll ends the subscriptions. The next one starts a new stream.
func (sb *subscriber) endAll(cause error) {
	sb.mu.Lock()
	defer sb.unlock()
	for _, s := range sb.all {
		s.end(cause)
	}
	sb.abandonGroups()
	sb.toAsk, sb.toEnd, sb.running = nil, nil, false
}
