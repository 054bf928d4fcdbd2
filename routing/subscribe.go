package routing

import (
	"slices"
	"time"

	"github.com/siftbus/siftbus/filter"
)

// Interest is a subscription as the overlay knows it.
type Interest uint32

// Confirmation says that every matching event published from now on will be sent here.
type Confirmation struct {
	At      time.Time
	Without []string // unreachable brokers; a CaughtUp notice follows for each that comes back
}

type confirming struct {
	waiting   int
	confirmed func(Confirmation)
}

// Subscribe asks the overlay for the events that match f. It calls confirmed, perhaps at once,
// when each broker whose claim f overlaps has all the updates that were queued for it, or has
// been given up on.
func (n *Node) Subscribe(f *filter.Filter, confirmed func(Confirmation)) Interest {
	id, changes := n.frontier.Add(f)
	n.export(changes)
	c := &confirming{waiting: 1, confirmed: confirmed}
	for _, p := range n.peers {
		if p.export.claim.overlaps(f) {
			p.export.await(n, p, c)
		}
	}
	n.confirm(c)
	return Interest(id)
}

// Unsubscribe ends a subscription. Its confirmation may still follow.
func (n *Node) Unsubscribe(interest Interest) {
	n.meterUnsubscribe(n.frontier.Filter(uint32(interest)))
	n.export(n.frontier.Remove(uint32(interest)))
}

// export tells the peers of changes in their order, so what a filter hid travels before its removal.
func (n *Node) export(changes []filter.Change) {
	for _, c := range changes {
		for _, p := range n.peers {
			if !c.Shown {
				p.export.remove(n, p, c.ID, c.Filter)
			} else if p.export.claim.overlaps(c.Filter) {
				p.export.add(n, p, c.ID, c.Filter)
			}
		}
	}
}

func (n *Node) confirm(c *confirming) {
	if c.waiting--; c.waiting > 0 {
		return
	}
	confirmation := Confirmation{At: n.now, Without: slices.Clone(n.table.stranded)}
	for _, p := range n.peers {
		if p.warned && !slices.Contains(confirmation.Without, p.Name) {
			confirmation.Without = append(confirmation.Without, p.Name)
		}
	}
	c.confirmed(confirmation)
}
