package direct

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"
)

// ErrSilent says that the other side has frozen, or that the network has.
var ErrSilent = errors.New("it does not answer")

const (
	// patienceHeader is how long the client bears silence, as a time.Duration.
	patienceHeader = "Siftbus-Patience"
	leastPatience  = time.Second
	// beatsInPatience is how many beats must all go missing.
	beatsInPatience = 3
)

// listening is a connection that knows how long a read has waited.
type listening struct {
	io.LimitedReader // by the size of a header, until there is a stream
	// ticks is 0 between reads. They are counted, not timed, so that a pause of this process
	// is not held against the other.
	ticks atomic.Int32
}

func (l *listening) Read(p []byte) (int, error) {
	l.ticks.Store(1)
	defer l.ticks.Store(0)
	return l.LimitedReader.Read(p)
}

// expectBeats ends the stream once a read has waited for longer than patience.
func (s *stream) expectBeats(l *listening, patience time.Duration) {
	every(s.ctx, patience/beatsInPatience, func() {
		if ticks := l.ticks.Load(); ticks > 0 && l.ticks.CompareAndSwap(ticks, ticks+1) && ticks > beatsInPatience {
			s.cancel(ErrSilent)
		}
	})
}

// sendBeats keeps the other side from running out of patience.
func (s *stream) sendBeats(patience time.Duration, failed func(error)) {
	every(s.ctx, patience/beatsInPatience, func() {
		if err := s.send(beatFrame, nil, false); err != nil {
			failed(err)
		}
	})
}

// every calls f until ctx ends. It has no goroutine meanwhile, as a broker has very many streams.
func every(ctx context.Context, interval time.Duration, f func()) {
	var timer atomic.Pointer[time.Timer]
	timer.Store(time.AfterFunc(1<<62, func() {
		if f(); ctx.Err() == nil {
			timer.Load().Reset(interval)
		}
	}))
	timer.Load().Reset(interval)
	context.AfterFunc(ctx, func() { timer.Load().Stop() })
}
