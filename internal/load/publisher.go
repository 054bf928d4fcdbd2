package load

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/siftbus/siftbus/client"
	"github.com/siftbus/siftbus/internal/wait"
)

type publisher struct {
	client *client.Client
	number int
	bodies bodies

	sent         uint64
	acknowledged atomic.Uint64
	fail         func(error) // ends the run
}

// run publishes until the context ends. With a rate, an event is timed from
// when it was due, so that a broker which holds up its publisher cannot hide that.
func (p *publisher) run(ctx context.Context, topic string, rate float64) {
	answered := func(_ client.Receipt, err error) {
		if err == nil {
			p.acknowledged.Add(1)
		} else {
			p.fail(fmt.Errorf("publishing: %w", err))
		}
	}
	e := client.Event{Topic: topic}
	began := p.bodies.now()
	for woke := began; ctx.Err() == nil; p.sent++ {
		at := p.bodies.now()
		if rate > 0 {
			due := began + time.Duration(float64(p.sent)/rate*float64(time.Second))
			if due > at {
				if !wait.For(ctx, due-at) {
					return
				}
				woke = p.bodies.now()
			}
			at = max(due, woke) // oversleeping is not the broker's doing
		}
		e.Body = p.bodies.write(e.Body, p.number, p.sent, at)
		if err := p.client.PublishAsync(ctx, e, answered); err != nil {
			if ctx.Err() == nil {
				answered(client.Receipt{}, err)
			}
			return
		}
	}
}
