package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/siftbus/siftbus/broker"
)

func init() { register(serveCommand) }

type serve struct {
	settings settings
	logging  logging
}

func serveCommand() *cobra.Command {
	var s serve
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run a broker",
		Long: `Run a broker. It logs the word "ready" once it takes clients.

SIGHUP reads the file again. SIGTERM or Ctrl-C moves the clients to other brokers and
passes on every event before it stops; a second one stops it at once.`,
		Example: `  siftbus serve
  siftbus serve --name b --listen 127.0.0.1:7410 --gossip 127.0.0.1:7411 --http "" --join 127.0.0.1:7401
  siftbus serve --config configs/hub/hub.yaml`,
		Args: arguments(0),
		RunE: func(cmd *cobra.Command, _ []string) error { return s.run(cmd.Context()) },
	}
	s.settings.addFlags(cmd.Flags())
	s.logging.addFlags(cmd)
	return cmd
}

func (s *serve) run(ctx context.Context) error {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	ctx, stop := interruptible(ctx)
	defer stop()

	settings, err := s.settings.load()
	if err != nil {
		return err
	}
	log := s.logging.logger()
	b, err := broker.Start(ctx, settings, log)
	switch {
	case err != nil && errors.Is(err, ctx.Err()):
		return nil
	case err != nil:
		return failedToStart(err)
	}
	s.logging.ready("name", b.Name(), "listen", b.Address(), "gossip", b.GossipAddress(), "http", b.HTTPAddress())
	for {
		select {
		case <-hangups:
			s.reload(b, log)
		case <-ctx.Done():
			log.Info("draining; a second signal stops at once")
			b.Drain()
			log.Info("stopped")
			return nil
		}
	}
}

func (s *serve) reload(b *broker.Broker, log *slog.Logger) {
	settings, err := s.settings.load()
	if err == nil {
		err = b.Reload(settings)
	}
	if err != nil {
		log.Error("reload refused; the old settings stay", "error", err)
		return
	}
	log.Info("reloaded", "strategy", settings.Strategy)
}
