package wire

import (
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/experimental"
	"google.golang.org/grpc/keepalive"
)

const (
	// BatchBytes is the size at which a broker cuts what it sends. One large event can take it past that.
	BatchBytes = 256 << 10
	// MaxEventBytes is the most that the limit on an event's size can be raised to.
	MaxEventBytes = 16 << 20
	// MaxMessageBytes leaves room to refuse an oversized event without ending its stream.
	MaxMessageBytes = 2 * MaxEventBytes

	maxStreams = 256 // on one connection

	// A fixed window spares the pings with which gRPC would size one, which delay every event on
	// a quiet line.
	windowBytes = 4 << 20
	socketBytes = 128 << 10

	// ClientPatience is how long a client bears a silent server. gRPC allows no less.
	ClientPatience = 20 * time.Second
	// ServerPatience is long, as a client that is merely stopped for a while is a slow reader, and is
	// told what it missed.
	ServerPatience = 2 * time.Minute

	pingInterval = ClientPatience / 2
	pingTimeout  = ClientPatience / 2
)

// ServerOptions tunes a server for batches.
func ServerOptions() []grpc.ServerOption {
	return []grpc.ServerOption{
		grpc.ForceServerCodecV2(Codec{}),
		experimental.BufferPool(Pool),
		grpc.MaxRecvMsgSize(MaxMessageBytes),
		grpc.MaxConcurrentStreams(maxStreams),
		grpc.ConnectionTimeout(pingTimeout),
		grpc.StaticStreamWindowSize(windowBytes),
		grpc.StaticConnWindowSize(4 * windowBytes),
		grpc.ReadBufferSize(socketBytes),
		grpc.WriteBufferSize(socketBytes),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: ServerPatience / 2, Timeout: ServerPatience / 2}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: pingInterval / 2, PermitWithoutStream: true}),
	}
}

// DialOptions tunes a connection for batches.
func DialOptions() []grpc.DialOption {
	return []grpc.DialOption{
		grpc.WithDefaultCallOptions(grpc.ForceCodecV2(Codec{}), grpc.MaxCallRecvMsgSize(2*MaxMessageBytes)),
		experimental.WithBufferPool(Pool),
		grpc.WithStaticStreamWindowSize(windowBytes),
		grpc.WithStaticConnWindowSize(4 * windowBytes),
		grpc.WithReadBufferSize(socketBytes),
		grpc.WithWriteBufferSize(socketBytes),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingInterval, Timeout: pingTimeout}),
		grpc.WithDisableRetry(),
		grpc.WithNoProxy(),
	}
}
