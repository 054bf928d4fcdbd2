package broker

import (
	"context"
	"sync"

	"github.com/siftbus/siftbus/broker/web"
	peerv1 "github.com/siftbus/siftbus/proto/siftbus/peer/v1"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

func (b *Broker) serveHTTP() {
	if b.httpListener == nil {
		return
	}
	b.http = web.NewServer(webService{&clientService{Broker: b}}, web.Parts{
		Config: &b.config, Hub: b.hub, Auth: &b.clientAuth, Metrics: b.metricsHandler, TLS: b.serverTLS(), Log: b.log,
	})
	listener := b.limitConnections(b.httpListener)
	b.running.Go(func() {
		if b.serverTLS() != nil {
			_ = b.http.ServeTLS(listener, "", "")
		} else {
			_ = b.http.Serve(listener)
		}
	})
}

// webService is the broker as HTTP calls it.
type webService struct{ *clientService }

func (s webService) Ready() bool { return s.clients.ready() }

func (s webService) Enter(ctx context.Context, move, end func()) (leave func(), err error) {
	return s.clients.enter(ctx, move, end)
}

func (s webService) Certifies(host string) bool {
	current := s.tls.Load()
	return current != nil && current.Certificates[0].Leaf.VerifyHostname(host) == nil
}

func (s webService) Survey(ctx context.Context) []*pb.StatusResponse {
	var mu sync.Mutex
	statuses := []*pb.StatusResponse{s.Broker.Status()}
	s.askPeers(ctx, func(ctx context.Context, peer peerv1.PeerServiceClient) {
		if answer, err := peer.Describe(ctx, &peerv1.DescribeRequest{}); err == nil {
			mu.Lock()
			defer mu.Unlock()
			statuses = append(statuses, answer.GetStatus())
		}
	})
	return statuses
}
