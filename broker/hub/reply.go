package hub

import (
	"context"
	"slices"
	"sync/atomic"

	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

// Reply is the answer to one batch, which may still be on its way.
type Reply struct {
	response pb.PublishResponse
	refusals
	waits bool   // false if the publisher asked for no acknowledgement
	first uint64 // the number of the batch's first event
	holds atomic.Int32
	done  chan struct{}
}

func newReply(ack pb.Ack) *Reply {
	r := &Reply{waits: ack != pb.Ack_ACK_NONE, done: make(chan struct{})}
	r.holds.Store(1)
	return r
}

// Complete reports whether Wait would return at once.
func (r *Reply) Complete() bool { return r.holds.Load() == 0 }

// Wait returns the answer once it is complete. It is for one caller.
func (r *Reply) Wait(ctx context.Context) (*pb.PublishResponse, error) {
	select {
	case <-r.done:
		r.response.Refused = r.list()
		return &r.response, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// hold makes the answer wait for one more call of answer.
func (r *Reply) hold() {
	if r.waits {
		r.holds.Add(1)
	}
}

// answer runs under the hub's lock.
func (r *Reply) answer(skipped []string) {
	if !r.waits {
		return
	}
	for _, home := range skipped {
		if !slices.Contains(r.response.Skipped, home) {
			r.response.Skipped = append(r.response.Skipped, home)
		}
	}
	r.release()
}

func (r *Reply) release() {
	if r.holds.Add(-1) == 0 {
		close(r.done)
	}
}
