package routing

import (
	"bytes"
	"slices"

	"github.com/siftbus/siftbus/event"
)

// flushPeer transmits what is due to one peer.
func (n *Node) flushPeer(p *peer) {
	if p.export.scan(n, p) {
		n.schedule(p)
	}
	if !p.reachable {
		return
	}
	n.catchUp(p)
	n.queueControls(p)
	for lane := range laneCount {
		out := &p.out[lane]
		for {
			it, stamp, ok := out.take(p.Boot)
			if !ok {
				break
			}
			packet := &Packet{From: n.self.Boot, To: []Stamp{stamp}, Lane: lane, Batch: it.batch, Control: it.control, Mark: it.mark}
			if packet.Urgent() {
				packet.Acks = p.dueAcks()
			}
			n.forward(packet)
		}
		if out.probeDue {
			out.probeDue, out.asked = false, n.now
			n.forward(&Packet{From: n.self.Boot, To: []Stamp{out.stamp(p.Boot)}, Lane: lane})
		}
	}
	if acks := p.dueAcks(); acks != nil {
		n.forward(&Packet{From: n.self.Boot, To: []Stamp{{Boot: p.Boot}}, Acks: acks})
	}
}

func (p *peer) dueAcks() (acks []Ack) {
	for lane := range laneCount {
		if p.in[lane].ackDue {
			acks = append(acks, p.in[lane].ack(lane))
		}
	}
	return acks
}

// probe finds out what the old path to p has lost.
func (n *Node) probe(p *peer) {
	for lane := range laneCount {
		p.out[lane].probeDue = len(p.out[lane].items) > 0
	}
	n.schedule(p)
}

// forward sends a packet toward its destinations, split where their paths part. Those without a
// path are left out: their sender will try again.
func (n *Node) forward(packet *Packet) {
	if len(packet.To) == 1 && packet.To[0].Picks == nil {
		if via, found := n.vias[packet.To[0].Boot]; found {
			n.host.Transmit(via, packet)
		}
		return
	}
	var hops []Boot
	var parts []*Packet
	for _, stamp := range packet.To {
		via, found := n.vias[stamp.Boot]
		if !found {
			continue
		}
		i := slices.Index(hops, via)
		if i < 0 {
			part := *packet
			part.To = nil
			i, hops, parts = len(hops), append(hops, via), append(parts, &part)
		}
		parts[i].To = append(parts[i].To, stamp)
	}
	for i, part := range parts {
		part.trim()
		n.host.Transmit(hops[i], part)
	}
}

// trim drops the events that are for none of the packet's destinations.
func (p *Packet) trim() {
	var union Bits
	for _, stamp := range p.To {
		if stamp.Picks == nil {
			return
		}
		union = append(union, make(Bits, max(len(stamp.Picks)-len(union), 0))...)
		for i, bits := range stamp.Picks {
			union[i] |= bits
		}
	}
	whole := p.Batch
	p.Batch = whole.pick(union)
	for i, stamp := range p.To {
		if len(p.To) == 1 {
			p.To[i].Picks = nil
			continue
		}
		picks := make(Bits, 0, p.Batch.Count/8+1)
		for old, place := 0, 0; old < whole.Count; old++ {
			if stamp.Picks.Has(old) {
				picks = picks.With(place)
			}
			if union.Has(old) {
				place++
			}
		}
		p.To[i].Picks = picks
	}
}

// pick returns a batch of only some of b's events.
func (b *Batch) pick(picks Bits) *Batch {
	if picks == nil {
		return b
	}
	picked := make([][]byte, 0, b.Count)
	for i, rest := 0, b.Events; len(rest) > 0; i++ {
		var first event.Pack
		if first, rest, _ = rest.Cut(); picks.Has(i) {
			picked = append(picked, first)
		}
	}
	if len(picked) == b.Count {
		return b
	}
	return &Batch{Origin: b.Origin, Events: bytes.Join(picked, nil), Count: len(picked)}
}
