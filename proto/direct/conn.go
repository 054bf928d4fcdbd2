package direct

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/siftbus/siftbus/proto/wire"
)

// Options says how to reach a server.
type Options struct {
	TLS      *tls.Config       // nil for none
	Header   map[string]string // sent with every call, in place of its context's metadata
	Patience time.Duration     // how long a silent server is borne; by default wire.ClientPatience
}

// Conn is the way to one server, for generated clients. Each stream gets a connection of its own,
// and unary calls share one of gRPC's.
type Conn struct {
	address string
	options Options
	open    context.Context
	close   context.CancelFunc
	shared  func() (*grpc.ClientConn, error)
	refused atomic.Bool
}

// NewConn connects only when there is a call. The Conn must be closed.
func NewConn(address string, options Options) *Conn {
	options.Patience = max(cmp.Or(options.Patience, wire.ClientPatience), leastPatience)
	c := &Conn{address: address, options: options}
	c.open, c.close = context.WithCancel(context.Background())
	c.shared = sync.OnceValues(func() (*grpc.ClientConn, error) {
		conn, err := grpc.NewClient("passthrough:///"+address,
			append(wire.DialOptions(), grpc.WithTransportCredentials(security(options.TLS)), grpc.WithContextDialer(c.dial))...)
		if err == nil {
			context.AfterFunc(c.open, func() { _ = conn.Close() })
		}
		return conn, err
	})
	return c
}

func security(config *tls.Config) credentials.TransportCredentials {
	if config == nil {
		return insecure.NewCredentials()
	}
	return credentials.NewTLS(config)
}

// Close ends every call.
func (c *Conn) Close() { c.close() }

// Refused reports whether the host answered the last try by saying that nothing listens there.
func (c *Conn) Refused() bool { return c.refused.Load() }

func (c *Conn) dial(ctx context.Context, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	c.refused.Store(errors.Is(err, syscall.ECONNREFUSED))
	return conn, err
}

func (c *Conn) withHeader(ctx context.Context) context.Context {
	return metadata.NewOutgoingContext(ctx, metadata.New(c.options.Header))
}

// Invoke implements grpc.ClientConnInterface.
func (c *Conn) Invoke(ctx context.Context, method string, request, response any, options ...grpc.CallOption) error {
	conn, err := c.shared()
	if err != nil {
		return err
	}
	return conn.Invoke(c.withHeader(ctx), method, request, response, options...)
}

// NewStream implements grpc.ClientConnInterface. The connection lasts until ctx ends or c is closed.
func (c *Conn) NewStream(ctx context.Context, kind *grpc.StreamDesc, method string, options ...grpc.CallOption) (grpc.ClientStream, error) {
	s := &clientStream{stream{limit: 2 * wire.MaxMessageBytes}}
	s.ctx, s.cancel = c.call(ctx)
	defer time.AfterFunc(c.options.Patience, func() { s.cancel(ErrSilent) }).Stop()
	socket, err := c.dial(s.ctx, c.address)
	if err == nil {
		context.AfterFunc(s.ctx, func() { _ = socket.Close() })
		if c.upgrade(s, newSocket(socket), method) {
			return s, nil
		}
	}
	if err != nil || s.ctx.Err() != nil {
		defer s.cancel(nil)
		return nil, s.broken(err)
	}
	s.cancel(nil)
	// If something else is wrong, such as a certificate, gRPC meets it too and says what.
	return c.fallBack(ctx, kind, method, options...)
}

// call returns a context that also ends when c is closed.
func (c *Conn) call(parent context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	forget := context.AfterFunc(c.open, func() { cancel(nil) })
	context.AfterFunc(ctx, func() { forget() })
	return ctx, cancel
}

// clientBuffer lets most messages come in one read.
const clientBuffer = 32 << 10

func (c *Conn) upgrade(s *clientStream, socket net.Conn, method string) (ok bool) {
	if s.conn = socket; c.options.TLS != nil {
		config := c.options.TLS.Clone()
		host, _, _ := net.SplitHostPort(c.address)
		config.ServerName, config.NextProtos = cmp.Or(config.ServerName, host), []string{"http/1.1"}
		s.conn = tls.Client(socket, config)
	}
	request := &http.Request{URL: &url.URL{Host: c.address, Path: method}, Header: http.Header{
		"Connection": {"Upgrade"}, "Upgrade": {protocol}, patienceHeader: {c.options.Patience.String()},
	}}
	for name, value := range c.options.Header {
		request.Header.Set(name, value)
	}
	if request.Write(s.conn) != nil {
		return false
	}
	in := &listening{LimitedReader: io.LimitedReader{R: s.conn, N: maxHeaderBytes}}
	s.in = bufio.NewReaderSize(in, clientBuffer)
	response, err := http.ReadResponse(s.in, request) //nolint:bodyclose // the body is the connection
	if err != nil || response.StatusCode != http.StatusSwitchingProtocols {
		return false
	}
	in.N = math.MaxInt64
	s.expectBeats(in, c.options.Patience)
	s.sendBeats(wire.ServerPatience, func(error) {}) // receiving tells why
	return true
}

type clientStream struct{ stream }

// SendMsg returns io.EOF if the stream has broken, as gRPC's does. RecvMsg then tells why.
func (s *clientStream) SendMsg(message any) error {
	err := s.stream.SendMsg(message)
	if err != nil && status.Code(err) != codes.Internal {
		return io.EOF
	}
	return err
}

// Header waits until the call has been taken. It returns nil if the call has ended instead.
func (s *clientStream) Header() (metadata.MD, error) {
	s.reading.Lock()
	defer s.reading.Unlock()
	if _, _ = s.next(takenFrame); s.ended != nil { // receiving tells why
		return nil, nil
	}
	return metadata.MD{}, nil
}

func (s *clientStream) Trailer() metadata.MD { return nil }

func (s *clientStream) CloseSend() error {
	_ = s.send(endFrame, nil, false) // receiving tells why
	return nil
}
