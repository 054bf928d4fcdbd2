package main

import (
	"bufio"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/siftbus/siftbus/client"
	"github.com/siftbus/siftbus/event"
)

func init() { register(subCommand) }

type sub struct {
	connection connection
	count      uint64
	idle       time.Duration
	format     string
	latest     bool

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
  siftbus sub orders @big-orders.txt --idle 5s`,
		Args: arguments(1, "TOPIC"),
		RunE: func(cmd *cobra.Command, args []string) error {
			args = append(args, "")
			return s.run(cmd.Context(), args[0], args[1])
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.Uint64Var(&s.count, "count", 0, "end after `N` events")
	flags.DurationVar(&s.idle, "idle", 0, "end after this long without an event")
	addChoice(cmd, &s.format, "format", "print the body alone, or with its id, topic, key, time and headers", "body", "event")
	flags.BoolVar(&s.latest, "latest", false, "when behind, keep only the newest event of each topic and key")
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
	case err != nil && ctx.Err() == nil && !readerLeft(err):
		return err
	case s.hadGap:
		return errGap
	}
	return nil
}

func (s *sub) subscribe(ctx context.Context, topic, filter string) error {
	c, err := s.connection.dial(ctx)
	if err != nil {
		return err
	}
	defer c.Abort()
	var options []client.SubscribeOption
	if s.latest {
		options = append(options, client.Latest())
	}
	subscription, err := c.Subscribe(ctx, topic, filter, options...)
	if err != nil {
		return err
	}
	say("subscribed to %s", topic)
	out := newOutput()
	err = s.print(ctx, subscription, out)
	if flushErr := out.Flush(); flushErr != nil {
		return flushErr
	}
	return err
}

var errIdle = errors.New("idle")

func (s *sub) print(ctx context.Context, subscription *client.Subscription, out *bufio.Writer) error {
	write := eventWriter(out, s.format)
	var quietSince time.Time // zero while events are coming
	for printed := uint64(0); (s.count == 0 || printed < s.count) && ctx.Err() == nil; {
		waiting, cancel := ctx, context.CancelFunc(func() {})
		if !subscription.Ready() {
			if err := out.Flush(); err != nil {
				return err
			}
			if s.idle > 0 {
				if quietSince.IsZero() {
					quietSince = time.Now()
				}
				waiting, cancel = context.WithDeadlineCause(ctx, quietSince.Add(s.idle), errIdle)
			}
		}
		e, err := subscription.Next(waiting)
		cancel()
		if err == nil {
			if err := write(e); err != nil {
				return err
			}
			printed, quietSince = printed+1, time.Time{}
		} else if notice, isNotice := errors.AsType[*client.Notice](err); isNotice {
			s.hadGap = s.hadGap || notice.Kind == client.Gap
			_ = out.Flush() // so that the notice has its place among the events
			say("%v", notice)
		} else if !errors.Is(err, errIdle) {
			return err
		} else if !subscription.Ready() {
			break
		}
	}
	return nil
}
