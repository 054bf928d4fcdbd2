package routing

import (
	"slices"
	"sync/atomic"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter"
)

// Traffic is what one advertisement has meant to this broker, in bytes. All but Held only grow.
type Traffic struct {
	Offered  int64 // its events, as if each had gone to every home
	Spared   int64 // the part of Offered that was not sent, because no filter matched
	Held     int64 // what it took to get the filters that are now held for it
	Churn    int64 // what it took to get and to drop those that are no longer held
	OwnChurn int64 // the same for the subscriptions here that have ended, had they been sent once
}

// Metered is embedded by a strategy that wants Scope.Traffic. Filters are counted only while one
// is in force, as each has to be compared with every advertisement.
type Metered struct{}

func (Metered) metered() {}

// messageBytes is what any message costs beside its content, with its acknowledgement.
const messageBytes = 2*(packetBytes+stampBytes) + ackBytes + batchBytes

// meter counts an advertisement's traffic. Sorters write to the atomic fields.
type meter struct {
	offered, spared       atomic.Int64
	held, churn, ownChurn int64
}

func (m *meter) read() Traffic {
	return Traffic{Offered: m.offered.Load(), Spared: m.spared.Load(), Held: m.held, Churn: m.churn, OwnChurn: m.ownChurn}
}

// eventRun is the events that a sorter has matched since it last looked up the advertisements.
type eventRun struct{ events, bytes, spared int }

func (r *eventRun) add(e *event.Event, spared int) {
	r.events, r.bytes, r.spared = r.events+1, r.bytes+len(e.Body), r.spared+spared
}

func (s *Sorter) meterRun() {
	if s.run.events == 0 {
		return
	}
	bytes := int64(s.run.bytes + messageBytes)
	for _, a := range s.adverts {
		a.meter.offered.Add(bytes * int64(len(s.table.homes)))
		a.meter.spared.Add(bytes * int64(s.run.spared) / int64(s.run.events))
	}
	s.run = eventRun{}
}

// charge is a filter's cost to each of the advertisements that share it.
type charge struct {
	adverts []*advert
	bytes   int64
}

func (n *Node) metering() bool {
	return slices.ContainsFunc(n.rules, func(r plannedRule) bool {
		_, metered := r.strategy.(interface{ metered() })
		return metered
	})
}

func (n *Node) chargeFor(f *filter.Filter, overhead int) (c charge) {
	for _, a := range n.adverts {
		if event.PatternsOverlap(a.filter.Topic(), f.Topic()) && filter.Overlaps(a.filter, f) {
			c.adverts = append(c.adverts, a)
		}
	}
	c.bytes = int64((updateSize(f) + overhead) / max(len(c.adverts), 1))
	return c
}

// meterUpdates counts one message of a peer's updates.
func (n *Node) meterUpdates(p *peer, updates []Update) {
	if len(updates) == 0 || len(p.charges) == 0 && !n.metering() {
		return
	}
	overhead := messageBytes / len(updates)
	for _, update := range updates {
		switch update.Op {
		case AddFilter:
			p.discharge(update.ID, 0)
			c := n.chargeFor(update.Filter, overhead)
			for _, a := range c.adverts {
				a.meter.held += c.bytes
			}
			if p.charges == nil {
				p.charges = map[uint64]charge{}
			}
			p.charges[update.ID] = c
		case RemoveFilter:
			p.discharge(update.ID, updateSize(nil)+overhead)
		case ClearFilters:
			p.dischargeAll()
		case ConfirmClaim:
		}
	}
}

func (p *peer) discharge(id uint64, removalBytes int) {
	c := p.charges[id]
	for _, a := range c.adverts {
		a.meter.held -= c.bytes
		a.meter.churn += c.bytes + int64(removalBytes/len(c.adverts))
	}
	delete(p.charges, id)
}

// dischargeAll follows a peer's leaving or starting afresh, which is not churn.
func (p *peer) dischargeAll() {
	for _, c := range p.charges {
		for _, a := range c.adverts {
			a.meter.held -= c.bytes
		}
	}
	p.charges = nil
}

func (n *Node) meterUnsubscribe(f *filter.Filter) {
	if n.metering() {
		c := n.chargeFor(f, 2*messageBytes)
		for _, a := range c.adverts {
			a.meter.ownChurn += c.bytes
		}
	}
}
