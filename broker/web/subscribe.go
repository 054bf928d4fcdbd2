package web

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/siftbus/siftbus/broker/auth"
	"github.com/siftbus/siftbus/broker/hub"
	"github.com/siftbus/siftbus/filter"
	"github.com/siftbus/siftbus/internal/output"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
	"github.com/siftbus/siftbus/proto/wire"
)

// subscribe answers with an event stream once the subscription is confirmed, so that a refusal
// still has a status.
func (s *server) subscribe(w http.ResponseWriter, r *http.Request) error {
	q := parseQuery(r, "filter", "format", "latest", "from", "cursor")
	wanted := &pb.Subscription{
		Topic: r.PathValue("topic"), Filter: q.text("filter"), Latest: q.flag("latest"), Start: q.text("from"), Cursor: q.text("cursor"),
	}
	lastID := r.Header.Get("Last-Event-ID")
	if strings.Contains(lastID, ":") { // the ids of a live stream are numbers
		wanted.Cursor = lastID
	}
	out := &stream{
		w: w, control: http.NewResponseController(w), format: choose(q, "format", output.Formats, output.AppendBody),
		missed: lastID != "" && lastID != wanted.Cursor,
	}
	if q.err != nil {
		return q.err
	}
	compiled, err := filter.Compile(wanted.Filter) // the hub's refusal would not carry the position
	if err != nil {
		return err
	}
	out.warnings = compiled.Warnings()

	err = s.follow(r, wanted, out)
	switch f := describe(err); {
	case out.begun:
		out.end(f)
	case lastID != "" && f.status == http.StatusServiceUnavailable && r.Header.Get("Accept") == eventStream:
		out.end(f) // an EventSource tries again after a stream that ends, but never after an error status
	default:
		return err
	}
	return nil
}

// follow writes a subscription's events and notices, and returns why it stopped.
func (s *server) follow(r *http.Request, wanted *pb.Subscription, out *stream) error {
	ctx := r.Context()
	subscriber := s.Hub.NewSubscriber(auth.GrantOf(ctx))
	defer subscriber.Close()
	leave, err := s.enter(ctx, subscriber.Draining, func() { subscriber.Finish(errDraining) })
	if err != nil {
		return err
	}
	defer leave()
	_ = out.control.SetReadDeadline(time.Time{})
	defer interrupt(ctx, out.hurry)()
	if wanted.Latest {
		keepBufferSmall(out.w, r)
	}

	subscriber.Request(&pb.SubscribeRequest{Subscribe: []*pb.Subscription{wanted}})
	for err == nil {
		if err = out.relay(ctx, subscriber, time.Duration(s.Config.Heartbeat), r.Method == http.MethodHead); err == nil && out.begun {
			out.comment("heartbeat")
			err = out.flush(ctx)
			out.text = nil // a burst's buffer is not kept for ever
		}
	}
	return err
}

var errOnlyHeaders = errors.New("only the headers were asked for")

// relay passes on what the subscriber gets for one period.
func (out *stream) relay(ctx context.Context, subscriber *hub.Subscriber, period time.Duration, onlyHeaders bool) error {
	beat, cancel := context.WithTimeout(ctx, period)
	defer cancel()
	for beat.Err() == nil {
		response, err := subscriber.Next(beat)
		if err != nil && beat.Err() != nil {
			break
		} else if err != nil {
			return err
		}
		err = out.add(*response)
		wire.Pool.Put(response)
		if err == nil && out.confirmed {
			if err = out.flush(ctx); onlyHeaders {
				return errOnlyHeaders
			}
		}
		if err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// smallSocket is the send buffer of a stream that wants only the latest events: those in the
// socket can no longer be replaced.
const smallSocket = 16 << 10

func keepBufferSmall(w http.ResponseWriter, r *http.Request) {
	if r.ProtoMajor > 1 {
		return // the socket is shared, and the client's window for the stream is the buffer
	}
	conn := r.Context().Value(connKey{})
	if secured, ok := conn.(*tls.Conn); ok {
		conn = secured.NetConn()
	}
	if socket, ok := conn.(interface{ SetWriteBuffer(int) error }); ok {
		_ = socket.SetWriteBuffer(smallSocket)
		w.Header().Set("Connection", "close") // no other request should inherit it
	}
}
