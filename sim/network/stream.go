package network

import (
	"slices"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter"
	"github.com/siftbus/siftbus/routing"
)

// stream is a broker's end of a publisher's connection.
type stream struct {
	process *process
	role    routing.Role
	started bool
	adverts []func()

	holds      int // reasons not to take the next batch
	waiting    []*publishing
	open       []*publishing
	assignment uint64
}

// publishing is a batch on its way.
type publishing struct {
	batch  *routing.Batch
	ticket *routing.Ticket
	answer func(skipped []string)
}

func (p *process) newStream(patient bool) *stream {
	s := &stream{process: p}
	if patient {
		s.role = routing.AsPatientEntry
	}
	p.streams = append(p.streams, s)
	return s
}

func (s *stream) busy() bool { return len(s.waiting)+len(s.open) > 0 }

func (s *stream) advertise(filters []*filter.Filter) {
	for _, f := range filters {
		s.adverts = append(s.adverts, s.process.node.Advertise(f))
	}
	s.awaitClaim()
}

func (s *stream) withdraw() {
	for _, withdraw := range s.adverts {
		withdraw()
	}
	s.adverts = nil
}

func (s *stream) awaitClaim() {
	p, claimed := s.process, false
	limit := p.world.now + routing.ClaimWait
	s.started = true
	p.node.WhenClaimed(func() { claimed = true })
	s.holdUntil(func() bool { return claimed || p.world.now >= limit })
}

func (s *stream) holdUntil(holds func() bool) {
	if holds() {
		return
	}
	s.holds++
	s.process.await(holds, func() {
		s.holds--
		s.proceed()
	})
}

func (s *stream) publish(batch *routing.Batch, answer func(skipped []string)) {
	if !s.started {
		var first event.Event
		_, _, _ = batch.Events.Next(&first) // the plan's events have been checked
		s.process.node.Publishing(first.Topic)
		s.awaitClaim()
	}
	s.waiting = append(s.waiting, &publishing{batch: batch, answer: answer})
	s.proceed()
}

func (s *stream) proceed() {
	for s.holds == 0 && len(s.waiting) > 0 {
		next := s.waiting[0]
		s.waiting = s.waiting[1:]
		s.followAssignment()
		if ticket := s.send(next); ticket != nil {
			s.holdUntil(func() bool { return !ticket.Crowded() })
		}
	}
}

func (s *stream) send(b *publishing) *routing.Ticket {
	sorted := s.process.sort(b.batch, s.role)
	if sorted.Empty() {
		b.answer(nil)
		return nil
	}
	s.open = append(s.open, b)
	b.ticket = s.process.node.Send(sorted, func(skipped []string) {
		if i := slices.Index(s.open, b); i == 0 {
			s.open = s.open[1:]
		} else {
			s.open = slices.Delete(s.open, i, i+1)
		}
		b.answer(skipped)
	})
	return b.ticket
}

// followAssignment sends everything unanswered again, in order, if events have new matchers.
func (s *stream) followAssignment() {
	node := s.process.node
	if s.assignment == node.Assignment() {
		return
	}
	s.assignment = node.Assignment()
	var recalled []*publishing
	s.open = slices.DeleteFunc(s.open, func(b *publishing) bool {
		batch := node.Recall(b.ticket)
		if batch != nil {
			b.batch, recalled = batch, append(recalled, b)
		}
		return batch != nil
	})
	for _, b := range recalled {
		s.send(b)
	}
}

func (p *process) Reassigned() {
	for _, s := range p.streams {
		if len(s.open) > 0 {
			p.after(p.world.jitter(), s.followAssignment)
		}
	}
}
