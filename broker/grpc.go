package broker

import (
	"context"
	"slices"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/status"

	"github.com/siftbus/siftbus/broker/auth"
	peerv1 "github.com/siftbus/siftbus/proto/siftbus/peer/v1"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
	"github.com/siftbus/siftbus/proto/wire"
)

func (b *Broker) serveGRPC() {
	b.grpc = grpc.NewServer(append(wire.ServerOptions(),
		grpc.UnaryInterceptor(func(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
			ctx, err := b.authorize(ctx, info.FullMethod)
			if err != nil {
				return nil, err
			}
			return handle(ctx, request)
		}),
		grpc.StreamInterceptor(func(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
			ctx, err := b.authorize(stream.Context(), info.FullMethod)
			if err != nil {
				return err
			}
			return handle(service, authorizedStream{stream, ctx})
		}),
	)...)
	pb.RegisterBrokerServiceServer(b.grpc, &clientService{Broker: b})
	peerv1.RegisterPeerServiceServer(b.grpc, &peerService{Broker: b})
	b.health = health.NewServer()
	b.setServing(false)
	healthpb.RegisterHealthServer(b.grpc, b.health)
	reflection.Register(b.grpc)
	b.running.Go(func() { _ = b.grpc.Serve(b.limitConnections(b.grpcListener)) })
}

func (b *Broker) setServing(serving bool) {
	state := healthpb.HealthCheckResponse_NOT_SERVING
	if serving {
		state = healthpb.HealthCheckResponse_SERVING
	}
	b.health.SetServingStatus("", state)
	b.health.SetServingStatus(pb.BrokerService_ServiceDesc.ServiceName, state)
}

// clientService and peerService are the broker as gRPC calls it.
type (
	clientService struct {
		*Broker
		pb.UnsafeBrokerServiceServer
	}
	peerService struct {
		*Broker
		peerv1.UnsafePeerServiceServer
	}
)

const clusterKey = "siftbus-cluster"

// authorize checks the caller of a method, and puts a client's grant in the context.
func (b *Broker) authorize(ctx context.Context, method string) (context.Context, error) {
	if !strings.HasPrefix(method, "/"+peerv1.PeerService_ServiceDesc.ServiceName+"/") {
		return auth.WithGrant(ctx, auth.Open), nil
	}
	if !slices.Contains(metadata.ValueFromIncomingContext(ctx, clusterKey), b.config.Cluster) {
		return nil, status.Error(codes.Unauthenticated, "not a broker of this cluster")
	}
	return ctx, nil
}

type authorizedStream struct {
	grpc.ServerStream
	ctx context.Context
}

func (s authorizedStream) Context() context.Context { return s.ctx }

func (b *Broker) peerDialOptions() []grpc.DialOption {
	return []grpc.DialOption{
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithPerRPCCredentials(peerCredentials{clusterKey: b.config.Cluster}),
	}
}

type peerCredentials map[string]string

func (c peerCredentials) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return c, nil
}

func (peerCredentials) RequireTransportSecurity() bool { return false }
