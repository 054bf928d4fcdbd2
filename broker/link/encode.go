package link

import (
	"github.com/siftbus/siftbus/filter"
	peerv1 "github.com/siftbus/siftbus/proto/siftbus/peer/v1"
	"github.com/siftbus/siftbus/routing"
)

func convert[A, B any](from []A, f func(A) B) (to []B) {
	if len(from) > 0 {
		to = make([]B, len(from))
	}
	for i, a := range from {
		to[i] = f(a)
	}
	return to
}

func numbers[B, A ~uint64](from []A) []B { return convert(from, func(a A) B { return B(a) }) }

// EncodeMember is a member as links carry it.
func EncodeMember(m routing.Member) *peerv1.Member {
	return &peerv1.Member{Name: m.Name, Boot: uint64(m.Boot), Address: m.Address, Zone: m.Zone, Explicit: m.Explicit}
}

func encodePacket(p *routing.Packet) *peerv1.Packet {
	message := &peerv1.Packet{
		States: convert(p.States, encodeState), From: uint64(p.From), Hops: uint32(p.Hops),
		Lane: uint32(p.Lane), Mark: p.Mark, Acks: convert(p.Acks, encodeAck),
		To: convert(p.To, func(s routing.Stamp) *peerv1.Stamp {
			return &peerv1.Stamp{Boot: uint64(s.Boot), Sequence: s.Sequence, First: s.First, Picks: s.Picks}
		}),
	}
	if b := p.Batch; b != nil {
		message.Batch = &peerv1.Batch{
			Events: b.Events, Count: uint32(b.Count), Publisher: b.Publisher, Floor: b.Floor,
			Scheme: b.Scheme, Order: b.Order, Late: b.Late,
		}
	}
	if p.Control != nil {
		message.Control = encodeControl(p.Control)
	}
	return message
}

func encodeState(s *routing.State) *peerv1.State {
	return &peerv1.State{
		Member: EncodeMember(s.Member), Version: s.Version, Crashed: numbers[uint64](s.Crashed),
		Owes: numbers[uint64](s.Owes), Left: s.Left, Kafka: s.Kafka, Durable: s.Durable,
		Links: convert(s.Links, func(l routing.Link) *peerv1.StateLink {
			return &peerv1.StateLink{Peer: uint64(l.Peer), Cost: l.Cost}
		}),
	}
}

func encodeAck(a routing.Ack) *peerv1.Ack {
	return &peerv1.Ack{
		Lane: uint32(a.Lane), Received: a.Received, Done: a.Done, Resend: a.Resend,
		Skipped: convert(a.Skipped, func(s routing.Skip) *peerv1.Skip { return &peerv1.Skip{Home: s.Home, Through: s.Through} }),
	}
}

func encodeControl(c *routing.Control) *peerv1.Control {
	message := &peerv1.Control{
		Session: c.Session, Echo: c.Echo, AskLeftOut: c.AskLeftOut, AskMark: c.AskMark,
		Updates: convert(c.Updates, func(u routing.Update) *peerv1.Update {
			return &peerv1.Update{Op: uint32(u.Op), Id: u.ID, Filter: encodeFilter(u.Filter)}
		}),
	}
	if c.Claim != nil {
		message.Claim = &peerv1.Claim{Number: c.Claim.Number, Regions: convert(c.Claim.Regions, encodeRegion)}
	}
	if c.LeftOut != nil {
		message.LeftOut = &peerv1.LeftOut{Since: c.LeftOut.Since, Ago: int64(c.LeftOut.Ago)}
	}
	return message
}

func encodeFilter(f *filter.Filter) *peerv1.Filter {
	if f == nil {
		return nil
	}
	return &peerv1.Filter{Topic: f.Topic(), Text: f.Text()}
}

func encodeRegion(r routing.Region) *peerv1.Region {
	message := &peerv1.Region{Filter: encodeFilter(r.Filter), Except: r.Except, Owned: r.Owned}
	if c := r.Cells; c != nil {
		message.Cells = &peerv1.Cells{Hashed: uint32(c.Hashed), Cuts: c.Cuts}
		if c.Field != nil {
			message.Cells.Field = c.Field.String()
		}
	}
	return message
}
