package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/siftbus/siftbus/client"
	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/internal/output"
)

func init() { register(subCommand) }

type sub struct {
	connection connection
	count      uint64
	idle       time.Duration
	format     string
	latest     bool
	bookmark   bookmark

	hadGap bool
}

func subCommand() *cobra.Command {
	s := sub{format: "body"}
	cmd := &cobra.Command{
		Use:   "sub TOPIC [FILTER]",
		Short: "Print the events that match a filter, as they are published",
		Long: `Print each matching event on one line. In TOPIC, * is one word and a final > is one or
more. FILTER may be @FILE.

Standard error gets the word "subscribed" once every later event is sure to arrive, and a
line for each notice. If events were lost, that line says "gap" and the exit status is 3.`,
		Example: `  siftbus sub air 'city == "Oslo" && pm25 > 35'
  siftbus sub 'sensors.>' --format event --count 10
  siftbus sub orders @big-orders.txt --idle 5s
  siftbus sub orders 'total > 100' --from 1h --cursor orders.cursor
  siftbus sub orders --group billing`,
		Args: arguments(1, "TOPIC"),
		RunE: func(cmd *cobra.Command, args []string) error {
			args = append(args, "")
			return s.run(cmd.Context(), args[0], args[1])
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.Uint64Var(&s.count, "count", 0, "end after `N` events; 0 for never")
	flags.DurationVar(&s.idle, "idle", 0, "end after this long without an event")
	addChoice(cmd, &s.format, "format", "print the body alone, or with its id, topic, key, time and headers", "body", "event")
	flags.BoolVar(&s.latest, "latest", false, "when behind, keep only the newest event of each topic and key")
	s.bookmark.addFlags(cmd)
	s.connection.addFlags(flags)
	return cmd
}

func (s *sub) run(ctx context.Context, topic, filter string) error {
	if s.idle < 0 {
		return usagef("--idle must not be negative")
	}
	if err := event.CheckPattern(topic); err != nil {
		return err
	}
	f, err := readFilter(filter)
	if err != nil {
		return err
	}
	ctx, stop := interruptible(ctx)
	defer stop()
	err = s.subscribe(ctx, topic, f.Text())
	switch {
	case err != nil && !errors.Is(err, context.Cause(ctx)) && !errors.Is(err, ctx.Err()) && !readerLeft(err):
		return err
	case s.hadGap:
		return errGap
	}
	return nil
}

func (s *sub) subscribe(ctx context.Context, topic, filter string) error {
	options, err := s.bookmark.options()
	if err != nil {
		return err
	}
	c, err := s.connection.dial(ctx)
	if err != nil {
		return err
	}
	defer c.Abort()
	if s.latest {
		options = append(options, client.Latest())
	}
	subscription, err := c.Subscribe(ctx, topic, filter, options...)
	if errors.Is(err, client.ErrBadRequest) {
		return usage(err)
	} else if err != nil {
		return err
	}
	if err := s.bookmark.begin(subscription); err != nil {
		return err
	}
	say("subscribed to %s", topic)
	out := newOutput()
	err = s.print(ctx, subscription, out)
	return cmp.Or(s.bookmark.end(out), err)
}

var (
	errIdle    = errors.New("idle")
	errSaveDue = errors.New("time to save the cursor, which moves when nothing matches too")
)

// wait bounds a wait for the next event.
func (s *sub) wait(ctx context.Context, quietSince time.Time) (context.Context, context.CancelFunc) {
	left := s.idle - time.Since(quietSince)
	switch {
	case s.bookmark.file != "" && (s.idle == 0 || left > saveEvery):
		return context.WithTimeoutCause(ctx, saveEvery, errSaveDue)
	case s.idle > 0:
		return context.WithTimeoutCause(ctx, left, errIdle)
	}
	return ctx, func() {}
}

func (s *sub) print(ctx context.Context, subscription *client.Subscription, out *bufio.Writer) error {
	format := output.Formats[s.format]
	var quietSince time.Time // zero while events are coming
	for printed := uint64(0); (s.count == 0 || printed < s.count) && ctx.Err() == nil; {
		waiting, cancel := ctx, context.CancelFunc(func() {})
		if !subscription.Ready() {
			if err := s.bookmark.flush(out); err != nil {
				return err
			}
			if quietSince.IsZero() {
				quietSince = time.Now()
			}
			waiting, cancel = s.wait(ctx, quietSince)
		}
		e, err := subscription.Next(waiting)
		cancel()
		switch notice, isNotice := errors.AsType[*client.Notice](err); {
		case err == nil:
			if err := writeEvent(out, format, &e); err != nil {
				return err
			}
			if err := s.bookmark.printed(e, out); err != nil {
				return err
			}
			printed, quietSince = printed+1, time.Time{}
		case isNotice:
			s.hadGap = s.hadGap || notice.Kind == client.Gap
			_ = out.Flush() // so that the notice has its place among the events
			say("%v", notice)
		case errors.Is(err, errIdle) && !subscription.Ready():
			return nil
		case !errors.Is(err, errIdle) && !errors.Is(err, errSaveDue):
			return err
		}
	}
	return nil
}
