package routing

import (
	"slices"
	"time"
)

// Each lane between two brokers is a reliable, ordered channel, whatever happens to the brokers
// in between. The sender numbers its messages and keeps them until they are done. The receiver
// takes them only in order, and asks for the rest again when it sees that one is missing.

const (
	// window is how many bytes may be on their way or waiting at the receiver. Publishers are
	// paced at half of it, so that a batch for many homes can nearly always go to all at once.
	window        = 8 << 20
	paceAbove     = window / 2
	probeInterval = 200 * time.Millisecond
	itemOverhead  = 256
)

type sender struct {
	first    uint64 // the number of items[0]
	items    []item
	bytes    int
	sent     int // items[:sent] have been transmitted
	inFlight int // their bytes
	asked    time.Time
	probeDue bool
}

// item is one message of a channel: a batch, a control or a mark.
type item struct {
	batch   *Batch
	picks   Bits
	control *Control
	mark    uint64

	size    int
	ticket  *Ticket // waits for this item
	updates uint64  // the export's count of updates, up to those in control
}

func (s *sender) push(it item, now time.Time) {
	if len(s.items) == 0 {
		s.asked = now
	}
	it.size += itemOverhead
	s.items = append(s.items, it)
	s.bytes += it.size
}

// take returns the next item to transmit, if there is one and the window has room.
func (s *sender) take(to Boot) (*item, Stamp, bool) {
	if s.sent == len(s.items) || s.inFlight >= window {
		return nil, Stamp{}, false
	}
	it := &s.items[s.sent]
	stamp := s.stamp(to)
	stamp.Picks = it.picks
	s.sent++
	s.inFlight += it.size
	return it, stamp, true
}

func (s *sender) stamp(to Boot) Stamp {
	return Stamp{Boot: to, Sequence: s.first + uint64(s.sent), First: s.first}
}

// through counts the items up to a sequence number.
func (s *sender) through(sequence uint64) int {
	if sequence < s.first {
		return 0
	}
	return int(min(sequence-s.first+1, uint64(len(s.items))))
}

// rewind has everything after a sequence number transmitted again.
func (s *sender) rewind(received uint64) {
	for keep := s.through(received); s.sent > keep; s.sent-- {
		s.inFlight -= s.items[s.sent-1].size
	}
}

func (s *sender) resize(i, size int) {
	change := size + itemOverhead - s.items[i].size
	s.items[i].size += change
	s.bytes += change
	if i < s.sent {
		s.inFlight += change
	}
}

// drop removes the oldest items.
func (s *sender) drop(count int) {
	for i, it := range s.items[:count] {
		s.bytes -= it.size
		if i < s.sent {
			s.inFlight -= it.size
		}
	}
	clear(s.items[:count])
	s.first, s.items, s.sent = s.first+uint64(count), s.items[count:], max(s.sent-count, 0)
	if len(s.items) == 0 {
		s.items = nil
	}
}

type receiver struct {
	expected uint64     // 0 until the sender's numbering is known
	open     []*Inbound // received and not done, in order
	skipped  []Skip
	asked    uint64 // the number from which a resend was last asked for
	ackDue   bool
	resend   bool
}

// admit reports whether a message is the next one, and whether the sender has dropped some that
// never arrived.
func (r *receiver) admit(stamp Stamp, probe bool) (next, lost bool) {
	r.ackDue = true
	lost = stamp.First > r.expected
	r.expected = max(r.expected, stamp.First)
	r.skipped = slices.DeleteFunc(r.skipped, func(s Skip) bool { return s.Through < stamp.First })
	switch {
	case stamp.Sequence > r.expected:
		// All that follows a lost message is out of order too; asking once is enough.
		r.resend = r.resend || probe || r.asked != r.expected
		r.asked = r.expected
	case stamp.Sequence == r.expected && !probe:
		r.expected++
		return true, lost
	}
	return false, lost
}

func (r *receiver) ack(lane Lane) Ack {
	ack := Ack{Lane: lane, Received: r.expected - 1, Done: r.expected - 1, Resend: r.resend, Skipped: slices.Clone(r.skipped)}
	if len(r.open) > 0 {
		ack.Done = r.open[0].sequence - 1
	}
	r.ackDue, r.resend = false, false
	return ack
}

func (r *receiver) noteSkipped(home string, through uint64) {
	if i := slices.IndexFunc(r.skipped, func(s Skip) bool { return s.Home == home }); i >= 0 {
		r.skipped[i].Through = max(r.skipped[i].Through, through)
	} else {
		r.skipped = append(r.skipped, Skip{Home: home, Through: through})
	}
}
