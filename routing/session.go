package routing

import "time"

// session is the conversation with one peer on the control lane. Each side opens with its session
// number, and answers the other's with its claim. If one side forgets the other and meets it
// again, the new number tells the other to start afresh too.
type session struct {
	ours, theirs uint64
	opened       bool
	greeted      bool   // it has answered our number
	claimSent    uint64 // the number of the last claim that it was sent

	leftOut   time.Time // when we last matched without knowing it
	toTell    *LeftOut
	marksOwed uint64

	marksAsked, marksSent, marksArrived uint64
	markWaiters                         []markWaiter
}

// controlWindow keeps updates in the export's queue, where they can be given up for a resync,
// until the channel is about to need them. It is small because the peer compiles them, and what
// follows them on the link waits for that.
const controlWindow = 128 << 10

func (n *Node) queueControls(p *peer) {
	out := &p.out[ControlLane]
	if !p.opened {
		p.opened = true
		out.push(item{control: &Control{Session: p.ours}}, n.now)
	}
	for p.theirs != 0 && out.bytes < controlWindow && !p.absent {
		c := Control{Session: p.ours, Echo: p.theirs, LeftOut: p.toTell}
		updates, taken := p.export.take()
		c.Updates, p.toTell = updates, nil
		if p.claimSent != n.claim.Number {
			c.Claim, p.claimSent = n.claim, n.claim.Number
		}
		if len(p.export.queue) == 0 {
			c.AskLeftOut = p.export.takeWithout()
			if p.marksSent < p.marksAsked {
				c.AskMark, p.marksSent = p.marksAsked, p.marksAsked
			}
		}
		if c.Claim == nil && c.Updates == nil && c.LeftOut == nil && c.AskLeftOut == 0 && c.AskMark == 0 {
			return
		}
		control := c
		out.push(item{control: &control, size: c.size(), updates: taken}, n.now)
	}
}

func (n *Node) receiveControl(p *peer, c *Control) {
	if c.Session != p.theirs {
		n.startSession(p, c.Session)
	}
	if c.Echo != p.ours {
		return
	}
	p.greeted = true
	if c.Claim != nil {
		p.export.setClaim(c.Claim)
	}
	if c.Updates != nil {
		n.table.apply(p, c.Updates)
		n.meterUpdates(p, c.Updates)
		n.checkClaimed()
	}
	if c.AskLeftOut != 0 {
		n.noteMatching()
		n.tellLeftOut(p, c.AskLeftOut, n.lastMatched)
	}
	if c.AskMark != 0 {
		n.oweMark(p, c.AskMark)
	}
	if c.LeftOut != nil {
		n.checkLeftOut(p, *c.LeftOut)
	}
}

func (n *Node) startSession(p *peer, theirs uint64) {
	if p.theirs != 0 {
		// It had forgotten us, so its newer subscriptions are not among the filters that we hold.
		n.table.apply(p, []Update{{Op: ClearFilters}})
		p.dischargeAll()
		n.noteMatching()
		p.leftOut = n.lastMatched
		p.export.restart(n)
		// A mark that nobody asked for shows it now, not at our next event, what it has missed.
		p.out[DeliverLane].push(item{mark: 1}, n.now)
	}
	p.theirs, p.claimSent, p.marksSent = theirs, 0, p.marksArrived
	for _, lane := range []Lane{ForwardLane, DeliverLane} {
		p.in[lane].expected = max(p.in[lane].expected, theirs)
	}
	n.tellLeftOut(p, 0, p.leftOut)
}

func (n *Node) tellLeftOut(p *peer, since int64, last time.Time) {
	if last.IsZero() {
		return
	}
	told := LeftOut{Since: since, Ago: n.now.Sub(last)}
	if p.toTell != nil {
		told = LeftOut{Since: min(since, p.toTell.Since), Ago: min(told.Ago, p.toTell.Ago)}
	}
	p.toTell = &told
}

// checkLeftOut gives a gap to the subscriptions that were in force while p matched without them.
// The time that the message took makes the span longer than it was, never shorter.
func (n *Node) checkLeftOut(p *peer, leftOut LeftOut) {
	gap := p.notice(Gap, "broker %s published events before it had learned of this subscription")
	gap.since, gap.until = time.Unix(0, leftOut.Since), n.now.Add(2*TickInterval-leftOut.Ago)
	if !gap.until.Before(gap.since) {
		n.noteHole()
		n.host.Notify(gap)
	}
}
