package client

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/siftbus/siftbus/proto/wire"
)

const (
	// A broker that is slow to answer is given up sooner if there is another to try.
	connectTimeout     = 3 * time.Second
	lastConnectTimeout = 20 * time.Second
	firstRetry         = 50 * time.Millisecond
	lastRetry          = 2 * time.Second
)

// brokers is the addresses that a client may use. Each stream has a connection of its own, so
// that a subscriber that is behind never holds up acknowledgements.
type brokers struct {
	addresses []string
	options   options

	mu      sync.Mutex
	current int              // the address that last worked
	spare   *grpc.ClientConn // to that address, not yet used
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
	*grpc.ClientConn
	address string
	ctx     context.Context // carries the token
	cancel  context.CancelCauseFunc
}

func (c *connection) close() {
	c.cancel(nil)
	_ = c.Close()
}

// failure describes why the call ended.
func (c *connection) failure(err error) error {
	if cause := context.Cause(c.ctx); errors.Is(cause, errNoAnswer) {
		err = cause
	}
	return callError(c.address, err)
}

var errNoAnswer = errors.New("it does not answer")

// tryEach calls start at one broker after another, until it works. Skip is an address to leave out.
func (b *brokers) tryEach(ctx context.Context, skip string, start func(*connection) error) (*connection, error) {
	b.mu.Lock()
	first := b.current
	b.mu.Unlock()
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
	conn := &connection{address: b.addresses[place]}
	if b.options.token != nil {
		token, err := b.options.token(ctx)
		if err != nil {
			return nil, &Error{ErrUnavailable, "cannot get a token: " + err.Error()}
		}
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token)
	}
	var err error
	if conn.ClientConn, err = b.connect(place); err != nil {
		return nil, callError(conn.address, err)
	}
	conn.ctx, conn.cancel = context.WithCancelCause(ctx)
	limit := lastConnectTimeout
	if len(b.addresses) > 1 {
		limit = connectTimeout
	}
	timeout := time.AfterFunc(limit, func() { conn.cancel(errNoAnswer) })
	defer timeout.Stop()
	if err := start(conn); err != nil {
		defer conn.close()
		return nil, conn.failure(err)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.current != place {
		b.dropSpare()
	}
	b.current = place
	return conn, nil
}

func (b *brokers) connect(place int) (*grpc.ClientConn, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if spare := b.spare; spare != nil && place == b.current {
		b.spare = nil
		return spare, nil
	}
	security := insecure.NewCredentials()
	if b.options.tls != nil {
		security = credentials.NewTLS(b.options.tls)
	}
	return grpc.NewClient("passthrough:///"+b.addresses[place], append(wire.DialOptions(), grpc.WithTransportCredentials(security))...)
}

// check finds a broker that answers, and keeps the connection for the first stream.
func (b *brokers) check(ctx context.Context) error {
	conn, err := b.tryEach(ctx, "", func(conn *connection) error { return conn.ping(conn.ctx) })
	if err == nil {
		conn.cancel(nil)
		b.spare = conn.ClientConn
	}
	return err
}

func (c *connection) ping(ctx context.Context) error {
	_, err := healthpb.NewHealthClient(c).Check(ctx, &healthpb.HealthCheckRequest{})
	return err
}

func (b *brokers) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.dropSpare()
}

func (b *brokers) dropSpare() {
	if b.spare != nil {
		_ = b.spare.Close()
		b.spare = nil
	}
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
			return s.RecvMsg(&healthpb.HealthCheckResponse{}) // it has ended, and this says why
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(b.addresses) > 1 {
		go s.watch()
	}
	return s, nil
}

// watch ends the stream if its broker freezes, long before gRPC's keepalive would.
func (c *connection) watch() {
	for {
		select {
		case <-time.After(connectTimeout/2 + rand.N(connectTimeout/2)):
		case <-c.ctx.Done():
			return
		}
		ctx, cancel := context.WithTimeout(c.ctx, connectTimeout)
		began := time.Now()
		err := c.ping(ctx)
		cancel()
		// If it took far longer than its timeout, it was this process that stood still.
		if status.Code(err) == codes.DeadlineExceeded && time.Since(began) < connectTimeout+time.Second {
			c.cancel(errNoAnswer)
		}
	}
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

// call runs a unary call of the gRPC API at the first broker that answers it.
func (b *brokers) call(ctx context.Context, method string, request, response any) error {
	conn, err := b.tryEach(ctx, "", func(conn *connection) error { return conn.Invoke(conn.ctx, method, request, response) })
	if err == nil {
		conn.close()
	}
	return err
}
