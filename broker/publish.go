package broker

import (
	"context"
	"errors"
	"io"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"

	"github.com/siftbus/siftbus/broker/auth"
	"github.com/siftbus/siftbus/broker/hub"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
	"github.com/siftbus/siftbus/proto/wire"
)

// maxUnanswered is how many batches of one stream are taken before the first is answered.
const maxUnanswered = 256

// Publish reads batches on one goroutine, and answers them in order on this one.
func (s *clientService) Publish(stream grpc.BidiStreamingServer[pb.PublishRequest, pb.PublishResponse]) error {
	ctx := stream.Context()
	move, end := make(chan struct{}), make(chan struct{})
	leave, err := s.admit(stream, func() { close(move) }, func() { close(end) })
	if err != nil {
		return err
	}
	defer leave()

	replies := make(chan *hub.Reply, maxUnanswered)
	var readErr error
	go func() {
		defer close(replies)
		readErr = s.readBatches(ctx, stream, replies)
	}()
	for {
		var response *pb.PublishResponse
		select {
		case reply, more := <-replies:
			if !more {
				return readErr
			}
			if response, err = reply.Wait(ctx); err != nil {
				return err
			}
		case <-move:
			response, move = &pb.PublishResponse{Draining: true}, nil
		case <-end:
			if len(replies) == 0 {
				return errDraining
			}
			continue
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if err := stream.Send(response); err != nil {
			return err
		}
	}
}

func (s *clientService) readBatches(ctx context.Context, stream grpc.ServerStream, replies chan<- *hub.Reply) error {
	publisher := s.hub.NewPublisher(auth.GrantOf(ctx))
	defer publisher.Close()
	var parts mem.BufferSlice
	var request pb.PublishRequest
	for s.clients.ending.Err() == nil {
		if err := stream.RecvMsg(&parts); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		message := parts.MaterializeToBuffer(wire.Pool)
		parts.Free()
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
	}
	return errDraining
}

// admit lets a client's stream in. The header tells the client at once that it was taken.
func (s *clientService) admit(stream grpc.ServerStream, move, end func()) (leave func(), err error) {
	if leave, err = s.clients.enter(stream.Context(), move, end); err == nil {
		_ = stream.SendHeader(nil) // if the stream is broken, its first message fails too
	}
	return leave, err
}
