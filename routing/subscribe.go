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
	id, shown, hidden := n.frontier.Add(f)
	c := &confirming{waiting: 1, confirmed: confirmed}
	for _, p := range n.peers {
		overlaps := p.export.claim.overlaps(f)
		if shown && overlaps {
			p.export.add(n, p, id, f)
		}
		if overlaps {
			p.export.await(n, p, c)
		}
		for _, covered := range hidden {
			p.export.remove(n, p, covered, n.frontier.Filter(covered))
		}
	}
	n.confirm(c)
	return Interest(id)
}

// Unsubscribe ends a subscription. Its confirmation may still follow.
func (n *Node) Unsubscribe(interest Interest) {
	id := uint32(interest)
	f := n.frontier.Filter(id)
	n.meterUnsubscribe(f)
	_, revealed := n.frontier.Remove(id)
	for _, p := range n.peers {
		// What the filter hid travels before its removal.
		for _, shown := range revealed {
			p.export.reconcile(n, p, shown)
		}
		p.export.remove(n, p, id, f)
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
