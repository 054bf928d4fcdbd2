package broker

import (
	"context"
	"errors"
	"io"

	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"

	"github.com/siftbus/siftbus/broker/auth"
	"github.com/siftbus/siftbus/broker/hub"
	"github.com/siftbus/siftbus/proto/direct"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
	"github.com/siftbus/siftbus/proto/wire"
)

func (s *clientService) Subscribe(stream grpc.BidiStreamingServer[pb.SubscribeRequest, pb.SubscribeResponse]) error {
	ctx := stream.Context()
	subscriber := s.hub.NewSubscriber(auth.GrantOf(ctx))
	defer subscriber.Close()
	leave, err := s.admit(stream, subscriber.Draining, func() { subscriber.Finish(errDraining) })
	if err != nil {
		return err
	}
	defer leave()
	return serveSubscriber(ctx, stream, subscriber, stream.Recv)
}

// serveSubscriber reads requests on one goroutine, and sends what is queued on another, since
// sending to a stalled reader blocks until this one returns.
func serveSubscriber(ctx context.Context, stream grpc.ServerStream, subscriber *hub.Subscriber, receive func() (*pb.SubscribeRequest, error)) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	subscriber.OfferTo(func(response []byte) bool { return direct.Offer(ctx, response) })
	go func() {
		for {
			request, err := receive()
			if err != nil {
				if !errors.Is(err, io.EOF) {
					stop(err)
				}
				return
			}
			subscriber.Request(request)
		}
	}()
	go func() {
		for {
			response, err := subscriber.Next(ctx)
			if err == nil {
				err = stream.SendMsg(mem.BufferSlice{mem.NewBuffer(response, wire.Pool)})
			}
			if err != nil {
				stop(err)
				return
			}
		}
	}()
	<-ctx.Done()
	if err := context.Cause(ctx); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}
