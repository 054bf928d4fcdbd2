package client

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"

	"github.com/siftbus/siftbus/proto/direct"
	"github.com/siftbus/siftbus/proto/wire"
)

const (
	// A broker that is slow to answer is given up sooner if there is another to try.
	connectTimeout = 3 * time.Second
	shortPatience  = 4500 * time.Millisecond

	firstRetry = 50 * time.Millisecond
	lastRetry  = 2 * time.Second
)

// brokers is the addresses that a client may use. Each stream has a connection of its own, so
// that a subscriber that is behind never holds up acknowledgements.
type brokers struct {
	addresses []string
	options   options
	current   atomic.Int32 // the address at which the next try starts
}

func newBrokers(list string, options options) (*brokers, error) {
	b := &brokers{options: options}
	for _, address := range strings.FieldsFunc(list, func(c rune) bool { return c == ',' || c == ' ' }) {
		if _, _, err := net.SplitHostPort(address); err != nil || strings.Contains(address, "/") {
			return nil, &Error{ErrBadRequest, fmt.Sprintf("%q is not a broker's address: write HOST:PORT", address)}
		}
		b.addresses = append(b.addresses, address)
	}
	if len(b.addresses) == 0 {
		return nil, &Error{ErrBadRequest, "no broker's address was given"}
	}
	return b, nil
}

// connection is a call in progress at one broker.
type connection struct {
	*direct.Conn
	address string
	place   int // among the addresses
	began   time.Time
	ctx     context.Context
	cancel  context.CancelCauseFunc
}

func (c *connection) close() {
	c.cancel(nil)
	c.Close()
}

// failure describes why the call ended.
func (c *connection) failure(err error) error {
	if cause := context.Cause(c.ctx); errors.Is(cause, direct.ErrSilent) {
		err = cause
	}
	return callError(c.address, err)
}

// tryEach calls start at one broker after another, until it works. Skip is an address to leave out.
func (b *brokers) tryEach(ctx context.Context, skip string, start func(*connection) error) (*connection, error) {
	first := int(b.current.Load())
	var errs []error
	for i := range b.addresses {
		place := (first + i) % len(b.addresses)
		if b.addresses[place] == skip {
			continue
		}
		conn, err := b.try(ctx, place, start)
		if err == nil {
			return conn, nil
		}
		if deadline, set := ctx.Deadline(); set && time.Until(deadline) <= 0 {
			<-ctx.Done() // gRPC can see a deadline pass before the context does
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		errs = append(errs, err)
	}
	if len(errs) == 0 {
		return nil, &Error{ErrUnavailable, "there is no other broker to try"}
	}
	return nil, errors.Join(errs...)
}

func (b *brokers) try(ctx context.Context, place int, start func(*connection) error) (*connection, error) {
	limit, options := wire.ClientPatience, direct.Options{TLS: b.options.tls}
	if len(b.addresses) > 1 {
		limit, options.Patience = connectTimeout, shortPatience
	}
	if b.options.token != nil {
		token, err := b.options.token(ctx)
		if err != nil {
			return nil, &Error{ErrUnavailable, "cannot get a token: " + err.Error()}
		}
		options.Header = map[string]string{"authorization": "Bearer " + token}
	}
	conn := &connection{Conn: direct.NewConn(b.addresses[place], options), address: b.addresses[place], place: place, began: time.Now()}
	conn.ctx, conn.cancel = context.WithCancelCause(ctx)
	defer time.AfterFunc(limit, func() { conn.cancel(direct.ErrSilent) }).Stop()
	if err := start(conn); err != nil {
		defer conn.close()
		return nil, conn.failure(err)
	}
	b.current.Store(int32(place))
	return conn, nil
}

// stream is a Publish or Subscribe call that a broker has taken.
type stream struct {
	*connection
	grpc.ClientStream
}

// open starts a stream at the first broker that takes it.
func (b *brokers) open(ctx context.Context, method, skip string) (*stream, error) {
	s := &stream{}
	var err error
	s.connection, err = b.tryEach(ctx, skip, func(conn *connection) (err error) {
		s.ClientStream, err = conn.NewStream(conn.ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, method)
		if err != nil {
			return err
		}
		if header, _ := s.Header(); header == nil {
			return s.RecvMsg(new([]byte)) // it has ended, and this says why
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

// reopen tries until a broker takes the stream. It gives up if trying again cannot help, and on
// a first stream also if the brokers are full, so that the caller hears of it.
func (b *brokers) reopen(ctx context.Context, method string, again bool) (*stream, error) {
	for retry := firstRetry; ; retry = min(2*retry, lastRetry) {
		s, err := b.open(ctx, method, "")
		switch {
		case err == nil:
			if again {
				b.options.connected(s.address, nil)
			}
			return s, nil
		case !errors.Is(err, ErrUnavailable) && (!again || !errors.Is(err, ErrLimit)):
			return nil, err
		}
		if err := pause(ctx, retry); err != nil {
			return nil, err
		}
	}
}

// backoff is how long to wait before a stream that was lost is opened again.
type backoff struct{ last time.Duration }

// after reports a stream's loss, and waits. The next starts at another broker, since this one may
// have frozen, and later if streams keep breaking as soon as they open.
func (r *backoff) after(c *Client, lost *connection, cause error) {
	c.connected(lost.address, cause)
	c.brokers.current.CompareAndSwap(int32(lost.place), int32((lost.place+1)%len(c.brokers.addresses)))
	if r.last = min(max(2*r.last, firstRetry), lastRetry); time.Since(lost.began) > lastRetry {
		r.last = firstRetry
	}
	_ = pause(c.ctx, r.last)
}

// pause waits for a random part of a time, so that clients that were cut off together do not
// come back together.
func pause(ctx context.Context, most time.Duration) error {
	select {
	case <-time.After(rand.N(most)):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// ask makes a unary call at the first broker that answers it.
func ask[Response any](ctx context.Context, b *brokers, method string, request any) (*Response, error) {
	response := new(Response)
	conn, err := b.tryEach(ctx, "", func(conn *connection) error { return conn.Invoke(conn.ctx, method, request, response) })
	if err != nil {
		return nil, err
	}
	conn.close()
	return response, nil
}
