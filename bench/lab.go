package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"
)

// giveUpAfter is far beyond what any benchmark needs.
const giveUpAfter = 5 * time.Minute

// lab is to a benchmark what testing.T is to a test: it takes failures, and cleans up.
type lab struct {
	options
	ctx     context.Context // ends with the first failure
	fail    context.CancelCauseFunc
	folder  string
	notes   map[string]float64 // figures beside the main one
	brokers []*broker          // ours, to be profiled
	endings []func()
}

// inLab returns the first failure of work, or of its cleaning up.
func inLab(ctx context.Context, o options, work func(*lab)) (err error) {
	l := &lab{options: o, notes: map[string]float64{}}
	ctx, cancel := context.WithTimeoutCause(ctx, giveUpAfter, errors.New("it took too long"))
	defer cancel()
	l.ctx, l.fail = context.WithCancelCause(ctx)
	if l.folder, err = os.MkdirTemp("", "siftbus-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(l.folder)

	var running sync.WaitGroup
	running.Go(func() { work(l) })
	running.Wait()
	for _, end := range slices.Backward(l.endings) {
		end()
	}
	return context.Cause(l.ctx)
}

// must ends the calling goroutine if err is set, or if anything has failed before.
func (l *lab) must(err error) {
	if err != nil {
		l.fail(err)
	}
	if l.ctx.Err() != nil {
		runtime.Goexit()
	}
}

// atEnd has end called after the benchmark, before those that were given earlier.
func (l *lab) atEnd(end func()) { l.endings = append(l.endings, end) }

// size is the number of things to use, where a full run has so many.
func (l *lab) size(full int) int {
	if l.quick {
		return full / 20
	}
	return full
}

func (l *lab) writeFile(name string, content []byte) (path string) {
	path = filepath.Join(l.folder, name)
	l.must(os.WriteFile(path, content, 0o600))
	return path
}

// inParallel calls do for each number below n, on so many goroutines.
func (l *lab) inParallel(n, goroutines int, do func(i int)) {
	var running sync.WaitGroup
	for first := range goroutines {
		running.Go(func() {
			for i := first; i < n; i += goroutines {
				do(i)
			}
		})
	}
	running.Wait()
	l.must(nil)
}

// rate times work on so many events.
func rate(events int, work func()) float64 {
	began := time.Now()
	work()
	return float64(events) / time.Since(began).Seconds()
}
