package routing

// Events for a home that does not answer are acknowledged without it, and kept for it while there
// is room. It gets them late when it is back, or a gap for those that were dropped.

// skip turns an item on the deliver lane into backlog.
func (n *Node) skip(p *peer, i int) {
	out := &p.out[DeliverLane]
	it := &out.items[i]
	if it.batch == nil {
		return
	}
	own := *it.batch.pick(it.picks) // other homes' events should not take up its room
	it.batch, it.picks = &own, nil
	out.resize(i, len(own.Events))
	if it.ticket == nil || !it.ticket.patient {
		own.Late = true
		n.owe(p, out.first+uint64(i))
		n.release(it, p, true)
	}
}

func (n *Node) owe(p *peer, through uint64) {
	n.stateStale = n.stateStale || p.owed == 0
	p.owed = max(p.owed, through)
}

// shed drops the oldest of a backlog until it fits.
func (n *Node) shed(p *peer, limit int) {
	for out := &p.out[DeliverLane]; out.bytes > limit; out.drop(1) {
		if batch := out.items[0].batch; batch != nil {
			n.eventsShed += uint64(batch.Count)
		}
		n.owe(p, out.first)
		n.release(&out.items[0], p, true)
	}
}

// shedOverTotal gives each backlog an even share, if together they are over the limit.
func (n *Node) shedOverTotal() {
	total, backlogs := 0, 0
	for _, p := range n.watched {
		if p.absent {
			total, backlogs = total+p.out[DeliverLane].bytes, backlogs+1
		}
	}
	if total <= n.config.TotalQueue {
		return
	}
	for _, p := range n.watched {
		if p.absent {
			n.shed(p, n.config.TotalQueue/backlogs)
		}
	}
}

// holeLasts is longer than an event stays unanswered while its homes do answer.
const holeLasts = 3 * Patience

// noteHole follows a gap in what a matcher has sent here. Events from the hole may still be sent
// again under another scheme, where nothing shows that later ones of their cell have been
// delivered. So for a while all are taken as Late, and none that is behind is delivered.
func (n *Node) noteHole() {
	if n.frontier.Cap() > 0 {
		n.lastHole = n.now
		n.table.holed.Store(true)
	}
}
