package network

import (
	"slices"

	"github.com/siftbus/siftbus/routing"
)

// sort takes a batch through a broker as its entry or its matcher.
func (p *process) sort(batch *routing.Batch, role routing.Role) routing.Sorted {
	w := p.world
	w.sorter.Begin(p.node, batch.Origin, role)
	origin, handling := w.sorter.Origin(), p.handling()
	w.read(batch, func(place int) {
		e := &w.record.Events[place]
		e.Resent = e.Resent || role != routing.AsMatcher && len(e.Handled) > 0
		handling.Moment = w.moment()
		e.Handled = append(e.Handled, handling)
		if order, here := w.sorter.Sort(&w.reader); here {
			w.record.Brokers[p.broker].Matched++
			p.match(&origin, order, place, p.broker)
		}
	})
	return w.sorter.End()
}

func (p *process) handling() Handling {
	h := Handling{Broker: p.broker}
	for _, other := range p.world.running {
		if other != nil && !other.node.Knows(p.Boot) {
			h.Strangers = append(h.Strangers, other.broker)
		}
		if other != nil && !p.node.Knows(other.Boot) {
			h.Unknown = append(h.Unknown, other.broker)
		}
	}
	return h
}

// read has the world's reader read each event of a batch, and gives its place in the plan.
func (w *world) read(batch *routing.Batch, visit func(place int)) {
	for rest := batch.Events; len(rest) > 0; {
		// The plan's events have been checked.
		_, rest, _ = rest.Next(&w.event)
		_ = w.reader.Read(&w.event)
		visit(w.publishers[w.event.ID.Publisher-1].published[w.event.ID.Sequence-1])
	}
}

// match gives the event that has been read to the subscriptions here, if any of them wants it.
func (p *process) match(origin *routing.Origin, order uint64, place, matcher int) (wanted bool) {
	w := p.world
	w.matches = slices.DeleteFunc(p.index.AppendMatches(w.matches[:0], &w.reader), func(sub *subscription) bool {
		return sub.confirmedAt.IsZero()
	})
	if len(w.matches) == 0 {
		return false
	}
	entry := Entry{Kind: Delivered, Event: int32(place), Broker: int32(matcher)}
	switch p.repeats.Of(origin.Publisher).Admit(origin, order, w.event.ID.Sequence) {
	case routing.Repeat:
		return true
	case routing.Overtaken:
		entry = Entry{Kind: Gap, Broker: -1}
	case routing.Deliver:
	}
	for _, sub := range w.matches {
		sub.subscriber.receive(sub, entry)
	}
	return true
}

// inbox is what one broker has sent on one lane, and is yet to be handled.
type inbox struct{ waiting []*routing.Inbound }

type inboxKey struct {
	from routing.Boot
	lane routing.Lane
}

func (p *process) Accept(in *routing.Inbound) {
	key := inboxKey{in.From, in.Lane}
	box := p.inboxes[key]
	if box == nil {
		box = &inbox{}
		p.inboxes[key] = box
		p.after(p.world.jitter(), func() { p.empty(key, box) })
	}
	box.waiting = append(box.waiting, in)
}

func (p *process) empty(key inboxKey, box *inbox) {
	for len(box.waiting) > 0 {
		in := box.waiting[0]
		box.waiting = box.waiting[1:]
		if ticket := p.handle(in); ticket != nil && ticket.Crowded() {
			p.await(func() bool { return !ticket.Crowded() }, func() { p.empty(key, box) })
			return
		}
	}
	delete(p.inboxes, key)
}

func (p *process) handle(in *routing.Inbound) *routing.Ticket {
	w := p.world
	switch batch := in.Batch; {
	case batch == nil:
	case in.Lane == routing.ForwardLane:
		if sorted := p.sort(batch, routing.AsMatcher); !sorted.Empty() {
			return p.node.Send(sorted, func(skipped []string) { p.after(0, func() { p.node.Done(in, skipped) }) })
		}
	default:
		matcher := w.byBoot[in.From].broker
		w.read(batch, func(place int) {
			if !p.match(&batch.Origin, batch.Order, place, matcher) {
				w.record.Brokers[p.broker].Needless++
			}
		})
	}
	p.node.Done(in, nil)
	return nil
}
