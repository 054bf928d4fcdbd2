package main

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/siftbus/siftbus/filter"
)

// churnPerSecond is how many filters come in a second. As many go.
const churnPerSecond = 20_000

// churn matches on a million boxes while some come and go, against the same with none doing so.
// Most filters stay, and must match exactly. One that comes and goes must only never match wrongly.
func churn(l *lab) (ours, peer trial) {
	n := l.size(1_000_000)
	moving, staying := n/10, n-n/10
	f, boxes := newFeed(n, 10), randomBoxes(n+moving, n)
	c := &churner{index: newIndex(l, staying, func(i int) string { return boxes[i].String() }), first: staying}
	c.ring = compileAll(l, 2*moving, func(i int) string { return boxes[staying+i].String() })
	c.handles = make([]filter.Handle, len(c.ring))
	for range moving {
		c.step()
	}
	c.adds, c.removes = stopwatch{}, stopwatch{}

	answers := boxAnswers(f, boxes[:staying])
	matching := func(note string) trial {
		var matches stopwatch
		run := l.matching(func(body []byte) (d digest) {
			began := time.Now()
			found := c.find(body)
			matches.stop(began)
			for _, i := range found {
				if int(i) < staying {
					d.add(int(i))
				} else if !boxes[i].contains(f.readings[idOf(body)]) {
					l.fail(fmt.Errorf("%v matched %s", boxes[i], body))
				}
			}
			return d
		}, f.body, answers)
		return func() float64 {
			defer func() { l.notes[note] = micros(matches.longest) }()
			return run()
		}
	}
	busy := matching("longest_match_us")
	return func() float64 {
		defer c.start()()
		return busy()
	}, matching("longest_match_with_no_churn_us")
}

// churner keeps half of a ring of compiled filters in the index.
type churner struct {
	*index
	first         int // the number of the ring's first filter
	ring          []*filter.Filter
	handles       []filter.Handle
	next          int
	adds, removes stopwatch
}

// step adds a filter, and removes the oldest.
func (c *churner) step() {
	began := time.Now()
	c.handles[c.next] = c.Add(c.ring[c.next], int32(c.first+c.next))
	c.adds.stop(began)
	began = time.Now()
	c.Remove(c.handles[(c.next+len(c.ring)/2)%len(c.ring)])
	c.removes.stop(began)
	c.next = (c.next + 1) % len(c.ring)
}

// start churns until stop is called, and fails the run if that fell behind.
func (c *churner) start() (stop func()) {
	var stopped atomic.Bool
	var running sync.WaitGroup
	began, steps := time.Now(), 0
	due := func() int { return int(time.Since(began).Seconds() * churnPerSecond) }
	running.Go(func() {
		for ; !stopped.Load(); time.Sleep(time.Millisecond) {
			for ; steps < due() && !stopped.Load(); steps++ {
				c.step()
			}
		}
	})
	return func() {
		owed := due()
		stopped.Store(true)
		running.Wait()
		if steps < owed*9/10 && !c.quick {
			c.fail(fmt.Errorf("only %d filters came and went where %d were due", steps, owed))
		}
		c.notes["add_us"], c.notes["longest_add_us"] = c.adds.mean(), micros(c.adds.longest)
		c.notes["remove_us"], c.notes["longest_remove_us"] = c.removes.mean(), micros(c.removes.longest)
	}
}

type stopwatch struct {
	total, longest time.Duration
	count          int
}

func (s *stopwatch) stop(began time.Time) {
	took := time.Since(began)
	s.total, s.longest, s.count = s.total+took, max(s.longest, took), s.count+1
}

// mean is in microseconds.
func (s *stopwatch) mean() float64 { return micros(s.total) / float64(max(s.count, 1)) }

func micros(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }
