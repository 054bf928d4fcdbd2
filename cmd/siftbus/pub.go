package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/time/rate"

	"github.com/siftbus/siftbus/client"
	"github.com/siftbus/siftbus/internal/input"
)

func init() { register(pubCommand) }

var acks = map[string]client.Ack{"none": client.AckNone, "routed": client.AckRouted, "durable": client.AckDurable}

type pub struct {
	connection connection
	source     source
	envelope   wrapper
	ack        string
	advertise  string
	timeout    time.Duration
	rate       float64

	answers answers
}

func pubCommand() *cobra.Command {
	var p pub
	cmd := &cobra.Command{
		Use:   "pub TOPIC [FILE...]",
		Short: "Publish events from files or standard input",
		Long: `Publish JSON Lines, pretty-printed objects one after another, or one array of objects.
Each event is sent when it arrives. The exit status is 0 once all are acknowledged.`,
		Example: `  echo '{"city": "Oslo", "pm25": 180}' | siftbus pub air
  siftbus pub air readings.jsonl --key city --header source=roof
  siftbus pub air oslo.jsonl --advertise 'city == "Oslo"'
  tail -f app.log | siftbus pub logs.app --raw`,
		Args: arguments(-1, "TOPIC"),
		RunE: func(cmd *cobra.Command, args []string) error { return p.run(cmd.Context(), args[0], args[1:]) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	p.envelope.addFlags(flags)
	addChoice(cmd, &p.ack, "ack", "what to wait for (default: routed, or durable on a durable topic)", "none", "routed", "durable")
	flags.StringVar(&p.advertise, "advertise", "", "announce that the events match this `FILTER`, so that fewer filters travel")
	flags.BoolVar(&p.source.Raw, "raw", false, "take each line as bytes, not as JSON")
	flags.Float64Var(&p.rate, "rate", 0, "send at most `N` events a second; 0 for no limit")
	flags.DurationVar(&p.timeout, "timeout", 30*time.Second, "give up if events wait this long and none is answered; 0 for never")
	p.source.addFlags(flags)
	p.connection.addFlags(flags)
	cmd.MarkFlagsMutuallyExclusive("raw", "key")
	return cmd
}

func (p *pub) run(ctx context.Context, topic string, paths []string) error {
	if !(p.rate >= 0) || p.timeout < 0 {
		return usagef("--rate and --timeout must not be negative")
	}
	if err := p.envelope.prepare(topic); err != nil {
		return err
	}
	advertised, err := readFilter(p.advertise)
	if err != nil {
		return err
	}
	c, err := p.connection.dial(ctx)
	if err != nil {
		return err
	}
	defer c.Abort()
	if p.advertise != "" {
		if err := p.announce(ctx, c, topic, advertised.Text()); err != nil {
			return err
		}
	}
	if len(paths) > 0 || !isTerminal(os.Stdin) {
		defer showProgress(func() string { return counted(p.answers.answered.Load(), "event") + " published" })()
	}

	// Reading may block for ever, so it is left behind when a refusal or the timeout comes first.
	p.answers.refused = make(chan struct{})
	sending, stop := context.WithCancel(ctx)
	defer stop()
	read := make(chan error, 1)
	go func() { read <- p.send(sending, c, paths) }()
	stalled := p.answers.watch(ctx, p.timeout)
	var readErr error
	select {
	case readErr = <-read:
	case <-p.answers.refused:
		stop()
	case <-stalled.Done():
	}
	if err := c.Flush(stalled); err != nil {
		return fmt.Errorf("%w: %s acknowledged, and %d more may not have been delivered",
			cmp.Or(context.Cause(stalled), err), counted(p.answers.answered.Load(), "event"), p.answers.waiting())
	}
	if err := p.answers.refusal(); errors.Is(err, client.ErrRate) {
		return fmt.Errorf("%w\nPace the events with --rate", err)
	} else if err != nil {
		return err
	}
	if readErr != nil && p.answers.sent.Load() > 0 || isBadEvent(readErr) {
		return stoppedAfter(p.answers.sent.Load(), readErr)
	}
	return readErr
}

func (p *pub) announce(ctx context.Context, c *client.Client, topic, filter string) error {
	if p.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, p.timeout, noAnswer(p.timeout))
		defer cancel()
	}
	return c.Advertise(ctx, topic, filter)
}

func (p *pub) send(ctx context.Context, c *client.Client, paths []string) error {
	ack, keyless := acks[p.ack], false
	pace := rate.NewLimiter(rate.Limit(p.rate), 1+int(min(p.rate/100, 1e6))) // timers are coarse, so a few may go together
	return p.source.each(paths, func(scanner *input.Scanner, name string) error {
		line := scanner.Line()
		e, err := p.envelope.Wrap(scanner.Reader())
		if err != nil {
			return &input.Error{Name: name, Line: line, Cause: err}
		}
		if p.envelope.keyField != "" && e.Key == nil && !keyless {
			keyless = true
			say("warning: %s:%d: the event has no %s; it and others like it are sent with no key", name, line, p.envelope.keyField)
		}
		if p.rate > 0 {
			err = pace.Wait(ctx)
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		p.answers.sent.Add(1)
		err = c.PublishAsync(ctx, *e, func(r client.Receipt, err error) { p.answers.take(name, line, r, err) }, ack)
		if err != nil {
			p.answers.sent.Add(-1)
			return &input.Error{Name: name, Line: line, Cause: err}
		}
		return nil
	})
}
