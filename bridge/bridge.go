// Package bridge is the daemon that imports Kafka topics into an overlay and exports events to
// Kafka, as a plain client of both. The packages below it are the rest of what speaks to Kafka.
//
// Each rule has its own clients, so one that has to wait holds up no other. trail.go keeps events
// from going round in circles.
package bridge

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/siftbus/siftbus/client"
	"github.com/siftbus/siftbus/internal/wait"
)

const (
	// drainLimit is how long a bridge that is stopping waits for what it has in hand.
	drainLimit = 10 * time.Second
	retryPause = time.Second
)

// Dialer connects to the overlay, with these options added to its own.
type Dialer func(context.Context, ...client.Option) (*client.Client, error)

// Bridge is one run of the daemon.
type Bridge struct {
	config  Config
	dialer  Dialer
	log     *slog.Logger
	monitor *monitor
	admin   *kgo.Client
	places  places
}

// New checks the settings and starts to answer probes. Run must be called, once.
func New(config Config, dialer Dialer, log *slog.Logger) (b *Bridge, err error) {
	if err := config.Check(); err != nil {
		return nil, err
	}
	b = &Bridge{config: config, dialer: dialer, log: log, monitor: newMonitor(log)}
	if b.admin, err = b.newKafkaClient(); err != nil {
		return nil, err
	}
	if config.HTTP != "" {
		if err := b.monitor.serve(config.HTTP); err != nil {
			b.admin.Close()
			return nil, err
		}
	}
	return b, nil
}

// HTTPAddress is where the metrics and probes are, if anywhere.
func (b *Bridge) HTTPAddress() string { return b.monitor.address }

// Run waits for both sides, calls ready once every rule works, and goes on until the context ends
// or a side refuses a whole rule. Then it finishes what it has in hand. An error means that it
// could not, or why it stopped.
func (b *Bridge) Run(ctx context.Context, ready func()) error {
	defer b.monitor.close()
	defer b.admin.Close()
	rules, ctx := errgroup.WithContext(ctx)
	if err := b.findPlaces(ctx); err != nil {
		return unlessStopped(ctx, err)
	}
	started := make(chan struct{}, len(b.config.Imports)+len(b.config.Exports))
	works := func() { started <- struct{}{} }
	haveStarted := func(count int) bool {
		for ; count > 0 && ctx.Err() == nil; count-- {
			select {
			case <-started:
			case <-ctx.Done():
			}
		}
		return ctx.Err() == nil
	}

	// An export may take what an import publishes, so the exports start first and stop last.
	exporting, stopExports := context.WithCancel(context.WithoutCancel(ctx))
	var imports sync.WaitGroup
	finish := func() error {
		imports.Wait()
		stopExports()
		return rules.Wait()
	}
	for _, rule := range b.config.Exports {
		x := b.newExporter(rule)
		rules.Go(func() error {
			return x.describe(unlessStopped(exporting, b.onTopic(exporting, rule.to(), x.ledger, x.run, works)))
		})
	}
	if !haveStarted(len(b.config.Exports)) {
		return finish()
	}
	for _, rule := range b.config.Imports {
		m := b.newImporter(rule)
		imports.Add(1)
		rules.Go(func() error {
			defer imports.Done()
			return m.describe(unlessStopped(ctx, b.onTopic(ctx, rule.From, m.ledger, m.run, works)))
		})
	}
	if !haveStarted(len(b.config.Imports)) {
		return finish()
	}
	b.monitor.kafkaUp.Store(true)
	b.monitor.working.Store(true)
	ready()
	b.monitor.watch(ctx, b.admin)
	b.monitor.working.Store(false)
	return finish()
}

// draining returns a context that ends drainLimit after another.
func draining(ctx context.Context) (context.Context, context.CancelFunc) {
	drain, cancel := context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() {
		wait.For(drain, drainLimit)
		cancel()
	})
	return drain, cancel
}

// unlessStopped drops an error that only says that the context has ended.
func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil && (errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx))) {
		return nil
	}
	return err
}
