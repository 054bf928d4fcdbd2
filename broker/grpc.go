package broker

import (
	"context"
	"crypto/subtle"
	"errors"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/status"

	"github.com/siftbus/siftbus/broker/auth"
	"github.com/siftbus/siftbus/broker/queue"
	"github.com/siftbus/siftbus/proto/direct"
	peerv1 "github.com/siftbus/siftbus/proto/siftbus/peer/v1"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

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

func (b *Broker) serveGRPC() {
	b.grpc = direct.NewServer(b.serverTLS(),
		func(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (response any, err error) {
			err = b.guard(ctx, info.FullMethod, func(ctx context.Context) (err error) {
				response, err = handle(ctx, request)
				return err
			})
			return response, err
		},
		func(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
			return b.guard(stream.Context(), info.FullMethod, func(ctx context.Context) error {
				return handle(service, guardedStream{stream, ctx})
			})
		})
	pb.RegisterBrokerServiceServer(b.grpc, &clientService{Broker: b})
	peerv1.RegisterPeerServiceServer(b.grpc, &peerService{Broker: b})
	b.health = health.NewServer()
	b.setServing(false)
	healthpb.RegisterHealthServer(b.grpc.Server, b.health)
	reflection.Register(b.grpc.Server)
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

// guard checks the caller of every method, and runs the call with a client's grant in its context.
// The peer service takes only the brokers' proof, and health needs no credentials.
func (b *Broker) guard(ctx context.Context, method string, call func(context.Context) error) error {
	service, _, _ := strings.Cut(strings.TrimPrefix(method, "/"), "/")
	header := func(key string) string { return strings.Join(metadata.ValueFromIncomingContext(ctx, key), ",") }
	token := auth.Bearer(header("authorization"))
	switch {
	case service == peerv1.PeerService_ServiceDesc.ServiceName:
		if subtle.ConstantTimeCompare([]byte(header(peerProofKey)), []byte(b.peerProof)) != 1 {
			return status.Error(codes.Unauthenticated, "not a broker of this cluster: cluster or cluster_secret differs")
		}
		return asStatus(call(ctx))
	case service == healthpb.Health_ServiceDesc.ServiceName && token == "":
		return call(ctx)
	}
	ctx, release, err := b.clientAuth.Authenticate(ctx, token)
	if err != nil {
		return asStatus(err)
	}
	defer release()
	return asStatus(call(ctx))
}

func asStatus(err error) error {
	switch {
	case errors.Is(err, auth.ErrUnauthenticated):
		return status.Error(codes.Unauthenticated, err.Error())
	case errors.Is(err, auth.ErrDenied):
		return status.Error(codes.PermissionDenied, err.Error())
	case errors.Is(err, queue.ErrUnread):
		return status.Error(codes.ResourceExhausted, err.Error())
	}
	return err
}

type guardedStream struct {
	grpc.ServerStream
	ctx context.Context
}

func (s guardedStream) Context() context.Context { return s.ctx }
