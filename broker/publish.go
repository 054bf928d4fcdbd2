package broker

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"

	"github.com/siftbus/siftbus/broker/auth"
	"github.com/siftbus/siftbus/broker/hub"
	"github.com/siftbus/siftbus/internal/wait"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
	"github.com/siftbus/siftbus/proto/wire"
)

const (
	// maxUnanswered is how many batches of one stream are taken before the first is answered.
	maxUnanswered = 256
	// unhurriedWait gathers the answers that nothing waits for. A steady trickle of events would
	// otherwise wake both sides as often for their answers as for themselves.
	unhurriedWait = time.Millisecond
)

// Publish reads batches on one goroutine, and answers them in order on this one.
func (s *clientService) Publish(stream grpc.BidiStreamingServer[pb.PublishRequest, pb.PublishResponse]) error {
	ctx := stream.Context()
	move, end := make(chan struct{}), make(chan struct{})
	leave, err := s.admit(stream, func() { close(move) }, func() { close(end) })
	if err != nil {
		return err
	}
	defer leave()

	replies, hurry := make(chan *hub.Reply, maxUnanswered), wait.NewBell()
	read := make(chan error, 1)
	go func() { read <- s.readBatches(ctx, stream, replies, hurry) }()
	for {
		select {
		case <-hurry:
		case <-move:
			if move, err = nil, stream.Send(&pb.PublishResponse{Draining: true}); err != nil {
				return err
			}
		case <-end:
			return cmp.Or(answer(ctx, stream, replies), errDraining)
		case readErr := <-read:
			return cmp.Or(answer(ctx, stream, replies), readErr)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if err := answer(ctx, stream, replies); err != nil {
			return err
		}
	}
}

// answer sends the replies that are queued, each when it is complete.
func answer(ctx context.Context, stream grpc.ServerStream, replies <-chan *hub.Reply) error {
	var last *pb.PublishResponse
	for range len(replies) {
		reply := <-replies
		var err error
		if last != nil && reply.Complete() {
			err = stream.SendMsg(wire.NotLast{Message: last})
		} else if last != nil {
			err = stream.SendMsg(last)
		}
		if err == nil {
			last, err = reply.Wait(ctx)
		}
		if err != nil {
			return err
		}
	}
	if last == nil {
		return nil
	}
	return stream.SendMsg(last)
}

func (s *clientService) readBatches(ctx context.Context, stream grpc.ServerStream, replies chan<- *hub.Reply, hurry wait.Bell) error {
	publisher := s.hub.NewPublisher(auth.GrantOf(ctx))
	defer publisher.Close()
	var waiting atomic.Bool
	answerLater := time.AfterFunc(time.Hour, func() {
		waiting.Store(false)
		hurry.Ring()
	})
	defer answerLater.Stop()
	var message mem.Buffer
	var request pb.PublishRequest
	for s.clients.ending.Err() == nil {
		if err := stream.RecvMsg(&message); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if ctx.Err() != nil { // the token has ended, but the stream lasts while an answer is stuck in it
			message.Free()
			return context.Cause(ctx)
		}
		var reply *hub.Reply
		events, err := wire.Split(message.ReadOnlyData(), &request)
		if err == nil {
			reply, err = publisher.Publish(ctx, events, &request)
		}
		message.Free()
		if err != nil {
			return status.Errorf(codes.InvalidArgument, "cannot read the PublishRequest: %v", err)
		}
		select {
		case replies <- reply:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if !request.Unhurried || len(replies) >= maxUnanswered/2 {
			hurry.Ring()
		} else if !waiting.Swap(true) {
			answerLater.Reset(unhurriedWait)
		}
	}
	return errDraining
}
