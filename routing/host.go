package routing

import (
	"time"
)

// The broker and the simulator are both hosts, and keep to these alike.
const (
	// TickInterval is how often the host should call Tick.
	TickInterval = 50 * time.Millisecond
	// Patience is how long a silent broker is waited for.
	Patience = 2 * time.Second
	// LinkTimeout is how long a link may be silent before the host should take it down. It is
	// below Patience, so that another path is tried before anyone is given up on.
	LinkTimeout = 1500 * time.Millisecond
	// ReviewInterval is how often the host should look at which links are Wanted.
	ReviewInterval = 100 * time.Millisecond
	// Linger keeps a link that is no longer wanted until those that replace it are up.
	Linger = 10 * time.Second
	// LinkQueue is the bytes of events past which a link drops them, and their sender sends them
	// again. So a broker in between never waits on one link while it holds up another.
	LinkQueue = 64 << 20
	// ClaimWait is how long a publisher waits for the other brokers' filters when it starts, which
	// spares its first events being flooded. It is far more than a round trip usually takes.
	ClaimWait = 250 * time.Millisecond

	// grace is how long a broker to which there is no path is waited for.
	grace = 750 * time.Millisecond
)

// Host is what a Node needs from whoever drives it. The node calls these methods, and every
// callback that it is given, from within its own. They must not block or call the node.
type Host interface {
	// Transmit queues a packet on a link, behind those of the same urgency. It may drop packets
	// that are not urgent. Packets are shared and must not be changed.
	Transmit(link Boot, p *Packet)
	// Accept takes what another broker has sent here. The host handles those of one sender and
	// lane in order, and calls Done for each.
	Accept(in *Inbound)
	// Notify passes a notice to the subscribers that it concerns.
	Notify(Notice)
	// Reassigned says that events have new matchers. Each publisher must Recall its open tickets
	// and send their events again, in order, ahead of anything new.
	Reassigned()
}
