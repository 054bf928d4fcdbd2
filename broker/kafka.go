package broker

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	peerv1 "github.com/siftbus/siftbus/proto/siftbus/peer/v1"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

var errNoKafka = status.Error(codes.FailedPrecondition, "this broker has no Kafka")

func (s *clientService) ListGroups(context.Context, *pb.ListGroupsRequest) (*pb.ListGroupsResponse, error) {
	return nil, errNoKafka
}

func (s *peerService) Groups(context.Context, *peerv1.GroupsRequest) (*peerv1.GroupsResponse, error) {
	return nil, errNoKafka
}

func (s *peerService) Append(context.Context, *peerv1.AppendRequest) (*peerv1.AppendResponse, error) {
	return nil, errNoKafka
}

func (s *peerService) Follow(grpc.BidiStreamingServer[peerv1.FollowRequest, pb.SubscribeResponse]) error {
	return errNoKafka
}
