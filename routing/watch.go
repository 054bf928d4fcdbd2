package routing

import (
	"cmp"
	"slices"
)

// Timers run only for the peers that something is awaited from. Most are quiet most of the time,
// so a tick costs little however large the overlay is.

// startWatching must be called when p is given a message, or its path is lost.
func (n *Node) startWatching(p *peer) {
	if !p.watched {
		p.watched, p.heard = true, n.now
		n.watched = append(n.watched, p)
	}
}

func (n *Node) watchPeers() {
	slices.SortFunc(n.watched, func(a, b *peer) int { return cmp.Compare(a.home.place, b.home.place) })
	for _, p := range n.watched {
		if !p.dropped {
			n.watch(p)
		}
	}
	n.watched = slices.DeleteFunc(n.watched, func(p *peer) bool {
		p.watched = !p.dropped && (p.due || !p.reachable || p.awaited())
		return !p.watched
	})
}

func (n *Node) watch(p *peer) {
	if n.replaced(p) {
		n.dropPeer(p)
		return
	}
	for lane := range laneCount {
		if out := &p.out[lane]; p.awaitedOn(lane) && n.now.Sub(out.asked) >= probeInterval {
			out.probeDue = true
			n.schedule(p)
		}
	}
	if !p.awaited() {
		p.heard = n.now
	}
	noPath := !p.reachable && n.now.Sub(p.since) >= grace && n.now.Sub(n.stalled) >= grace
	if !p.absent && (noPath || n.now.Sub(p.heard) >= Patience) {
		n.giveUp(p)
	}
}

func (p *peer) awaited() bool {
	return p.awaitedOn(ControlLane) || p.awaitedOn(ForwardLane) || p.awaitedOn(DeliverLane)
}

func (p *peer) awaitedOn(lane Lane) bool {
	return len(p.out[lane].items) > 0 || p.absent && lane == ControlLane || p.owed > 0 && lane == DeliverLane
}
