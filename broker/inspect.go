package broker

import (
	"context"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/siftbus/siftbus/broker/auth"
	"github.com/siftbus/siftbus/event"
	peerv1 "github.com/siftbus/siftbus/proto/siftbus/peer/v1"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
	"github.com/siftbus/siftbus/routing"
)

// maxSampleBytes bounds the events that are gathered from all brokers for one listing.
const maxSampleBytes = 32 << 20

func (s *clientService) ListSubscriptions(ctx context.Context, request *pb.ListSubscriptionsRequest) (*pb.ListSubscriptionsResponse, error) {
	grant := auth.GrantOf(ctx)
	if err := grant.CheckInspect(); err != nil {
		return nil, err
	}
	if err := event.CheckPattern(request.Topic); request.Topic != "" && err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	var mu sync.Mutex
	sampled := s.hub.Samples()
	s.askPeers(ctx, func(ctx context.Context, peer peerv1.PeerServiceClient) {
		answer, _ := peer.Sample(ctx, &peerv1.SampleRequest{}) // without them, the sample is only smaller
		mu.Lock()
		defer mu.Unlock()
		if len(sampled) < maxSampleBytes {
			sampled = append(sampled, answer.GetEvents()...)
		}
	})
	return s.hub.ListSubscriptions(ctx, grant, request, sampled), nil
}

func (s *peerService) Sample(context.Context, *peerv1.SampleRequest) (*peerv1.SampleResponse, error) {
	return &peerv1.SampleResponse{Events: s.hub.Samples()}, nil
}

func (s *peerService) Describe(context.Context, *peerv1.DescribeRequest) (*peerv1.DescribeResponse, error) {
	return &peerv1.DescribeResponse{Status: s.Status()}, nil
}

// askPeers calls ask for every other reachable broker, a few at a time, and waits for no silent one.
func (b *Broker) askPeers(ctx context.Context, ask func(context.Context, peerv1.PeerServiceClient)) {
	ctx, cancel := context.WithTimeout(ctx, routing.Patience)
	defer cancel()
	var asking sync.WaitGroup
	turns := make(chan struct{}, 16)
	for _, m := range b.hub.Stats().Members {
		if !m.Reachable || m.Boot == b.self.Boot {
			continue
		}
		turns <- struct{}{}
		asking.Go(func() {
			defer func() { <-turns }()
			conn := b.connect(m.Address)
			defer conn.Close()
			ask(ctx, peerv1.NewPeerServiceClient(conn))
		})
	}
	asking.Wait()
}
