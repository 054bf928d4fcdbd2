package broker

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/siftbus/siftbus/broker/auth"
	"github.com/siftbus/siftbus/filter"
	peerv1 "github.com/siftbus/siftbus/proto/siftbus/peer/v1"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

// This is the far side of the relay package: what a broker with Kafka does for those without.

func (s *peerService) checkKafka() error {
	if s.kafka == nil {
		return status.Error(codes.FailedPrecondition, "this broker has no Kafka")
	}
	if s.clients.ending.Err() != nil {
		return errDraining
	}
	return nil
}

func (s *peerService) Append(ctx context.Context, request *peerv1.AppendRequest) (*peerv1.AppendResponse, error) {
	if err := s.checkKafka(); err != nil {
		return nil, err
	}
	answer := make(chan []*pb.Refusal, 1)
	s.kafka.Append(request.Events, func(refused []*pb.Refusal) { answer <- refused })
	select {
	case refused := <-answer:
		if s.ctx.Err() != nil { // they failed with this broker, and another may take them
			return nil, errDraining
		}
		return &peerv1.AppendResponse{Refused: refused}, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// Follow trusts the other broker to have checked the topics and groups of its client's grant, and
// applies the grant's filter.
func (s *peerService) Follow(stream grpc.BidiStreamingServer[peerv1.FollowRequest, pb.SubscribeResponse]) error {
	if err := s.checkKafka(); err != nil {
		return err
	}
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	grant := &auth.Grant{Name: first.Client, Subscribe: auth.Open.Subscribe, Groups: auth.Open.Groups}
	if first.GrantFilter != "" {
		if grant.Filter, err = filter.Compile(first.GrantFilter); err != nil {
			return status.Errorf(codes.InvalidArgument, "the filter of the grant: %v", err)
		}
	}
	ctx, stop := context.WithCancelCause(stream.Context())
	defer stop(nil)
	defer context.AfterFunc(s.clients.ending, func() { stop(errDraining) })()
	subscriber := s.hub.NewRelayed(grant)
	defer subscriber.Close()
	return serveSubscriber(ctx, stream, subscriber, func() (*pb.SubscribeRequest, error) {
		next, err := stream.Recv()
		return next.GetRequest(), err
	})
}

func (s *peerService) Groups(ctx context.Context, request *peerv1.GroupsRequest) (*peerv1.GroupsResponse, error) {
	if err := s.checkKafka(); err != nil {
		return nil, err
	}
	groups, err := s.groups(ctx, request.Name)
	return &peerv1.GroupsResponse{Groups: groups}, err
}
