package direct

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/siftbus/siftbus/proto/wire"
)

const (
	// maxHeaderBytes leaves room for a JWT with a long grant.
	maxHeaderBytes = 256 << 10
	// linger is how long a client has to read the end of its stream.
	linger = 10 * time.Second
)

// Server is a gRPC server that also takes upgraded connections.
type Server struct {
	*grpc.Server
	intercept grpc.StreamServerInterceptor
	handlers  map[string]handler // by the method's full name
	ctx       context.Context
	stop      context.CancelFunc
	serving   sync.WaitGroup
}

type handler struct {
	service any
	handle  grpc.StreamHandler
}

// NewServer returns a server that passes every call through an interceptor. The config is nil for no TLS.
func NewServer(config *tls.Config, unary grpc.UnaryServerInterceptor, streams grpc.StreamServerInterceptor) *Server {
	s := &Server{intercept: streams, handlers: map[string]handler{}}
	s.ctx, s.stop = context.WithCancel(context.Background())
	if config != nil {
		config = config.Clone()
		config.NextProtos = []string{"h2", "http/1.1"}
	}
	s.Server = grpc.NewServer(append(wire.ServerOptions(),
		grpc.Creds(upgrader{security(config), s}), grpc.MaxHeaderListSize(maxHeaderBytes),
		grpc.UnaryInterceptor(unary), grpc.StreamInterceptor(streams),
	)...)
	return s
}

// RegisterService implements grpc.ServiceRegistrar.
func (s *Server) RegisterService(description *grpc.ServiceDesc, service any) {
	s.Server.RegisterService(description, service)
	for _, stream := range description.Streams {
		s.handlers["/"+description.ServiceName+"/"+stream.StreamName] = handler{service, stream.Handler}
	}
}

// Stop closes every connection at once.
func (s *Server) Stop() {
	s.stop()
	s.Server.Stop()
}

// GracefulStop takes no more connections, and waits until the calls have ended or Stop is called.
func (s *Server) GracefulStop() {
	s.Server.GracefulStop()
	s.serving.Wait()
}

const (
	switching = "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: " + protocol + "\r\n\r\n"
	notHTTP   = "HTTP/1.1 400 Bad Request\r\nConnection: close\r\n\r\nThis port speaks gRPC. A broker's HTTP is at its --http address.\n"
)

// upgrade reads the request with which a connection starts, and has its call served.
func (s *Server) upgrade(socket net.Conn, conn *peeked) error {
	request, err := http.ReadRequest(conn.in)
	if err != nil {
		return err
	}
	h, known := s.handlers[request.URL.Path]
	if !known || request.Header.Get("Upgrade") != protocol {
		_, _ = io.WriteString(conn, notHTTP)
		return errors.New("not an upgrade")
	}
	if _, err := io.WriteString(conn, switching); err != nil {
		return err
	}
	header := metadata.MD{}
	for name, values := range request.Header {
		header.Set(name, values...)
	}
	call := &stream{conn: conn.Conn, in: conn.in, limit: wire.MaxMessageBytes}
	call.ctx, call.cancel = context.WithCancelCause(metadata.NewIncomingContext(s.ctx, header))
	context.AfterFunc(call.ctx, func() { _ = socket.Close() })
	conn.listening.N = math.MaxInt64
	patience, _ := time.ParseDuration(request.Header.Get(patienceHeader))
	call.sendBeats(min(max(patience, leastPatience), wire.ClientPatience), call.cancel)
	call.expectBeats(conn.listening, wire.ServerPatience)
	s.serving.Go(func() { s.serve(call, request.URL.Path, h) })
	return nil
}

func (s *Server) serve(call *stream, method string, h handler) {
	defer call.cancel(nil)
	ctx, returned := context.WithCancel(context.WithValue(call.ctx, streamKey{}, call))
	info := &grpc.StreamServerInfo{FullMethod: method, IsClientStream: true, IsServerStream: true}
	err := s.intercept(h.service, serverStream{call, ctx}, info, h.handle)
	returned()

	end, ok := status.FromError(err)
	if !ok {
		end = status.FromContextError(err)
	}
	defer time.AfterFunc(linger, func() { call.cancel(nil) }).Stop()
	if call.send(endFrame, mem.BufferSlice{append(mem.SliceBuffer{byte(end.Code())}, end.Message()...)}, false) == nil {
		// Closing with something unread would reset the connection, and lose what is still on its way.
		call.reading.Lock()
		defer call.reading.Unlock()
		_, _ = io.Copy(io.Discard, call.in)
	}
}

// serverStream is a stream as its handler has it. As in gRPC, it ends when the handler returns.
type serverStream struct {
	*stream
	ctx context.Context
}

func (s serverStream) Context() context.Context { return s.ctx }

func (s serverStream) SendMsg(message any) error {
	if err := s.ctx.Err(); err != nil {
		return status.FromContextError(err).Err()
	}
	return s.stream.SendMsg(message)
}

func (s serverStream) RecvMsg(message any) error {
	if err := s.stream.RecvMsg(message); err != nil {
		if status.Code(err) == codes.Unavailable { // the client has gone
			s.cancel(err)
		}
		return err
	}
	return status.FromContextError(s.ctx.Err()).Err()
}

// SendHeader tells the client that its call is taken. There is no metadata in that direction.
func (s serverStream) SendHeader(metadata.MD) error { return s.send(takenFrame, nil, false) }
func (serverStream) SetHeader(metadata.MD) error    { return nil }
func (serverStream) SetTrailer(metadata.MD)         {}
