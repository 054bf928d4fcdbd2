package main

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/siftbus/siftbus/client"
	"github.com/siftbus/siftbus/event"
)

const (
	exitFailed = 1
	exitUsage  = 2
	exitGap    = 3
)

// errGap ends a command that has told of its gaps as they came.
var errGap = errors.New("there was a gap")

type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// usage marks an error as a mistake in the command line.
func usage(err error) error { return usageError{err} }

func usagef(format string, args ...any) error { return usage(fmt.Errorf(format, args...)) }

// report prints the error that ended a command, and returns the exit status.
func report(err error) int {
	switch {
	case err == nil, readerLeft(err):
		return 0
	case errors.Is(err, errGap):
		return exitGap
	}
	say("siftbus: %v", err)
	_, wrongUsage := errors.AsType[usageError](err)
	if wrongUsage || errors.Is(err, event.ErrTopic) || errors.Is(err, client.ErrBadFilter) {
		return exitUsage
	}
	return exitFailed
}

// readerLeft reports whether standard output is a pipe that was closed, as head does.
// A broken connection is the same error, but not a file's.
func readerLeft(err error) bool {
	failed, ofFile := errors.AsType[*fs.PathError](err)
	return ofFile && errors.Is(failed, syscall.EPIPE)
}

// arguments checks how many a command has: those named, and then at most a number more, or any
// number if that is negative.
func arguments(more int, names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) < len(names) {
			return fmt.Errorf("missing %s", strings.Join(names[len(args):], " and "))
		}
		if most := len(names) + more; more >= 0 && len(args) > most {
			return fmt.Errorf("unexpected argument %q: put quotes around one that has spaces", args[most])
		}
		return nil
	}
}
