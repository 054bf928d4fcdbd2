package main

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// latency is the p99 from publish to delivery at 20,000 events a second.
func latency(l *lab) (ours, peer trial) {
	const perSecond = 20_000
	f, b, s := newFeed(l.size(3*perSecond), 10), startBroker(l), startNATS(l)
	here, there := newSchedule(b.flow(f), perSecond), newSchedule(s.flow(f), perSecond)
	b.connect().subscribe(everyValue, here.timed(here.expect(f.all())))
	s.connect().subscribe(topic, there.timed(there.expect(f.all())))
	return here.p99, there.p99
}

// schedule publishes a flow at a steady rate. It times each event from when it should have been
// sent, so a publisher that is held up cannot hide the wait.
type schedule struct {
	*flow
	interval time.Duration
	epoch    time.Time
	arrivals []time.Duration // since the epoch
}

func newSchedule(w *flow, perSecond int) *schedule {
	return &schedule{w, time.Second / time.Duration(perSecond), time.Now(), make([]time.Duration, w.feed.len())}
}

// timed notes the time of each delivery.
func (s *schedule) timed(deliver func([]byte)) func([]byte) {
	return func(body []byte) {
		if id := idOf(body); id >= 0 && id < len(s.arrivals) {
			s.arrivals[id] = time.Since(s.epoch)
		}
		deliver(body)
	}
}

func (s *schedule) p99() float64 {
	start := time.Since(s.epoch) + time.Millisecond
	planned := func(i int) time.Duration { return start + time.Duration(i)*s.interval }
	s.timeRound(func() {
		for i := range s.arrivals {
			sleepUntil(s.epoch.Add(planned(i)))
			s.publish(i)
		}
		s.publisher.flush()
	})
	delays := make([]time.Duration, len(s.arrivals))
	for i, arrival := range s.arrivals {
		delays[i] = arrival - planned(i)
	}
	slices.Sort(delays)
	return micros(delays[len(delays)*99/100])
}

// sleepUntil asks the kernel itself. Go's timers can be a millisecond late, which would be most of
// both sides' figures, and spinning would take a core from them.
func sleepUntil(when time.Time) {
	for left := time.Until(when); left > 0; left = time.Until(when) {
		timeout := unix.NsecToTimeval(left.Nanoseconds())
		_, _ = unix.Select(0, nil, nil, nil, &timeout) // a signal only wakes it early
	}
}
