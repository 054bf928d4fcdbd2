package main

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"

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
