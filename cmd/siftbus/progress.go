package main

import (
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

const eraseLine = "\r\x1b[K"

var progressShown atomic.Bool

// showProgress keeps a line up to date on standard error, if that is a terminal, until stop is
// called. Work that takes less than a moment shows none.
func showProgress(line func() string) (stop func()) {
	if !isTerminal(os.Stderr) {
		return func() {}
	}
	stopped := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for ticks := time.Tick(500 * time.Millisecond); ; {
			select {
			case <-ticks:
				fmt.Fprint(os.Stderr, eraseLine, line())
				progressShown.Store(true)
			case <-stopped:
				return
			}
		}
	})
	return func() {
		close(stopped)
		running.Wait()
		if progressShown.Swap(false) {
			fmt.Fprint(os.Stderr, eraseLine)
		}
	}
}
