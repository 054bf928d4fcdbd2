// Package web is a broker's HTTP interface: publishing by POST, subscribing by server-sent events,
// the console, metrics and probes. Events go through the same hub, limits and grants as over gRPC.
package web

import (
	"context"
	"crypto/tls"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"sync"
	"time"

	"google.golang.org/grpc/status"

	"github.com/siftbus/siftbus/broker/auth"
	"github.com/siftbus/siftbus/broker/config"
	"github.com/siftbus/siftbus/broker/hub"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

// Broker is what HTTP asks of the broker as a whole.
type Broker interface {
	Ready() bool
	// Enter admits a stream, or says why the broker cannot take it now. While the broker drains,
	// move is called when the client should go elsewhere, and end when it must.
	Enter(ctx context.Context, move, end func()) (leave func(), err error)
	// Certifies reports whether the broker's certificate is for a host name.
	Certifies(host string) bool
	// Survey returns this broker's status, and then that of each other one that answers.
	Survey(context.Context) []*pb.StatusResponse
	ListSubscriptions(context.Context, *pb.ListSubscriptionsRequest) (*pb.ListSubscriptionsResponse, error)
	ListGroups(context.Context, *pb.ListGroupsRequest) (*pb.ListGroupsResponse, error)
}

// Parts are the pieces of the broker that HTTP uses directly.
type Parts struct {
	Config  *config.Config
	Hub     *hub.Hub
	Auth    *auth.Authenticator
	Metrics func() http.Handler // called once, at the first scrape
	TLS     *tls.Config         // nil for plain HTTP
	Log     *slog.Logger
}

type server struct {
	Parts
	broker  Broker
	overlay overlayCache
}

const (
	// stallLimit ends a request that does not arrive, and a response that is not read.
	stallLimit = time.Minute
	// maxHeaderBytes also bounds the URL, and so a filter.
	maxHeaderBytes = 1 << 20
)

type connKey struct{}

// NewServer returns a server that is not yet listening.
func NewServer(broker Broker, parts Parts) *http.Server {
	s := &server{Parts: parts, broker: broker}
	return &http.Server{
		Handler: s.fence(s.routes()), TLSConfig: parts.TLS, MaxHeaderBytes: maxHeaderBytes,
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: stallLimit, WriteTimeout: stallLimit, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(parts.Log.Handler(), slog.LevelDebug),
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, conn)
		},
	}
}

func (s *server) routes() http.Handler {
	mux := http.NewServeMux()
	get := func(pattern string, h handler) { mux.Handle(pattern, methods{http.MethodGet: h}.serve()) }
	mux.Handle("/v1/topics/{topic...}", methods{
		http.MethodGet: s.authenticated(s.subscribe), http.MethodPost: s.authenticated(s.publish),
	}.serve())

	get("/v1/overlay", s.inspecting(s.describeOverlay))
	get("/v1/subscriptions", s.inspecting(s.listSubscriptions))
	get("/v1/groups", s.inspecting(s.listGroups))
	metrics := sync.OnceValue(s.Metrics)
	get("/metrics", s.inspecting(plain(func(w http.ResponseWriter, r *http.Request) { metrics().ServeHTTP(w, r) })))
	if s.Config.Pprof {
		get("/debug/pprof/", s.inspecting(plain(pprof.Index)))
		get("/debug/pprof/profile", s.inspecting(plain(pprof.Profile)))
		get("/debug/pprof/trace", s.inspecting(plain(pprof.Trace)))
	}

	get("/healthz", func(w http.ResponseWriter, _ *http.Request) error {
		_, _ = io.WriteString(w, "ok\n")
		return nil
	})
	get("/readyz", func(w http.ResponseWriter, _ *http.Request) error {
		if !s.broker.Ready() {
			return refusal(pb.ErrorCode_ERROR_CODE_UNAVAILABLE, "the broker is starting or shutting down")
		}
		_, _ = io.WriteString(w, "ready\n")
		return nil
	})
	get("/{$}", serveConsole)
	get("/console/{file}", serveConsole)
	mux.Handle("/", handler(func(http.ResponseWriter, *http.Request) error { return errNotFound }))
	return mux
}

// enter admits a stream. Both reasons to refuse one, a full broker and a draining one, may pass.
func (s *server) enter(ctx context.Context, move, end func()) (leave func(), err error) {
	if leave, err = s.broker.Enter(ctx, move, end); err != nil && ctx.Err() == nil {
		err = refusal(pb.ErrorCode_ERROR_CODE_UNAVAILABLE, status.Convert(err).Message())
	}
	return leave, err
}

// interrupt calls unblock when ctx ends. Once stop has returned it is not running and never will,
// which matters because a ResponseWriter must not be used after its handler.
func interrupt(ctx context.Context, unblock func()) (stop func()) {
	done := make(chan struct{})
	cancel := context.AfterFunc(ctx, func() {
		defer close(done)
		unblock()
	})
	return func() {
		if !cancel() {
			<-done
		}
	}
}
