// Package routing decides where events and filters go. It is a state machine with no I/O, no
// goroutines and no clock, which the broker and the simulator both drive.
//
// One rule holds for every strategy: a matcher leaves a home out only if that home has confirmed
// its filters for a claim that contains the event, and none of them matches. So a strategy changes
// what routing costs, never what is delivered.
//
// An event passes through a [Sorter], [Node.Send], the channels between brokers, [Host.Accept] at
// each home, and that home's [Repeats]. A filter goes the other way: [Node.Subscribe], the export
// to each peer whose claim it overlaps, and that peer's table.
package routing

import (
	"cmp"
	"time"

	"github.com/siftbus/siftbus/filter"
)

// Config describes one broker. Zero limits take their defaults.
type Config struct {
	Member
	Neighbors []string          // the brokers to link to, in place of automatic links
	Costs     map[string]uint32 // of the links to these brokers
	Policy    Policy
	Kafka     bool     // it can reach Kafka
	Durable   []string // the topics that it knows to be durable

	FilterBudget int           // filters sent to one peer before further ones are widened
	PeerQueue    int           // bytes kept for one peer that does not answer
	TotalQueue   int           // bytes kept for all such peers
	ForgetAfter  time.Duration // how long an unreachable member stays a destination
	IdleAfter    time.Duration // how long an automatic advertisement outlasts its last event
}

// Defaults of the limits in Config.
const (
	DefaultFilterBudget = 100_000
	DefaultPeerQueue    = 64 << 20
	DefaultTotalQueue   = 256 << 20
	DefaultForgetAfter  = 5 * time.Minute
	DefaultIdleAfter    = time.Minute
)

// Node is one broker's routing state. Its methods must be called one at a time, and Flush after
// any of them; only a Sorter may run beside them.
type Node struct {
	config Config
	host   Host
	table  table

	now         time.Time
	stalled     time.Time // when this process last resumed after being held up
	lastMatched time.Time
	lastHole    time.Time

	overlay
	peers   []*peer // the members that events go to
	due     []*peer // those with something to flush
	watched []*peer // those whose timers run, among them all that are absent

	frontier filter.Frontier
	planner
	marks   marks
	tickets int // not yet answered

	eventsShed uint64
}

// NewNode returns a node that knows only itself. The policy must have passed its Check.
func NewNode(config Config, host Host, now time.Time) *Node {
	config.Explicit = len(config.Neighbors) > 0
	config.FilterBudget = cmp.Or(config.FilterBudget, DefaultFilterBudget)
	config.PeerQueue = cmp.Or(config.PeerQueue, DefaultPeerQueue)
	config.TotalQueue = cmp.Or(config.TotalQueue, DefaultTotalQueue)
	config.ForgetAfter = cmp.Or(config.ForgetAfter, DefaultForgetAfter)
	config.IdleAfter = cmp.Or(config.IdleAfter, DefaultIdleAfter)

	n := &Node{config: config, host: host, now: now}
	n.table.assignment = entryOnly
	n.initOverlay()
	n.SetPolicy(config.Policy)
	return n
}

// Tick tells the node the time, which must not go back.
func (n *Node) Tick(now time.Time) {
	if pause := now.Sub(n.now); pause > grace {
		// The silence was ours, so it is not held against the others.
		n.stalled = now
		for _, p := range n.peers {
			p.heard = now
		}
	}
	n.now = now
	n.table.holed.Store(now.Sub(n.lastHole) < holeLasts)
	n.noteMatching()
	n.settleOverlay()
	n.expireMembers()
	n.watchPeers()
	n.reviewStranded()
	n.shedOverTotal()
	n.review()
}

// Flush transmits what the calls before it have made due. Long work is done a piece at a time:
// it reports whether it should be called again without waiting for anything to happen.
func (n *Node) Flush() (more bool) {
	n.settleOverlay()
	n.replan()
	n.sendMarks()
	changes, unsettled := n.frontier.Settle()
	n.export(changes)
	due := n.due
	n.due = nil
	for _, p := range due {
		p.due = false
		if !p.dropped {
			n.flushPeer(p)
		}
	}
	if n.due == nil {
		n.due = due[:0]
	}
	return n.table.sweep() || unsettled || len(n.due) > 0
}

// noteMatching keeps the time at which an event was last sorted here.
func (n *Node) noteMatching() {
	if n.table.active.Swap(false) {
		n.lastMatched = n.now
	}
}
