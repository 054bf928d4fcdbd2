package client

import (
	"context"
	"sync"
)

// signal is a condition variable whose wait ends with a context.
// Its methods are called with the lock held.
type signal struct{ changed chan struct{} }

func (s *signal) wait(ctx context.Context, mu *sync.Mutex) error {
	if s.changed == nil {
		s.changed = make(chan struct{})
	}
	changed := s.changed
	mu.Unlock()
	defer mu.Lock()
	select {
	case <-changed:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (s *signal) notify() {
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}
