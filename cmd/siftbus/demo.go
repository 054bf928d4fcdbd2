package main

import (
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/siftbus/siftbus/internal/demo"
)

func init() { register(demoCommand) }

func demoCommand() *cobra.Command {
	var duration time.Duration
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch three brokers route a sensor feed to alert subscriptions",
		Long:  "Run three brokers, a feed of made-up sensor readings and alert subscriptions, in this one\nprocess and on free loopback ports.",
		Example: `  siftbus demo
  siftbus demo --duration 5s`,
		Args: arguments(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if duration < 0 {
				return usagef("--duration must not be negative")
			}
			if !cmd.Flags().Changed("duration") && !isTerminal(os.Stdout) {
				duration = 10 * time.Second
			}
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			return demo.Run(ctx, os.Stdout, duration)
		},
	}
	cmd.Flags().DurationVar(&duration, "duration", 0, "end after this long (default: at Ctrl-C on a terminal, else 10s)")
	return cmd
}
