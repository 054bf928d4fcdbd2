package main

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/siftbus/siftbus/client"
	"github.com/siftbus/siftbus/internal/input"
)

// answers follows what becomes of the events that pub sends.
type answers struct {
	sent, answered atomic.Int64
	refused        chan struct{} // closed at the first refusal
	takenAfter     atomic.Int64  // events that were on their way by then, and were published

	first   error
	skipped []string
}

// take is a client's callback, so calls come one at a time and in order.
func (a *answers) take(name string, line int, receipt client.Receipt, err error) {
	switch {
	case err != nil && a.first == nil:
		a.first = stoppedAfter(a.answered.Load(), &input.Error{Name: name, Line: line, Cause: err})
		close(a.refused)
	case err == nil && a.first != nil:
		a.takenAfter.Add(1)
	}
	for _, home := range receipt.Skipped {
		if !slices.Contains(a.skipped, home) {
			a.skipped = append(a.skipped, home)
			say("warning: skipped the unreachable broker %s, first at %s:%d; its subscribers get the events late or are told of the loss", home, name, line)
		}
	}
	a.answered.Add(1)
}

func (a *answers) waiting() int64 { return a.sent.Load() - a.answered.Load() }

// refusal describes the first event that was refused, if any.
func (a *answers) refusal() error {
	select {
	case <-a.refused:
	default:
		return nil
	}
	if after := a.takenAfter.Load(); after > 0 {
		return fmt.Errorf("%w; %s after it had been sent by then, and got through", a.first, counted(after, "event"))
	}
	return a.first
}

// watch returns a context that ends when events have waited for a time with no answer to any.
func (a *answers) watch(ctx context.Context, timeout time.Duration) context.Context {
	if timeout <= 0 {
		return ctx
	}
	ctx, giveUp := context.WithCancelCause(ctx)
	go func() {
		// Counting ticks, not time, leaves out any while that this process was suspended.
		const ticks = 20
		var seen int64
		for still := 0; still <= ticks && ctx.Err() == nil; still++ {
			time.Sleep(timeout / ticks)
			if answered := a.answered.Load(); answered != seen || a.waiting() == 0 {
				seen, still = answered, 0
			}
		}
		giveUp(noAnswer(timeout))
	}()
	return ctx
}

func noAnswer(timeout time.Duration) error {
	return fmt.Errorf("no broker has answered for %v (--timeout)", timeout)
}
