package routing

import (
	"sync/atomic"
	"time"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter"
)

// Boot names one run of one broker. It is random, and never zero.
type Boot uint64

// Member is what gossip tells of a broker.
type Member struct {
	Name     string
	Boot     Boot
	Address  string
	Zone     string
	Explicit bool // it names its neighbors, and gets no automatic links
}

// Packet is what crosses a link: either States for the neighbor, or one message from a broker to
// the brokers in To. A message with a sequence number and no content is a probe, which asks
// whether everything before that number has arrived.
type Packet struct {
	States []*State

	From    Boot
	To      []Stamp
	Hops    int
	Lane    Lane
	Batch   *Batch
	Control *Control
	Mark    uint64 // answers Control.AskMark, behind all the events matched before it was asked
	Acks    []Ack
}

// Urgent reports whether the packet must go ahead of events.
func (p *Packet) Urgent() bool { return p.Lane == ControlLane }

// Lane is one of the ordered channels between two brokers. They are separate so that none waits
// behind another: two brokers that match for each other would deadlock on a single one.
type Lane uint8

const (
	ControlLane Lane = iota // greetings, claims and filters
	ForwardLane             // events from their entry to their matcher
	DeliverLane             // events from their matcher to their homes
	laneCount
)

// Stamp addresses a packet to one broker.
type Stamp struct {
	Boot     Boot
	Sequence uint64 // in the lane to that broker; 0 if the packet holds only Acks
	First    uint64 // the sender no longer has what came before this number
	Picks    Bits   // the events of the batch that are for this broker; nil for all
}

// Ack reports on one lane of the broker that it is sent to.
type Ack struct {
	Lane     Lane
	Received uint64
	Done     uint64 // matched and acknowledged by their homes, or queued for subscribers
	Resend   bool   // something after Received was lost
	Skipped  []Skip
}

// Skip tells an entry that its matcher gave up on a home, for batches up to a sequence number.
type Skip struct {
	Home    string
	Through uint64
}

// State is what a broker tells the whole overlay of itself.
type State struct {
	Member
	Version uint64
	Links   []Link
	Crashed []Boot // neighbors whose process was seen to end
	Owes    []Boot // homes that lack events which were acknowledged without them
	Left    bool
	Kafka   bool
	Durable []string
}

// Link is a link that is up. A cost of 0 means the default for the two zones.
type Link struct {
	Peer Boot
	Cost uint32
}

// Origin is what a home needs to drop repeats and keep one publisher's events in order.
type Origin struct {
	Publisher uint64
	Floor     uint64 // the publisher will not send events up to this number again
	Scheme    uint64 // names the way that the entry dealt events to matchers
	Order     uint64 // events of one publisher with the same Order keep their order
	Late      bool   // the publisher may have been told that this home was skipped

	holed *atomic.Bool // the home's, once the events are there; see noteHole
}

func (o *Origin) mayBeLate() bool { return o.Late || o.holed != nil && o.holed.Load() }

// Batch is events of one publisher.
type Batch struct {
	Origin
	Events event.Pack
	Count  int
}

// Control is a message on the control lane.
type Control struct {
	// Session is new whenever the sender starts afresh with this peer. Echo is the receiver's
	// session as the sender knows it; unless it is current, the other fields are void.
	Session, Echo uint64

	Claim   *Claim
	Updates []Update
	LeftOut *LeftOut

	AskLeftOut int64  // asks for a LeftOut with this Since
	AskMark    uint64 // asks for a packet with this Mark
}

// LeftOut says how long ago the sender last matched events without all of the receiver's filters.
type LeftOut struct {
	Since int64 // by the receiver's clock in nanoseconds, when it first had such a filter
	Ago   time.Duration
}

// Update changes the filters that a matcher holds for a home.
type Update struct {
	Op     Op
	ID     uint64
	Filter *filter.Filter
}

// Op is the kind of an Update.
type Op uint8

const (
	AddFilter    Op = iota
	RemoveFilter    // the one added with this ID
	ConfirmClaim    // all the filters for the claim numbered ID have been sent
	ClearFilters    // drop them all, and the confirmation: they will be sent again
)

// Bits is a set of small numbers.
type Bits []byte

// Has reports whether i is in the set.
func (b Bits) Has(i int) bool { return i/8 < len(b) && b[i/8]&(1<<(i%8)) != 0 }

// With adds i to the set, in place if there is room.
func (b Bits) With(i int) Bits {
	for i/8 >= len(b) {
		b = append(b, 0)
	}
	b[i/8] |= 1 << (i % 8)
	return b
}
