// Package network runs brokers on a virtual clock. Each is the real routing and filter code, driven
// as the hub drives it; only the clock, the links, the clients and gossip are modelled.
//
// [Run] takes a [Plan] and returns a [Record] of what happened, which package oracle judges.
// The same plan gives the same record.
package network

import (
	"time"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter"
	"github.com/siftbus/siftbus/routing"
)

// Plan is everything that happens in a run. Brokers, subscriptions, publishers and events are
// named by their places in its lists. Times count from when the overlay has formed.
type Plan struct {
	Seed    uint64
	Brokers []Broker
	// Wire describes the line from one broker to another. If nil, all are DefaultWire.
	Wire func(from, to int) Wire

	Subscriptions []Subscription
	Publishers    []Publisher
	Events        []Event
	Changes       []Change

	// Settle is how long the run goes on after the last thing in the plan. It defaults to 5 s.
	Settle time.Duration
	// GossipDelay is how long gossip takes to notice that a broker is gone. It defaults to 5 s.
	GossipDelay time.Duration
	// Jitter is the most that a broker takes to get round to work that waits for a goroutine.
	Jitter time.Duration
	// Tap, if set, sees each packet as it enters a link, and returns the one to carry, or nil.
	// Packets are shared, so it must copy what it changes.
	Tap func(from, to int, p *routing.Packet) *routing.Packet
}

// Broker is a broker's configuration. The run sets its Boot.
type Broker struct {
	routing.Config
	Late bool // it does not run until a Start
}

// Wire is one direction of the line between two brokers.
type Wire struct {
	Delay     time.Duration
	Bandwidth float64 // bytes a second; 0 for no limit
	Queue     int     // bytes of events that may wait before more are dropped; 0 for the broker's 64 MiB
}

// DefaultWire is a gigabit line of one millisecond.
var DefaultWire = Wire{Delay: time.Millisecond, Bandwidth: 125e6}

// Subscription is a client with one subscription. If its home goes, it moves to the next broker.
type Subscription struct {
	Home        int
	Filter      *filter.Filter // with its topic pattern
	From, Until time.Duration  // an Until of 0 is never
}

// Publisher is a client that numbers its events, and sends those that are unanswered again
// through the next broker if its entry goes. It connects for its first event, or at From if it
// has something to advertise.
type Publisher struct {
	Entry       int
	Advertise   []*filter.Filter
	From, Until time.Duration // of the advertisements; an Until of 0 is never
	Patient     bool          // its acknowledgements wait for unreachable homes too
}

// Event is one publish. Neighbors in the list with the same time and publisher make one batch.
type Event struct {
	event.Event
	At        time.Duration
	Publisher int
	Awaits    []int // it is published no sooner than these subscriptions are confirmed
}

// Change is a fault, a repair, or something that an operator does.
type Change struct {
	At   time.Duration
	Kind ChangeKind
	// Brokers are those that it happens to. A change to lines is to every line between one of
	// Brokers and one of Others; if Others is empty, it is all the rest.
	Brokers, Others []int
	Policy          routing.Policy // for SetPolicy
	Delay           time.Duration  // for Slow
}

// ChangeKind says what a Change does. One that does not apply, such as starting a broker that
// is running, does nothing.
type ChangeKind uint8

const (
	Start     ChangeKind = iota // a late broker joins, or one that has stopped runs again
	Crash                       // its process ends at once
	Leave                       // it moves its clients away, says goodbye and ends
	Pause                       // its process is frozen
	Resume                      // and thawed
	SetPolicy                   // it changes strategies, for later runs too

	Cut       // the lines carry nothing, either way: one link, or a partition
	CutOneWay // they carry nothing from Brokers to Others
	Slow      // they take Delay longer, both ways
	Heal      // they are neither cut nor slow
	Reset     // their links break, with all that is on them, and can be dialed again at once
)

var changeNames = [...]string{"start", "crash", "leave", "pause", "resume", "policy", "cut", "cut-one-way", "slow", "heal", "reset"}

func (k ChangeKind) String() string { return changeNames[k] }

// WithPolicy returns a plan that differs only in that every broker starts with this policy.
func (p Plan) WithPolicy(policy routing.Policy) Plan {
	p.Brokers = append([]Broker(nil), p.Brokers...)
	for i := range p.Brokers {
		p.Brokers[i].Policy = policy
	}
	return p
}
