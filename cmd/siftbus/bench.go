package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/internal/load"
)

func init() { register(benchCommand) }

type bench struct {
	connection              connection
	plan                    load.Plan
	publishers, subscribers int
	duration                time.Duration
	asJSON                  bool
}

func benchCommand() *cobra.Command {
	b := bench{plan: load.Plan{Size: 190}}
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Load a running overlay, and check what it delivers",
		Long: `Publish numbered events, with publishers and subscribers spread over the --server addresses.
The exit status is 1 if any event is lost, repeated, reordered or wrong.

Without --rate it finds the highest rate, and latency is then mostly time spent in queues.`,
		Example: `  siftbus bench
  siftbus bench --rate 20000 --duration 10s --json
  siftbus bench -s 127.0.0.1:7400,127.0.0.1:7410 --subscribers 100 --percent 1`,
		Args: arguments(0),
		RunE: func(cmd *cobra.Command, _ []string) error { return b.run(cmd.Context()) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.DurationVar(&b.duration, "duration", 5*time.Second, "how long to publish")
	flags.IntVar(&b.plan.Rate, "rate", 0, "publish `N` events a second in all (default: as many as are taken)")
	flags.IntVar(&b.publishers, "publishers", 1, "connections that publish")
	flags.IntVar(&b.subscribers, "subscribers", 1, "connections that subscribe")
	flags.IntVar(&b.plan.Percent, "percent", 100, "the share of the events that each subscriber's filter matches")
	flags.Var((*sizeFlag)(&b.plan.Size), "size", "the size of an event")
	flags.StringVar(&b.plan.Topic, "topic", "bench", "the `TOPIC` to use")
	flags.DurationVar(&b.plan.Patience, "timeout", 10*time.Second, "at the end, wait this long for events that are missing")
	flags.BoolVar(&b.asJSON, "json", false, "print JSON")
	b.connection.addFlags(flags)
	return cmd
}

func (b *bench) check() error {
	const mostClients = 10_000
	switch {
	case b.publishers < 1 || b.publishers > mostClients || b.subscribers < 0 || b.subscribers > mostClients:
		return usagef("--publishers must be from 1, and --subscribers from 0, to %d", mostClients)
	case b.plan.Percent < 1 || b.plan.Percent > 100:
		return usagef("--percent must be from 1 to 100")
	case b.plan.Rate < 0:
		return usagef("--rate must not be negative")
	case b.duration <= 0 || b.plan.Patience <= 0:
		return usagef("--duration and --timeout must be more than 0")
	}
	return event.CheckTopic(b.plan.Topic)
}

func (b *bench) run(ctx context.Context) (err error) {
	if err := b.check(); err != nil {
		return err
	}
	if b.plan.Options, err = b.connection.options(); err != nil {
		return err
	}
	servers := b.connection.addresses()
	b.plan.Publishers = load.Spread(servers, 0, b.publishers)
	b.plan.Subscribers = load.Spread(servers, 1, b.subscribers)
	run, err := load.Start(ctx, b.plan)
	if err != nil {
		return err
	}
	ctx, stop := interruptible(ctx)
	defer stop()
	hideProgress := showProgress(func() string {
		published, delivered := run.Progress()
		return commas(published) + " published, " + commas(delivered) + " delivered"
	})
	select {
	case <-time.After(b.duration):
	case <-run.Failed():
	case <-ctx.Done():
	}
	report, err := run.Stop()
	hideProgress()
	return cmp.Or(err, report.Check(), b.print(report)) // a closed pipe must not hide a failure
}

func (b *bench) print(r load.Report) error {
	if b.asJSON {
		return printJSON(r)
	}
	out := newOutput()
	printTable(out, [][]string{
		{"Published", fmt.Sprintf("%s in %.1f s, %s a second", commas(r.Published), r.Seconds, commas(uint64(r.PublishedPerSecond)))},
		{"Delivered", fmt.Sprintf("%s of %s, %s a second", commas(r.Delivered), commas(r.Expected), commas(uint64(r.DeliveredPerSecond)))},
		{"Latency", fmt.Sprintf("p50 %.2f ms, p90 %.2f ms, p99 %.2f ms, p99.9 %.2f ms, max %.2f ms",
			r.LatencyP50, r.LatencyP90, r.LatencyP99, r.LatencyP999, r.LatencyMax)},
		{"Lost", fmt.Sprintf("%s, of which %s without a notice", commas(r.Lost), commas(r.Unannounced))},
		{"Repeated", commas(r.Repeated)},
		{"Reordered", commas(r.Reordered)},
		{"Wrong", commas(r.Wrong)},
		{"Gaps", commas(r.Gaps)},
	})
	return out.Flush()
}
