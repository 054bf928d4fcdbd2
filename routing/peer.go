package routing

import (
	"slices"
	"time"
)

// peer is a member that events go to, with all that is kept for it. It lasts from when the member
// is first reachable until it leaves, comes back as another run, or is forgotten.
type peer struct {
	*member
	session
	out    [laneCount]sender
	in     [laneCount]receiver
	export export // our filters that it holds
	home   *home  // its filters that we hold

	charges map[uint64]charge // what those filters cost, by their ids

	hasPath   bool
	heard     time.Time // its last acknowledgement, or when we began to wait for one
	absent    bool      // nobody waits for it
	warned    bool      // our subscribers were told that it is unreachable
	warnedAt  time.Time
	catchMark uint64 // the mark that will end the warning, once it has been asked for
	owed      uint64 // the last batch that was acknowledged without it, until it has that

	due     bool
	watched bool
	dropped bool
}

// schedule has the next Flush attend to p.
func (n *Node) schedule(p *peer) {
	n.startWatching(p)
	if !p.due {
		p.due = true
		n.due = append(n.due, p)
	}
}

// updatePeers follows a change in the paths.
func (n *Node) updatePeers() {
	for _, m := range n.sorted {
		switch p := m.peer; {
		case m == n.self || p == nil && !m.reachable:
		case p == nil:
			n.addPeer(m)
		case m.hasLeft() || n.replaced(p):
			n.dropPeer(p)
		case p.hasPath != m.reachable:
			p.hasPath, n.assignmentStale = m.reachable, true
			n.startWatching(p)
			if p.hasPath {
				n.hear(p)
				n.probe(p)
			}
		case n.linkLost:
			n.probe(p)
		}
	}
	n.linkLost = false
	n.reviewStranded()
}

func (n *Node) addPeer(m *member) {
	// Numbering from the clock puts a new session after any earlier one with the same broker.
	base := uint64(max(n.now.UnixMicro(), 1))
	p := &peer{member: m, session: session{ours: base}, hasPath: true, heard: n.now}
	p.marksAsked, p.marksSent, p.marksArrived = base, base, base
	for lane := range p.out {
		p.out[lane].first = base
	}
	p.home = n.table.addHome(p)
	n.noteMatching()
	p.leftOut = n.lastMatched
	p.warned, p.warnedAt = m.stranded, m.since
	m.peer, m.refused, m.stranded = p, false, false
	n.peers = append(n.peers, p)
	n.membersChanged = true
	n.schedule(p)
	n.heedOwes(p, &State{})
}

func (n *Node) dropPeer(p *peer) {
	p.dropped, p.peer = true, nil
	n.peers = slices.DeleteFunc(n.peers, func(other *peer) bool { return other == p })
	n.table.dropHome(p.home)
	p.dischargeAll()
	n.membersChanged, n.assignmentStale, n.wanted = true, true, nil
	n.stateStale = n.stateStale || p.owed > 0

	left, crashed := p.hasLeft(), n.crashed(p)
	for i := range p.out[DeliverLane].items {
		item := &p.out[DeliverLane].items[i]
		n.release(item, p, !left && item.ticket != nil && !item.ticket.patient)
	}
	switch {
	case left && n.leftClean(p):
	case crashed:
		n.warnOnce(p)
		n.host.Notify(p.notice(Gone, "broker %s crashed; its publishers send again what it had not acknowledged"))
	default:
		n.host.Notify(p.notice(Gap, "broker %s is gone, and may have held events that never arrived"))
	}
	p.export.releaseAll(n)
	p.endMarks(left || crashed)
}

// replaced reports whether another run of the broker has taken p's place. A quick restart can
// outrun the news of the crash, so that news is given a moment to come.
func (n *Node) replaced(p *peer) bool {
	return !p.reachable && n.namesake(p.member) != nil && (n.crashed(p) || n.now.Sub(p.since) >= grace)
}

// crashed reports whether p's process is known to have ended while it was in touch with us.
func (n *Node) crashed(p *peer) bool {
	return !p.reachable && p.crashedAt.Sub(p.since).Abs() < LinkTimeout &&
		(!p.warned || !p.warnedAt.Before(p.since)) && !n.owesUs(p)
}

// leftClean reports whether p's goodbye shows that we have all its events. Unless we have caught
// up since it was last out of touch, it may have forgotten us, and what it owed us too.
func (n *Node) leftClean(p *peer) bool {
	return !n.owesUs(p) && p.export.without.IsZero() && !p.warned && n.now.Sub(n.stalled) > Patience
}

func (n *Node) owesUs(p *peer) bool { return slices.Contains(p.state.Owes, n.self.Boot) }

// heedOwes warns the subscribers for as long as p says that it has a backlog for us.
func (n *Node) heedOwes(p *peer, old *State) {
	if n.owesUs(p) || slices.Contains(old.Owes, n.self.Boot) {
		n.warn(p)
	}
}

// hear notes a sign of life.
func (n *Node) hear(p *peer) {
	p.heard = n.now
	if p.absent && p.reachable {
		p.absent, n.assignmentStale = false, true
		n.schedule(p)
	}
}

// giveUp stops everyone from waiting for p. Its events are kept while there is room.
func (n *Node) giveUp(p *peer) {
	p.absent, n.assignmentStale = true, true
	n.warn(p)
	for i := range p.out[DeliverLane].items {
		n.skip(p, i)
	}
	n.shed(p, n.config.PeerQueue)
	// Their publishers will send these again, to another matcher.
	p.out[ForwardLane].drop(len(p.out[ForwardLane].items))
	p.export.releaseAll(n)
	p.endMarks(n.crashed(p))
}

// warn tells the subscribers that p's events may be missing, until a mark from it has arrived.
func (n *Node) warn(p *peer) {
	n.warnOnce(p)
	p.catchMark = 0
	n.schedule(p)
}

func (n *Node) warnOnce(p *peer) {
	if !p.warned {
		p.warned, p.warnedAt = true, n.now
		n.host.Notify(p.notice(Unreachable, "broker %s is unreachable; its events may be late or missing"))
	}
}

// catchUp ends the warning once everything that p kept for us has arrived. While p owes us
// events, more may be joining its backlog behind any mark.
func (n *Node) catchUp(p *peer) {
	if !p.warned || p.absent || p.catchMark != 0 || n.owesUs(p) {
		return
	}
	mark := p.marksAsked + 1
	p.catchMark = mark
	n.askMark(p, func(bool) {
		if p.catchMark == mark && p.marksArrived >= mark {
			p.warned, p.catchMark = false, 0
			n.host.Notify(p.notice(CaughtUp, "caught up with broker %s"))
		}
	})
}
