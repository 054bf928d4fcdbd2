package routing

import (
	"cmp"
	"slices"

	"github.com/siftbus/siftbus/event"
)

// Ticket follows sorted events until all their destinations have answered or been given up on.
type Ticket struct {
	parcels []parcel
	patient bool
	waiting int
	skipped []string
	answer  func(skipped []string)
	crowded []crowdedLane
}

type crowdedLane struct {
	*peer
	lane Lane
}

// Send transmits sorted events. It calls answer, perhaps at once, when every home that wants
// them has them, with the names of those that could not be reached.
func (n *Node) Send(sorted Sorted, answer func(skipped []string)) *Ticket {
	n.settleOverlay()
	for _, topic := range sorted.topics {
		n.Publishing(topic)
	}
	if !sorted.Empty() {
		n.table.unsent[sorted.generation].Add(-1)
	}
	t := &Ticket{parcels: sorted.parcels, patient: sorted.patient, waiting: 1, answer: answer, skipped: slices.Clone(sorted.stranded)}
	n.tickets++
	for _, parcel := range sorted.parcels {
		packet := &Packet{From: n.self.Boot, Lane: parcel.lane, Batch: parcel.batch}
		for _, to := range parcel.to {
			if stamp, now := n.queue(t, parcel, to); now {
				packet.To = append(packet.To, stamp)
			}
		}
		n.forward(packet)
	}
	n.settle(t)
	return t
}

// queue puts a batch in one peer's channel, and reports whether it can be transmitted now.
func (n *Node) queue(t *Ticket, parcel parcel, to destination) (Stamp, bool) {
	p, out := to.peer, &to.peer.out[parcel.lane]
	switch {
	case parcel.lane == ForwardLane && (p.dropped || p.absent):
		t.waiting++ // until it is recalled
		return Stamp{}, false
	case p.dropped:
		if !p.hasLeft() && !t.patient {
			t.noteSkipped(p.Name)
		}
		return Stamp{}, false
	}
	t.waiting++
	n.startWatching(p)
	out.push(item{batch: parcel.batch, picks: to.picks, size: len(parcel.batch.Events), ticket: t}, n.now)
	if p.absent {
		n.skip(p, len(out.items)-1)
		n.shed(p, n.config.PeerQueue)
		return Stamp{}, false
	}
	if out.bytes > paceAbove {
		t.crowded = append(t.crowded, crowdedLane{p, parcel.lane})
	}
	if !p.reachable || out.sent < len(out.items)-1 {
		return Stamp{}, false
	}
	_, stamp, now := out.take(p.Boot)
	return stamp, now
}

// Crowded reports whether the publisher should wait before it sends more, because a destination
// that is still answering has much to catch up on.
func (t *Ticket) Crowded() bool {
	return slices.ContainsFunc(t.crowded, func(c crowdedLane) bool {
		return !c.absent && !c.dropped && c.out[c.lane].bytes > paceAbove
	})
}

// Recall takes back a ticket, which will then never be answered, and returns its events in their
// publisher's order. It returns nil if the ticket has been answered or recalled, or if it is
// patient, as the entry remains the matcher of those.
func (n *Node) Recall(t *Ticket) *Batch {
	if t.answer == nil || t.patient {
		return nil
	}
	type numbered struct {
		sequence uint64
		bytes    event.Pack
	}
	var events []numbered
	var e event.Event
	for _, parcel := range t.parcels {
		for pack := parcel.batch.Events; len(pack) > 0; {
			_, rest, _ := pack.Next(&e)
			events = append(events, numbered{e.ID.Sequence, pack[:len(pack)-len(rest)]})
			pack = rest
		}
	}
	slices.SortFunc(events, func(a, b numbered) int { return cmp.Compare(a.sequence, b.sequence) })
	batch := &Batch{Origin: t.parcels[0].batch.Origin, Count: len(events)}
	for _, e := range events {
		batch.Events = append(batch.Events, e.bytes...)
	}
	t.answer, t.parcels = nil, nil
	n.tickets--
	return batch
}

// Idle reports whether every ticket has been answered or recalled.
func (n *Node) Idle() bool { return n.tickets == 0 }

func (t *Ticket) noteSkipped(home string) {
	if !slices.Contains(t.skipped, home) {
		t.skipped = append(t.skipped, home)
	}
}

// release stops a ticket from waiting for an item of p's.
func (n *Node) release(it *item, p *peer, skipped bool) {
	if t := it.ticket; t != nil {
		it.ticket = nil
		if skipped {
			t.noteSkipped(p.Name)
		}
		n.settle(t)
	}
}

func (n *Node) settle(t *Ticket) {
	if t.waiting--; t.waiting == 0 && t.answer != nil {
		answer := t.answer
		t.answer, t.parcels = nil, nil
		n.tickets--
		answer(t.skipped)
	}
}
