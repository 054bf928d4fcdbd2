package network

import (
	"slices"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/routing"
)

// publisher is a client that publishes.
type publisher struct {
	world *world
	id    uint64
	plan  Publisher

	broker      int
	stream      *stream
	connecting  bool
	advertising bool
	published   []int      // places in the plan, by sequence number less one
	unanswered  []*request // from the oldest that is
}

// request is one batch of a publisher's.
type request struct {
	events     event.Pack
	first, end int // in published
	answered   bool
}

func (c *publisher) publish(from, to int) {
	w := c.world
	r := &request{first: len(c.published)}
	for place := from; place < to; place++ {
		c.published = append(c.published, place)
		e := w.plan.Events[place].Event
		e.ID.Publisher, e.ID.Sequence = c.id, uint64(len(c.published))
		r.events = r.events.Append(&e)
		w.record.Events[place].Published = w.moment()
	}
	r.end, c.unanswered = len(c.published), append(c.unanswered, r)
	if c.stream == nil {
		c.connect()
	} else {
		c.send(r)
	}
}

func (c *publisher) send(r *request) {
	s := c.stream
	origin := routing.Origin{Publisher: c.id, Floor: uint64(c.unanswered[0].first)}
	batch := &routing.Batch{Origin: origin, Events: r.events, Count: r.end - r.first}
	s.process.do(func() {
		s.publish(batch, func(skipped []string) {
			if c.stream == s {
				c.answer(r, skipped)
			}
		})
	})
}

func (c *publisher) answer(r *request, skipped []string) {
	r.answered = true
	for _, place := range c.published[r.first:r.end] {
		record := &c.world.record.Events[place]
		record.Answered, record.Skipped = c.world.moment(), slices.Clone(skipped)
		if c.plan.Patient {
			last := &record.Handled[len(record.Handled)-1]
			last.Unknown = append(c.stream.process.handling().Unknown, last.Unknown...)
		}
	}
	for len(c.unanswered) > 0 && c.unanswered[0].answered {
		c.unanswered = c.unanswered[1:]
	}
}

func (c *publisher) connect() {
	if c.connecting || c.stream != nil {
		return
	}
	c.connecting = true
	c.world.connect(c.broker, func(p *process) {
		c.connecting, c.broker, c.stream = false, p.broker, p.newStream(c.plan.Patient)
		if c.advertising {
			c.advertise()
		}
		for _, r := range c.unanswered {
			if !r.answered {
				c.send(r)
			}
		}
	})
}

func (c *publisher) reconnect() {
	s := c.stream
	s.process.do(s.withdraw)
	c.stream = nil
	c.world.after(clientRetry, c.connect)
}

func (c *publisher) advertise() {
	c.advertising = true
	if s := c.stream; s == nil {
		c.connect()
	} else {
		s.process.do(func() { s.advertise(c.plan.Advertise) })
	}
}

func (c *publisher) withdraw() {
	if c.advertising = false; c.stream != nil {
		c.stream.process.do(c.stream.withdraw)
	}
}
