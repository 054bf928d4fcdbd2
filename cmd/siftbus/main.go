// Siftbus is a content-based publish/subscribe network: its broker, its clients and its tools.
//
// Each command is one file, which registers itself.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"
)

var commands []func() *cobra.Command

// register adds a command to the program. Call it from init.
func register(command func() *cobra.Command) { commands = append(commands, command) }

func main() {
	// A closed pipe becomes an error, so that a command can finish what it owes to others.
	signal.Ignore(syscall.SIGPIPE)

	// With a small heap, Go would collect garbage a hundred times a second under load. This counts
	// as heap, and takes no memory, since it is never touched.
	ballast := make([]byte, 16<<20)
	defer runtime.KeepAlive(ballast)

	started := false
	root := &cobra.Command{
		Use:   "siftbus",
		Short: "Publish JSON events, and subscribe to them by their content",
		Long: `Siftbus delivers JSON events to the subscribers whose filters they match.

Every flag can also be a variable: --public-host is SIFTBUS_PUBLIC_HOST. Flags beat
variables, which beat the YAML file.

Exit status: 0 done, 1 failed, 2 wrong usage or a refused filter, 3 sub had a gap.`,
		Example: `  siftbus demo
  siftbus serve
  siftbus sub air 'pm25 > 150'
  echo '{"city": "Oslo", "pm25": 180}' | siftbus pub air`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			err := errors.Join(readEnvironment(cmd.Flags()), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
			started = err == nil
			return err
		},
	}
	for _, command := range commands {
		root.AddCommand(command())
	}
	cmd, err := root.ExecuteC()
	if err != nil && !started {
		err = usage(fmt.Errorf("%w\nSee '%s --help'.", err, cmd.CommandPath())) //nolint:staticcheck // It is printed, never wrapped.
	}
	os.Exit(report(err))
}

// interruptible returns a context that SIGINT or SIGTERM ends. A second one ends the process.
func interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
