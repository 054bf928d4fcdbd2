package broker

import (
	"context"

	"google.golang.org/grpc"

	"github.com/siftbus/siftbus/broker/link"
	peerv1 "github.com/siftbus/siftbus/proto/siftbus/peer/v1"
)

func (s *peerService) Link(stream grpc.BidiStreamingServer[peerv1.Frame, peerv1.Frame]) error {
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()
	return s.links.Accept(ctx, stream)
}

func (s *peerService) Identify(context.Context, *peerv1.IdentifyRequest) (*peerv1.IdentifyResponse, error) {
	return &peerv1.IdentifyResponse{Member: link.EncodeMember(s.self)}, nil
}
