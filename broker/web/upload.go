package web

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/siftbus/siftbus/broker/hub"
	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/internal/envelope"
	"github.com/siftbus/siftbus/internal/input"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
	"github.com/siftbus/siftbus/proto/wire"
	"github.com/siftbus/siftbus/routing"
)

const (
	// maxUnanswered is how many batches of one request are taken before the first is answered.
	maxUnanswered = 64
	// listedRefusals is how many refused events an answer describes.
	listedRefusals = 100
)

// receipt is the answer to a POST. Its failure is what stopped the request, or else the first refusal.
type receipt struct {
	Accepted int        `json:"accepted"`
	Refused  int        `json:"refused"`
	Refusals []*failure `json:"refusals,omitempty"`
	Skipped  []string   `json:"skipped"`
	// Unacknowledged events were on their way when the request was cut short.
	Unacknowledged int `json:"unacknowledged,omitempty"`
	*failure
}

// upload is one POST. It sends whatever it has whenever it would wait for more of the body.
type upload struct {
	publisher *hub.Publisher
	request   *pb.PublishRequest
	events    event.Pack
	lines     []int // on which each of events began
	sent      []batch
	receipt   receipt
}

type batch struct {
	reply *hub.Reply
	lines []int
}

// run publishes a body up to its end or its first bad event, and fills in the receipt.
func (u *upload) run(ctx context.Context, body io.Reader, wrapper *envelope.Envelope, options input.Options) {
	// What was read before ctx ended is still waited for, but not for long.
	settling, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(routing.Patience, giveUp) })()

	options.BeforeRead = func() error {
		u.flush(settling)
		return context.Cause(ctx)
	}
	scanner := input.NewScanner(body, "body", options)
	var err error
	for scanner.Scan() {
		e, bad := wrapper.Wrap(scanner.Reader())
		if bad != nil {
			err = &input.Error{Line: scanner.Line(), Cause: bad}
			break
		}
		u.events, u.lines = u.events.Append(e), append(u.lines, scanner.Line())
		if len(u.events) >= wire.BatchBytes {
			u.flush(settling)
		}
	}
	if err == nil {
		err = scanner.Err()
	}
	u.flush(settling)
	for len(u.sent) > 0 {
		u.settle(settling)
	}
	switch {
	case ctx.Err() != nil && (err != nil || u.receipt.Unacknowledged > 0):
		u.receipt.failure = describe(context.Cause(ctx))
	case err != nil:
		u.receipt.failure = describe(err)
	case u.receipt.Refused > 0:
		u.receipt.failure = u.receipt.Refusals[0]
	}
}

func (u *upload) flush(ctx context.Context) {
	if len(u.lines) == 0 {
		return
	}
	reply, _ := u.publisher.Publish(ctx, u.events, u.request) // the encoding is our own
	u.sent = append(u.sent, batch{reply, u.lines})
	u.events, u.lines, u.request.Advertise = u.events[:0], make([]int, 0, len(u.lines)), nil
	if len(u.sent) > maxUnanswered {
		u.settle(ctx)
	}
}

// settle waits for the answer to the oldest batch.
func (u *upload) settle(ctx context.Context) {
	oldest, r := u.sent[0], &u.receipt
	u.sent = u.sent[1:]
	answer, err := oldest.reply.Wait(ctx)
	if err != nil {
		r.Unacknowledged += len(oldest.lines)
		return
	}
	r.Accepted, r.Refused = r.Accepted+int(answer.Accepted), r.Refused+len(answer.Refused)
	for _, refused := range answer.Refused[:min(len(answer.Refused), listedRefusals-len(r.Refusals))] {
		line := oldest.lines[refused.Index]
		f := refusal(refused.Error.Code, fmt.Sprintf("line %d: %s", line, refused.Error.Message))
		if f.Line = line; refused.Error.Code == pb.ErrorCode_ERROR_CODE_LIMIT {
			f.status = http.StatusRequestEntityTooLarge // the limits on an event are on its size
		}
		r.Refusals = append(r.Refusals, f)
	}
	for _, home := range answer.Skipped {
		if !slices.Contains(r.Skipped, home) {
			r.Skipped = append(r.Skipped, home)
		}
	}
}
