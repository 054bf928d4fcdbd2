package direct

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/siftbus/siftbus/internal/pki"
	"github.com/siftbus/siftbus/proto/wire"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const method = "/test.Service/Call"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// setting is a kind of server. With gRPC's own, a Conn falls back, so each test also shows that an
// upgraded stream behaves as gRPC's does.
type setting struct{ upgrades, secure bool }

var settings = map[string]setting{"direct": {true, false}, "direct over TLS": {true, true}, "gRPC": {false, false}, "gRPC over TLS": {false, true}}

type server interface {
	grpc.ServiceRegistrar
	Serve(net.Listener) error
	Stop()
}

func (s setting) serve(t *testing.T, handle func(grpc.ServerStream) error) (server, *Conn) {
	t.Helper()
	var serverTLS, clientTLS *tls.Config
	if s.secure {
		authority := must(pki.NewAuthority("test"))
		pair := must(authority.Issue("127.0.0.1"))
		serverTLS = &tls.Config{Certificates: []tls.Certificate{must(tls.X509KeyPair(pair.Cert, pair.Key))}}
		clientTLS = &tls.Config{RootCAs: x509.NewCertPool()}
		clientTLS.RootCAs.AppendCertsFromPEM(authority.Cert)
	}
	var running server = grpc.NewServer(append(wire.ServerOptions(), grpc.Creds(security(serverTLS)))...)
	if s.upgrades {
		running.Stop()
		running = NewServer(serverTLS, nil, func(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
			return handle(service, stream)
		})
	}
	running.RegisterService(&grpc.ServiceDesc{ServiceName: "test.Service", Streams: []grpc.StreamDesc{{
		StreamName: "Call", ClientStreams: true, ServerStreams: true,
		Handler: func(_ any, stream grpc.ServerStream) error { return handle(stream) },
	}}}, nil)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go func() { _ = running.Serve(listener) }()
	t.Cleanup(running.Stop)
	conn := NewConn(listener.Addr().String(), Options{TLS: clientTLS, Header: map[string]string{"who": "me"}})
	t.Cleanup(conn.Close)
	return running, conn
}

func open(t *testing.T, conn *Conn) grpc.ClientStream {
	return must(conn.NewStream(t.Context(), &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, method))
}

func eachSetting(t *testing.T, test func(*testing.T, setting)) {
	for name, s := range settings {
		t.Run(name, func(t *testing.T) { test(t, s) })
	}
}

func echo(stream grpc.ServerStream) error {
	for {
		var message wrapperspb.BytesValue
		if err := stream.RecvMsg(&message); errors.Is(err, io.EOF) {
			return stream.SendMsg(wrapperspb.Bytes([]byte("last")))
		} else if err != nil {
			return err
		}
		if err := stream.SendMsg(wire.NotLast{Message: &message}); err != nil {
			return err
		}
	}
}

func TestMessagesArriveWholeAndInOrder(t *testing.T) {
	var bodies [][]byte
	for i, size := range []int{0, 1, serverBuffer - 8, serverBuffer, copyBelow - 4, copyBelow, 7, clientBuffer, 5 << 20, 0, 9} {
		bodies = append(bodies, bytes.Repeat([]byte{byte(i)}, size))
	}
	eachSetting(t, func(t *testing.T, s setting) {
		_, conn := s.serve(t, echo)
		stream := open(t, conn)
		if _, upgraded := stream.(*clientStream); upgraded != s.upgrades {
			t.Fatalf("upgraded is %v", upgraded)
		}
		go func() {
			for _, body := range bodies {
				_ = stream.SendMsg(wrapperspb.Bytes(body))
			}
			_ = stream.CloseSend()
		}()
		for i, body := range append(bodies, []byte("last")) {
			var got []byte
			if err := stream.RecvMsg(&got); err != nil || !bytes.Equal(got, must(proto.Marshal(wrapperspb.Bytes(body)))) {
				t.Fatalf("message %d: %d bytes, %v", i, len(got), err)
			}
		}
		if err := stream.RecvMsg(new([]byte)); !errors.Is(err, io.EOF) {
			t.Errorf("the stream ended with %v", err)
		}
	})
}

func TestARefusalReachesAClientThatIsStillSending(t *testing.T) {
	eachSetting(t, func(t *testing.T, s setting) {
		_, conn := s.serve(t, func(stream grpc.ServerStream) error {
			return status.Error(codes.PermissionDenied, "not "+strings.Join(metadata.ValueFromIncomingContext(stream.Context(), "who"), ","))
		})
		stream := open(t, conn)
		_ = stream.SendMsg(mem.BufferSlice{make(mem.SliceBuffer, 16<<20)})
		if got := status.Convert(stream.RecvMsg(new([]byte))); got.Code() != codes.PermissionDenied || got.Message() != "not me" {
			t.Errorf("got %v", got)
		}
		if header, _ := stream.Header(); header != nil {
			t.Error("the call seems to have been taken")
		}
	})
}

func TestAnOversizedMessageEndsItsStream(t *testing.T) {
	eachSetting(t, func(t *testing.T, s setting) {
		_, conn := s.serve(t, echo)
		stream := open(t, conn)
		_ = stream.SendMsg(mem.BufferSlice{make(mem.SliceBuffer, wire.MaxMessageBytes+1)})
		if err := stream.RecvMsg(new([]byte)); status.Code(err) != codes.ResourceExhausted {
			t.Errorf("got %v", err)
		}
	})
}

// A subscriber takes io.EOF to mean that it has missed nothing.
func TestNeitherSideTakesABreakForAnEnd(t *testing.T) {
	eachSetting(t, func(t *testing.T, s setting) {
		ended := make(chan error, 2)
		running, conn := s.serve(t, func(stream grpc.ServerStream) error {
			_ = stream.SendHeader(nil)
			ended <- stream.RecvMsg(new([]byte))
			return nil
		})
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		cancelled, stopped := must(conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, method)), open(t, conn)
		if must(cancelled.Header()) == nil || must(stopped.Header()) == nil {
			t.Fatal("a call was not taken")
		}
		if cancel(); errors.Is(<-ended, io.EOF) || status.Code(cancelled.RecvMsg(new([]byte))) != codes.Canceled {
			t.Error("a cancelled call seems to have ended")
		}
		if running.Stop(); status.Code(stopped.RecvMsg(new([]byte))) != codes.Unavailable {
			t.Error("a call to a stopped server seems to have ended")
		}
	})
}

func TestOffersNeverWaitAndKeepTheirOrder(t *testing.T) {
	message := func(n int) []byte { return bytes.Repeat([]byte{byte(n)}, 1000+n%5000) }
	taken := make(chan int)
	_, conn := settings["direct"].serve(t, func(stream grpc.ServerStream) error {
		n := 0
		for ; Offer(stream.Context(), message(n)); n++ { // until the socket is full
		}
		taken <- n
		return stream.SendMsg(mem.BufferSlice{mem.SliceBuffer(message(n))})
	})
	stream, offered := open(t, conn), <-taken
	if offered == 0 {
		t.Fatal("no offer was taken")
	}
	for n := range offered + 1 {
		var got []byte
		if err := stream.RecvMsg(&got); err != nil || !bytes.Equal(got, message(n)) {
			t.Fatalf("message %d of %d: %d bytes, %v", n, offered, len(got), err)
		}
	}
}

func expectGivenUp(t *testing.T, listener net.Listener) {
	t.Helper()
	conn := NewConn(listener.Addr().String(), Options{Patience: leastPatience})
	defer conn.Close()
	if got := status.Convert(open(t, conn).RecvMsg(new([]byte))); got.Code() != codes.Unavailable || got.Message() != ErrSilent.Error() {
		t.Errorf("got %v", got)
	}
}

func TestASilentServerIsGivenUp(t *testing.T) {
	t.Parallel()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	go func() {
		frozen := must(listener.Accept())
		defer frozen.Close()
		_, _ = io.WriteString(frozen, switching)
		_, _ = io.Copy(io.Discard, frozen)
	}()
	expectGivenUp(t, listener)
}

// The server stands for a proxy: it answers gRPC's pings, and nothing comes from behind it.
func TestASilentServerBehindAProxyIsGivenUp(t *testing.T) {
	t.Parallel()
	proxy := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		<-stream.Context().Done()
		return status.FromContextError(stream.Context().Err()).Err()
	}))
	defer proxy.Stop()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go func() { _ = proxy.Serve(listener) }()
	expectGivenUp(t, listener)
}

func TestAnIdleServerBeats(t *testing.T) {
	t.Parallel()
	_, conn := settings["direct"].serve(t, echo)
	conn.options.Patience = leastPatience
	beats := make([]byte, 2*beatsInPatience*headBytes) // for longer than the client would bear silence
	_, err := io.ReadFull(open(t, conn).(*clientStream).in, beats)
	if err != nil || bytes.Count(beats, []byte{beatFrame, 0, 0, 0, 0}) != 2*beatsInPatience {
		t.Errorf("got %q, %v", beats, err)
	}
}

func TestABrowserIsToldThatThisIsNotHTTP(t *testing.T) {
	_, conn := settings["direct"].serve(t, echo)
	socket := must(net.Dial("tcp", conn.address))
	defer socket.Close()
	must(io.WriteString(socket, "GET "+method+" HTTP/1.1\r\nHost: x\r\n\r\n"))
	response := must(http.ReadResponse(bufio.NewReader(socket), nil))
	defer response.Body.Close()
	if text := must(io.ReadAll(response.Body)); response.StatusCode != http.StatusBadRequest || !bytes.Contains(text, []byte("gRPC")) {
		t.Errorf("got %s: %s", response.Status, text)
	}
}

// A publisher's handler goes on to wait for its answers, and would keep its place among the connections.
func TestAHandlersContextEndsWithItsConnection(t *testing.T) {
	eachSetting(t, func(t *testing.T, s setting) {
		ended := make(chan error, 1)
		_, conn := s.serve(t, func(stream grpc.ServerStream) error {
			_ = stream.SendHeader(nil)
			_ = stream.RecvMsg(new([]byte))
			ended <- stream.Context().Err()
			return nil
		})
		must(open(t, conn).Header())
		if conn.Close(); <-ended == nil {
			t.Error("the context has outlived the connection")
		}
	})
}

func TestAServerThatNeverAnswersIsGivenUp(t *testing.T) {
	t.Parallel()
	frozen := must(net.Listen("tcp", "127.0.0.1:0")) // the kernel accepts for it
	defer frozen.Close()
	conn := NewConn(frozen.Addr().String(), Options{Patience: leastPatience})
	defer conn.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 10*leastPatience)
	defer cancel()
	_, err := conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, method)
	if got := status.Convert(err); got.Code() != codes.Unavailable || got.Message() != ErrSilent.Error() {
		t.Errorf("got %v", got)
	}
}
