package broker

import (
	"context"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

var errDraining = status.Error(codes.Unavailable, "the broker is shutting down")

// clients is the door that clients' streams come through. It opens when the broker is ready, and
// closes in two steps: streams are asked to move, and then those that remain are ended.
type clients struct {
	limit                 int // of streams, each of which has its own queue and counts as a connection
	opened                chan struct{}
	moving, ending        context.Context
	askToMove, endTheRest context.CancelFunc

	mu      sync.Mutex
	streams int
	left    chan struct{} // closed when the last stream has gone from a draining broker
}

func newClients(limit int) *clients {
	c := &clients{limit: limit, opened: make(chan struct{}), left: make(chan struct{})}
	c.moving, c.askToMove = context.WithCancel(context.Background())
	c.ending, c.endTheRest = context.WithCancel(context.Background())
	return c
}

func (c *clients) open() { close(c.opened) }

func (c *clients) ready() bool {
	select {
	case <-c.opened:
		return c.moving.Err() == nil
	default:
		return false
	}
}

// enter admits a stream once the broker is ready. While it drains, move is called when the client
// should go elsewhere, and end when it must. The stream calls leave when it is over.
func (c *clients) enter(ctx context.Context, move, end func()) (leave func(), err error) {
	select {
	case <-c.opened:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.moving.Err() != nil {
		return nil, errDraining
	}
	if c.streams >= c.limit {
		return nil, status.Errorf(codes.ResourceExhausted, "over the limit of %d connections a broker", c.limit)
	}
	c.streams++
	stopMove, stopEnd := context.AfterFunc(c.moving, move), context.AfterFunc(c.ending, end)
	return func() {
		stopMove()
		stopEnd()
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.streams--; c.streams == 0 && c.moving.Err() != nil {
			close(c.left)
		}
	}, nil
}

// drain returns when all streams are over, or at the limit with the number that are not.
func (c *clients) drain(moveWithin, limit time.Duration) (remaining int) {
	c.mu.Lock()
	c.askToMove()
	none := c.streams == 0
	c.mu.Unlock()
	if none {
		return 0
	}
	defer time.AfterFunc(moveWithin, c.endTheRest).Stop()
	select {
	case <-c.left:
	case <-time.After(limit):
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.streams
}

// admit lets a client's stream in. The header tells the client at once that it was taken.
func (s *clientService) admit(stream grpc.ServerStream, move, end func()) (leave func(), err error) {
	if leave, err = s.clients.enter(stream.Context(), move, end); err == nil {
		_ = stream.SendHeader(nil) // if the stream is broken, its first message fails too
	}
	return leave, err
}
