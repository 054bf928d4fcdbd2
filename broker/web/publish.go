package web

import (
	"context"
	"net/http"
	"time"

	"github.com/siftbus/siftbus/broker/auth"
	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter"
	"github.com/siftbus/siftbus/internal/envelope"
	"github.com/siftbus/siftbus/internal/input"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

var acks = map[string]pb.Ack{"none": pb.Ack_ACK_NONE, "routed": pb.Ack_ACK_ROUTED, "durable": pb.Ack_ACK_DURABLE}

func (s *server) publish(w http.ResponseWriter, r *http.Request) error {
	topic, grant := r.PathValue("topic"), auth.GrantOf(r.Context())
	q := parseQuery(r, "ack", "key", "header", "raw", "advertise")
	request := &pb.PublishRequest{Ack: choose(q, "ack", acks, pb.Ack_ACK_UNSPECIFIED)}
	key, raw, advertised := q.text("key"), q.flag("raw"), q.text("advertise")
	if raw && key != "" {
		q.fail("a raw event has no field to take a key from")
	}
	if q.err != nil {
		return q.err
	}
	wrapper, err := envelope.New(topic, key, q.Values["header"])
	if err != nil {
		return err
	}
	if err := grant.CheckPublish(topic); err != nil {
		return err
	}
	if advertised != "" {
		if _, err := filter.Compile(advertised); err != nil {
			return err
		}
		request.Advertise = []*pb.Advertisement{{Topic: topic, Filter: advertised}}
	}

	ctx, stop := context.WithCancelCause(r.Context())
	defer stop(nil)
	leave, err := s.enter(ctx, func() {}, func() { stop(errDraining) })
	if err != nil {
		return err
	}
	defer leave()
	// A body may take as long as its source does.
	control := http.NewResponseController(w)
	_, _ = control.SetReadDeadline(time.Time{}), control.SetWriteDeadline(time.Time{})
	defer interrupt(ctx, func() { _ = control.SetReadDeadline(time.Now()) })()

	u := &upload{publisher: s.Hub.NewPublisher(grant), request: request, receipt: receipt{Skipped: []string{}}}
	defer u.publisher.Close()
	u.run(ctx, r.Body, wrapper, input.Options{
		Raw: raw, MaxEventBytes: int(s.Config.Limits.EventSize), Reader: &event.Reader{MaxDepth: s.Config.Limits.EventDepth},
	})
	_ = control.SetWriteDeadline(time.Now().Add(stallLimit))
	if u.receipt.failure != nil {
		refuse(w, r, u.receipt.status, u.receipt)
	} else {
		writeJSON(w, http.StatusOK, u.receipt)
	}
	return nil
}
