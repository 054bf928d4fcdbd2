package routing

import "github.com/siftbus/siftbus/filter"

// About how many bytes the parts of a packet take on the wire, beside their text and events.
const (
	packetBytes = 16
	stampBytes  = 30
	batchBytes  = 24
	ackBytes    = 22
	memberBytes = 24
	bootBytes   = 11
	updateBytes = 12
)

// Size estimates the bytes that the packet takes on a link.
func (p *Packet) Size() int {
	size := packetBytes + len(p.Acks)*ackBytes
	for _, s := range p.States {
		size += memberBytes + len(s.Name) + len(s.Address) + len(s.Zone) + (len(s.Links)+len(s.Crashed)+len(s.Owes))*bootBytes
		for _, topic := range s.Durable {
			size += 2 + len(topic)
		}
	}
	for _, stamp := range p.To {
		size += stampBytes + len(stamp.Picks)
	}
	if p.Batch != nil {
		size += batchBytes + len(p.Batch.Events)
	}
	if p.Control != nil {
		size += p.Control.size()
	}
	return size
}

func (c *Control) size() int {
	size := 2 * bootBytes
	for _, update := range c.Updates {
		size += updateSize(update.Filter)
	}
	if c.Claim != nil {
		for _, r := range c.Claim.Regions {
			if size += updateSize(r.Filter) + len(r.Owned); r.Cells != nil {
				size += 8 * len(r.Cells.Cuts)
			}
		}
	}
	return size
}

func updateSize(f *filter.Filter) int {
	if f == nil {
		return updateBytes / 2
	}
	return updateBytes + len(f.Topic()) + len(f.Text())
}
