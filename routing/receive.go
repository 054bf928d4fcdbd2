package routing

import (
	"errors"
	"slices"
)

// Inbound is a message that has arrived in its turn.
type Inbound struct {
	From Boot
	// On the ForwardLane, the host sorts the batch AsMatcher, and calls Done with the answer of
	// Send. On the DeliverLane, it gives the batch to its subscribers.
	Lane  Lane
	Batch *Batch // if nil, the host only calls Done when it comes to it

	batch    Batch // our own copy, as packets are shared
	peer     *peer
	sequence uint64
	done     bool
	then     func()
}

// ErrBadPacket means that a packet could not have come from a working broker.
var ErrBadPacket = errors.New("malformed packet")

// Receive takes a packet from a link.
func (n *Node) Receive(link Boot, packet *Packet) error {
	if !packet.wellFormed() {
		return ErrBadPacket
	}
	if packet.States != nil {
		n.receiveStates(link, packet.States)
		return nil
	}
	// The next broker must hear of the sender before it gets its packet.
	n.settleOverlay()
	others := packet.To
	if i := slices.IndexFunc(others, func(s Stamp) bool { return s.Boot == n.self.Boot }); i >= 0 {
		if m := n.members[packet.From]; m != nil && m.peer != nil {
			n.receiveFrom(m.peer, packet, others[i])
		}
		others = slices.Concat(others[:i], others[i+1:])
	}
	// While brokers disagree on the paths, a packet can go round in a circle.
	if len(others) > 0 && packet.Hops+1 < len(n.members) {
		onward := *packet
		onward.To, onward.Hops = others, packet.Hops+1
		n.forward(&onward)
	}
	return nil
}

func (p *Packet) wellFormed() bool {
	switch {
	case p.Lane >= laneCount, slices.ContainsFunc(p.Acks, func(a Ack) bool { return a.Lane >= laneCount }):
		return false
	case p.Batch != nil:
		return !p.Urgent() && p.Control == nil
	case slices.ContainsFunc(p.To, func(s Stamp) bool { return s.Picks != nil }):
		return false
	case p.Control != nil:
		return p.Urgent() && !slices.ContainsFunc(p.Control.Updates, func(u Update) bool { return u.Op > ClearFilters })
	}
	return true
}

func (n *Node) receiveFrom(p *peer, packet *Packet, stamp Stamp) {
	n.schedule(p)
	for _, ack := range packet.Acks {
		n.receiveAck(p, ack)
	}
	in := &p.in[packet.Lane]
	if stamp.Sequence == 0 || in.expected == 0 && packet.Lane != ControlLane {
		return
	}
	probe := packet.Batch == nil && packet.Control == nil && packet.Mark == 0
	ackWasDue := in.ackDue
	next, lost := in.admit(stamp, probe)
	if lost && packet.Lane == DeliverLane {
		n.noteHole()
		n.accept(p, &Inbound{Lane: DeliverLane, sequence: stamp.First - 1, then: func() {
			n.host.Notify(p.notice(Gap, "broker %s dropped events that it had no more room to keep for this one"))
		}})
		p.marksSent = p.marksArrived // the answer may have been dropped too
	}
	switch {
	case !next:
	case packet.Control != nil:
		n.receiveControl(p, packet.Control)
	case packet.Batch != nil:
		inbound := &Inbound{Lane: packet.Lane, batch: *packet.Batch.pick(stamp.Picks), sequence: stamp.Sequence}
		inbound.Batch = &inbound.batch
		if packet.Lane == DeliverLane {
			// It may have been on its way when the matcher gave up on us.
			inbound.batch.Late, inbound.batch.holed = inbound.batch.Late || n.owesUs(p), &n.table.holed
		}
		n.accept(p, inbound)
		in.ackDue = ackWasDue // Done will follow, and says more
	default:
		n.accept(p, &Inbound{Lane: packet.Lane, sequence: stamp.Sequence, then: func() { p.markArrived(packet.Mark) }})
	}
}

func (n *Node) accept(p *peer, in *Inbound) {
	in.From, in.peer = p.Boot, p
	p.in[in.Lane].open = append(p.in[in.Lane].open, in)
	n.host.Accept(in)
}

// Done says that the host has finished with a message. Skipped names the homes that a forwarded
// batch did not reach.
func (n *Node) Done(in *Inbound, skipped []string) {
	r := &in.peer.in[in.Lane]
	in.done, in.Batch, in.batch = true, nil, Batch{}
	for _, home := range skipped {
		r.noteSkipped(home, in.sequence)
	}
	for len(r.open) > 0 && r.open[0].done {
		then := r.open[0].then
		r.open[0], r.open, r.ackDue = nil, r.open[1:], true
		if then != nil {
			then()
		}
	}
	n.schedule(in.peer)
}

func (n *Node) receiveAck(p *peer, ack Ack) {
	n.hear(p)
	out := &p.out[ack.Lane]
	done := out.through(ack.Done)
	for i := range done {
		it := &out.items[i]
		for _, skip := range ack.Skipped {
			if it.ticket != nil && out.first+uint64(i) <= skip.Through {
				it.ticket.noteSkipped(skip.Home)
			}
		}
		n.release(it, p, false)
		p.export.acknowledge(n, it.updates)
	}
	if out.drop(done); done > 0 {
		out.asked = n.now
	}
	if ack.Resend {
		out.rewind(ack.Received)
	}
	if ack.Lane == DeliverLane && p.owed > 0 && ack.Done >= p.owed {
		p.owed, n.stateStale, n.assignmentStale = 0, true, true
	}
}
