package main

import (
	"bytes"
	"fmt"
	"slices"
	"sync/atomic"
	"time"
)

const topic = "readings"

// A publisher sends events without waiting for each.
type publisher interface {
	publish(topic string, body []byte)
	flush() // waits until the other end has everything
}

// flow is a feed on its way from one publisher to some subscribers, round after round.
type flow struct {
	*lab
	feed      *feed
	publisher publisher
	topicOf   func(reading) string // if nil, every event is on topic
	lead      int                  // if set, how many events the publisher may be ahead of a subscriber

	tallies []*tally
	round   int
	waiting atomic.Int64 // tallies that have not had all of this round
	done    chan struct{}
}

// tally checks that one subscriber gets exactly its events, whole and in order, in every round.
type tally struct {
	flow   *flow
	events []int32
	next   int
	seen   atomic.Int64
}

func newFlow(l *lab, f *feed) *flow {
	w := &flow{lab: l, feed: f, done: make(chan struct{}, 1)}
	l.atEnd(func() { w.audit("after the last round") })
	return w
}

// expect returns the handler of a subscriber that must get these events.
func (w *flow) expect(events []int32) func(body []byte) {
	t := &tally{flow: w, events: events}
	w.tallies = append(w.tallies, t)
	return t.deliver
}

func (t *tally) deliver(body []byte) {
	w := t.flow
	if len(t.events) == 0 || !bytes.Equal(body, w.feed.body(int(t.events[t.next]))) {
		w.fail(fmt.Errorf("a subscriber got %s where it was due the events %v", body, t.events[t.next:min(t.next+3, len(t.events))]))
		return
	}
	t.seen.Add(1)
	if t.next++; t.next == len(t.events) {
		t.next = 0
		if w.waiting.Add(-1) == 0 {
			w.done <- struct{}{}
		}
	}
}

// lacks reports whether the subscriber still waits, in this round, for an event before the given one.
func (t *tally) lacks(event int) bool {
	next := int(t.seen.Load()) - (t.flow.round-1)*len(t.events)
	return next < len(t.events) && int(t.events[next]) < event
}

// rate is the trial that publishes the feed as fast as it can be delivered.
func (w *flow) rate() float64 {
	return w.timeRound(func() {
		for i := range w.feed.len() {
			if i%4096 == 0 {
				w.holdBack(i)
			}
			w.publish(i)
		}
		w.publisher.flush()
	})
}

func (w *flow) publish(i int) {
	if w.topicOf == nil {
		w.publisher.publish(topic, w.feed.body(i))
	} else {
		w.publisher.publish(w.topicOf(w.feed.readings[i]), w.feed.body(i))
	}
}

func (w *flow) holdBack(next int) {
	for w.lead > 0 && w.ctx.Err() == nil && slices.ContainsFunc(w.tallies, func(t *tally) bool { return t.lacks(next - w.lead) }) {
		time.Sleep(time.Millisecond)
	}
	w.must(nil)
}

// timeRound returns the events a second, from the call of send until every subscriber has its last.
func (w *flow) timeRound(send func()) float64 {
	w.round++
	for _, t := range w.tallies {
		w.waiting.Add(int64(min(len(t.events), 1)))
	}
	defer w.audit(fmt.Sprint("in round ", w.round))
	return rate(w.feed.len(), func() {
		send()
		select {
		case <-w.done:
		case <-w.ctx.Done():
		case <-time.After(time.Minute): // the audit says what is missing
		}
	})
}

func (w *flow) audit(when string) {
	for i, t := range w.tallies {
		if seen, due := int(t.seen.Load()), w.round*len(t.events); seen != due {
			w.fail(fmt.Errorf("%s, subscriber %d has had %d events of %d", when, i, seen, due))
			return
		}
	}
}
