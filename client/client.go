// Package client publishes to and subscribes at Siftbus brokers.
//
// A Client batches by itself, reconnects for ever, moves among the brokers that it was given, and
// sends again what was not acknowledged. Where events may have been lost all the same, the
// subscriber is told by a [Notice].
package client

import (
	"context"
	"crypto/tls"
	"errors"
	"sync"

	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/siftbus/siftbus/event"
)

// Event is one message on a topic. To publish one, set Topic and Body.
type Event = event.Event

// Header is a named value beside an event's body.
type Header = event.Header

// Client is safe for many goroutines. Events keep the order in which they were given to it.
type Client struct {
	options
	brokers *brokers
	ctx     context.Context // ends when the client is closed
	cancel  context.CancelCauseFunc
	running sync.WaitGroup

	publisher  *publisher
	subscriber *subscriber
}

// Option changes how a client connects.
type Option func(*options)

type options struct {
	tls       *tls.Config
	token     func(context.Context) (string, error)
	window    int
	connected func(address string, err error)
}

// WithTLS connects over TLS. An empty config trusts the system's authorities.
func WithTLS(config *tls.Config) Option { return func(o *options) { o.tls = config } }

// WithToken presents a token from the broker's config, or a JWT.
func WithToken(token string) Option {
	return WithTokenSource(func(context.Context) (string, error) { return token, nil })
}

// WithTokenSource asks for a token at every connection, so that one that expires can be renewed.
func WithTokenSource(token func(context.Context) (string, error)) Option {
	return func(o *options) { o.token = token }
}

// WithWindow sets how many bytes of events may be unanswered before publishing waits.
// The default is 4 MiB.
func WithWindow(bytes int) Option { return func(o *options) { o.window = max(bytes, 1) } }

// WithConnectionHandler reports each time that a connection is lost, with the cause, and each time
// that one is made again, with a nil error. The handler must not block.
func WithConnectionHandler(handle func(address string, err error)) Option {
	return func(o *options) { o.connected = handle }
}

// Dial connects to the first broker that answers in a list such as "host1:7400,host2:7400".
// It fails if none does. The context bounds only this first connection.
func Dial(ctx context.Context, addresses string, opts ...Option) (*Client, error) {
	c := &Client{options: options{window: 4 << 20, connected: func(string, error) {}}}
	for _, option := range opts {
		option(&c.options)
	}
	var err error
	if c.brokers, err = newBrokers(addresses, c.options); err != nil {
		return nil, err
	}
	if _, err := ask[healthpb.HealthCheckResponse](ctx, c.brokers, healthpb.Health_Check_FullMethodName, &healthpb.HealthCheckRequest{}); err != nil {
		return nil, err
	}
	c.ctx, c.cancel = context.WithCancelCause(context.Background())
	c.publisher, c.subscriber = newPublisher(c), newSubscriber(c)
	return c, nil
}

// Close flushes and leaves its groups, for as long as the context allows, and then ends the client
// and its subscriptions. It returns the errors of Flush and Leave.
func (c *Client) Close(ctx context.Context) error {
	defer c.Abort()
	if err := c.Flush(ctx); !errors.Is(err, ErrClosed) {
		return errors.Join(err, c.subscriber.leaveGroups(ctx))
	}
	return nil
}

// Abort ends the client at once. Unanswered events get ErrClosed, and may or may not be delivered.
// Like Close, it must not be called from a callback.
func (c *Client) Abort() {
	c.cancel(ErrClosed)
	c.publisher.close()
	c.subscriber.close()
	c.running.Wait()
}
