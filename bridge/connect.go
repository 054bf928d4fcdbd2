package bridge

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/siftbus/siftbus/bridge/kafka"
	"github.com/siftbus/siftbus/client"
	"github.com/siftbus/siftbus/internal/wait"
)

// connection is a client of the overlay. The bridge is not ready while one is down.
type connection struct {
	*client.Client
	down atomic.Bool
}

// dial waits for a broker.
func (b *Bridge) dial(ctx context.Context, options ...client.Option) (*connection, error) {
	c := new(connection)
	options = append(options, client.WithConnectionHandler(b.monitor.connectionHandler(&c.down)))
	err := b.await(ctx, "a broker", func() (err error) {
		c.Client, err = b.dialer(ctx, options...)
		return err
	}, func(err error) bool { return errors.Is(err, client.ErrUnavailable) })
	return c, err
}

func (b *Bridge) newKafkaClient(extra ...kgo.Opt) (*kgo.Client, error) {
	return b.config.Kafka.NewClient(append(extra, kgo.ClientID(b.config.Name))...)
}

func (b *Bridge) awaitKafka(ctx context.Context, try func(context.Context) error) error {
	return b.await(ctx, "Kafka", func() error {
		ctx, cancel := context.WithTimeout(ctx, 2*kafka.DeliveryTimeout)
		defer cancel()
		return try(ctx)
	}, func(err error) bool { return !kafkaRefuses(err) })
}

// kafkaRefuses reports whether an error is one that only other settings can mend.
func kafkaRefuses(err error) bool {
	refusal, answered := errors.AsType[*kerr.Error](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return untrusted || answered && !refusal.Retriable
}

// await tries again for as long as the error is one that may pass.
func (b *Bridge) await(ctx context.Context, what string, try func() error, passes func(error) bool) error {
	for {
		err := try()
		switch {
		case err != nil && ctx.Err() != nil:
			return ctx.Err()
		case err == nil:
			return nil
		case !passes(err):
			return fmt.Errorf("connecting to %s: %w", what, err)
		}
		b.log.Warn("waiting for "+what, "error", err)
		wait.For(ctx, retryPause)
	}
}
