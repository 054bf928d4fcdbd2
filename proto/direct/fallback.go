package direct

import (
	"context"
	"errors"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"
)

// fallBack opens an ordinary gRPC stream. A proxy answers gRPC's own pings even for a server that
// has frozen, so health checks stand in for beats.
func (c *Conn) fallBack(ctx context.Context, kind *grpc.StreamDesc, method string, options ...grpc.CallOption) (grpc.ClientStream, error) {
	conn, err := c.shared()
	if err != nil {
		return nil, err
	}
	ctx, cancel := c.call(ctx)
	stream, err := conn.NewStream(c.withHeader(ctx), kind, method, options...)
	if err != nil {
		cancel(nil)
		return nil, err
	}
	interval, limit := c.options.Patience/beatsInPatience, c.options.Patience
	every(ctx, interval, func() {
		began := time.Now()
		checking, stop := context.WithTimeout(ctx, limit)
		defer stop()
		_, err := healthpb.NewHealthClient(conn).Check(checking, &healthpb.HealthCheckRequest{})
		// If it took far longer than its limit, it was this process that stood still.
		if status.Code(err) == codes.DeadlineExceeded && time.Since(began) < limit+interval {
			cancel(ErrSilent)
		}
	})
	return checkedStream{stream, ctx}, nil
}

type checkedStream struct {
	grpc.ClientStream
	ctx context.Context
}

func (s checkedStream) RecvMsg(message any) error {
	err := s.ClientStream.RecvMsg(message)
	if err != nil && errors.Is(context.Cause(s.ctx), ErrSilent) {
		return status.Error(codes.Unavailable, ErrSilent.Error())
	}
	return err
}
