package link

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter"
	peerv1 "github.com/siftbus/siftbus/proto/siftbus/peer/v1"
	"github.com/siftbus/siftbus/routing"
)

func decodeMember(m *peerv1.Member) routing.Member {
	return routing.Member{
		Name: m.GetName(), Boot: routing.Boot(m.GetBoot()), Address: m.GetAddress(), Zone: m.GetZone(), Explicit: m.GetExplicit(),
	}
}

// decoder keeps the first fault that it meets.
type decoder struct{ err error }

func (d *decoder) check(err error) {
	if d.err == nil && err != nil {
		d.err = fmt.Errorf("%w: %w", routing.ErrBadPacket, err)
	}
}

// decodePacket compiles the filters in a packet, so that the node does not have to.
func decodePacket(message *peerv1.Packet) (*routing.Packet, error) {
	var d decoder
	p := &routing.Packet{
		States: convert(message.States, d.state), From: routing.Boot(message.From), Hops: int(message.Hops),
		Lane: narrow[routing.Lane](message.Lane), Mark: message.Mark, Acks: convert(message.Acks, decodeAck),
		To: convert(message.To, func(s *peerv1.Stamp) routing.Stamp {
			return routing.Stamp{Boot: routing.Boot(s.Boot), Sequence: s.Sequence, First: s.First, Picks: s.Picks}
		}),
	}
	if message.Batch != nil {
		p.Batch = d.batch(message.Batch)
	}
	if message.Control != nil {
		p.Control = d.control(message.Control)
	}
	return p, d.err
}

// narrow keeps a number that is too large from wrapping round to a valid one.
func narrow[T ~uint8](number uint32) T { return T(min(number, math.MaxUint8)) }

func (d *decoder) batch(b *peerv1.Batch) *routing.Batch {
	count, err := event.Pack(b.Events).Count() // the sender's count is only for the traffic counters
	d.check(err)
	return &routing.Batch{Events: b.Events, Count: count, Origin: routing.Origin{
		Publisher: b.Publisher, Floor: b.Floor, Scheme: b.Scheme, Order: b.Order, Late: b.Late,
	}}
}

func (d *decoder) state(s *peerv1.State) *routing.State {
	if s.GetMember().GetBoot() == 0 {
		d.check(errors.New("a state names no broker"))
	}
	return &routing.State{
		Member: decodeMember(s.Member), Version: s.Version, Crashed: numbers[routing.Boot](s.Crashed),
		Owes: numbers[routing.Boot](s.Owes), Left: s.Left, Kafka: s.Kafka, Durable: s.Durable,
		Links: convert(s.Links, func(l *peerv1.StateLink) routing.Link {
			return routing.Link{Peer: routing.Boot(l.Peer), Cost: l.Cost}
		}),
	}
}

func decodeAck(a *peerv1.Ack) routing.Ack {
	return routing.Ack{
		Lane: narrow[routing.Lane](a.Lane), Received: a.Received, Done: a.Done, Resend: a.Resend,
		Skipped: convert(a.Skipped, func(s *peerv1.Skip) routing.Skip { return routing.Skip{Home: s.Home, Through: s.Through} }),
	}
}

func (d *decoder) control(message *peerv1.Control) *routing.Control {
	c := &routing.Control{
		Session: message.Session, Echo: message.Echo, AskLeftOut: message.AskLeftOut, AskMark: message.AskMark,
		Updates: convert(message.Updates, func(u *peerv1.Update) routing.Update {
			update := routing.Update{Op: narrow[routing.Op](u.Op), ID: u.Id}
			if update.Op == routing.AddFilter {
				update.Filter = d.filter(u.Filter)
			}
			return update
		}),
	}
	if claim := message.Claim; claim != nil {
		c.Claim = &routing.Claim{Number: claim.Number, Regions: convert(claim.Regions, d.region)}
	}
	if leftOut := message.LeftOut; leftOut != nil {
		c.LeftOut = &routing.LeftOut{Since: leftOut.Since, Ago: time.Duration(leftOut.Ago)}
	}
	return c
}

// filter takes a filter that it cannot compile for its whole topic, which is wider and so safe.
func (d *decoder) filter(message *peerv1.Filter) *filter.Filter {
	f, err := filter.Compile(message.GetText())
	if err != nil {
		f = filter.MustCompile("")
	}
	f, err = f.On(message.GetTopic())
	d.check(err)
	return f
}

func (d *decoder) region(message *peerv1.Region) routing.Region {
	region := routing.Region{Filter: d.filter(message.Filter), Except: message.Except, Owned: message.Owned}
	if cells := message.Cells; cells != nil {
		region.Cells = &routing.Cells{Hashed: int(cells.Hashed), Cuts: cells.Cuts}
		if cells.Field != "" {
			var err error
			region.Cells.Field, err = filter.ParseField(cells.Field)
			d.check(err)
		}
		d.check(region.Cells.Check())
	}
	return region
}
