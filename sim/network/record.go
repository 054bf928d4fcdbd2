package network

import (
	"time"

	"github.com/siftbus/siftbus/routing"
)

// Record is what happened in a run.
type Record struct {
	Formation Traffic        // on all links, while the overlay formed; none of the rest counts it
	Traffic   Traffic        // on all links
	Links     []LinkRecord   // each pair of brokers that had a link, sorted
	Brokers   []BrokerRecord // these three are in the plan's order
	Events    []EventRecord
	Streams   [][]Entry // what each subscriber saw
}

// Traffic is what crossed links. A packet counts on each link that it crosses.
type Traffic struct {
	Events  Flow // a message is one event
	Control Flow // link states, greetings, claims and filters; a message is one packet
	Acks    Flow // acknowledgements, probes and marks; a message is one packet
}

// Flow is one kind of traffic.
type Flow struct{ Messages, Bytes int64 }

// Bytes is the size of all the traffic.
func (t Traffic) Bytes() int64 { return t.Events.Bytes + t.Control.Bytes + t.Acks.Bytes }

// Plus returns the sum.
func (t Traffic) Plus(u Traffic) Traffic {
	plus := func(a, b Flow) Flow { return Flow{a.Messages + b.Messages, a.Bytes + b.Bytes} }
	return Traffic{plus(t.Events, u.Events), plus(t.Control, u.Control), plus(t.Acks, u.Acks)}
}

func (t *Traffic) count(p *routing.Packet, size int) {
	flow, messages := &t.Acks, 1
	if p.Batch != nil {
		flow, messages = &t.Events, p.Batch.Count
	} else if p.Control != nil || p.States != nil {
		flow = &t.Control
	}
	flow.Messages += int64(messages)
	flow.Bytes += int64(size)
}

// LinkRecord is the traffic between two brokers, of which A is the lower.
type LinkRecord struct {
	A, B       int
	AToB, BToA Traffic
}

// BrokerRecord is one broker's work, over all its runs.
type BrokerRecord struct {
	Sent, Received Traffic
	Matched        int64  // events of which it was the matcher
	Needless       int64  // events sent to it as a home that no subscription there matched
	Running        bool   // at the end
	Stopped        Moment // when it last crashed or left
	// Report is its node's at the end, with RemoteFilters and Claims. Members would take the square
	// of the brokers, so only those that it holds to be unreachable are kept.
	Report routing.Report
	Peers  int // the other members that it could reach at the end
}

// Moment is a time, and a place among all that happened at that time. The zero Moment is never.
type Moment struct {
	At   time.Duration
	Turn uint64
}

// Happened reports whether m is not never.
func (m Moment) Happened() bool { return m.Turn != 0 }

// Before reports whether m happened, and other did later or never.
func (m Moment) Before(other Moment) bool {
	return m.Happened() && (!other.Happened() || m.Turn < other.Turn)
}

// EventRecord is an event as its publisher saw it, and the brokers that handled it.
type EventRecord struct {
	Published, Answered Moment
	Skipped             []string   // the homes that the answer named
	Handled             []Handling // by each entry and matcher, in order
	Resent              bool       // by its publisher or its entry
}

// Handling is a broker's sorting an event.
type Handling struct {
	Moment
	Broker    int
	Strangers []int // the running brokers that had not met it, or had forgotten it
	Unknown   []int // those that it had not met or had forgotten; for a patient publisher, when it answered
}

// Entry is one thing that a subscriber saw.
type Entry struct {
	Moment // for Unreachable and CaughtUp, when its home said so, even if it was held back by a move
	Kind   EntryKind
	Event  int32 // that was Delivered
	Broker int32 // the event's matcher, the home that confirmed, or the subject of a notice; else -1
}

// EntryKind says what an Entry is.
type EntryKind uint8

const (
	Delivered    EntryKind = iota
	Subscribed             // followed by an Unreachable for each broker that it was confirmed without
	Unsubscribed           // as the plan says
	Gap                    // from its home
	HomeLost               // the gap that the client reports once it has a new home
	Unreachable
	CaughtUp
	Gone
)

var entryNames = [...]string{"delivered", "subscribed", "unsubscribed", "gap", "home lost", "unreachable", "caught up", "gone"}

func (k EntryKind) String() string { return entryNames[k] }
