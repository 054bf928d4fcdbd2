package routing

// A mark is a message that a matcher sends behind all the events that it has matched for a home
// so far. When it arrives, they have.

type markWaiter struct {
	mark    uint64
	arrived func(complete bool)
}

// marks holds the answers that must wait for sorters, which run beside the node and may have
// matched events that they have not yet sent.
type marks struct {
	asked   []*peer
	waiting []owedMark // for the sorters of the last generation
}

type owedMark struct {
	*peer
	mark uint64
}

// Barrier calls passed once everything that any broker has matched for this one so far is done.
// Complete is false if a broker that may hold such events did not answer.
func (n *Node) Barrier(passed func(complete bool)) {
	waiting, complete := len(n.peers)+1, true
	arrived := func(ok bool) {
		complete = complete && ok
		if waiting--; waiting == 0 {
			passed(complete)
		}
	}
	for _, p := range n.peers {
		if p.absent {
			arrived(n.crashed(p))
		} else {
			n.askMark(p, arrived)
		}
	}
	arrived(true)
}

func (n *Node) askMark(p *peer, arrived func(complete bool)) {
	p.marksAsked++
	p.markWaiters = append(p.markWaiters, markWaiter{p.marksAsked, arrived})
	n.schedule(p)
}

func (p *peer) markArrived(mark uint64) {
	p.marksArrived = max(p.marksArrived, min(mark, p.marksAsked))
	for len(p.markWaiters) > 0 && p.markWaiters[0].mark <= mark {
		waiter := p.markWaiters[0]
		p.markWaiters = p.markWaiters[1:]
		waiter.arrived(true)
	}
}

func (p *peer) endMarks(complete bool) {
	waiters := p.markWaiters
	p.markWaiters = nil
	for _, waiter := range waiters {
		waiter.arrived(complete)
	}
}

func (n *Node) oweMark(p *peer, mark uint64) {
	if p.marksOwed == 0 {
		n.marks.asked = append(n.marks.asked, p)
	}
	p.marksOwed = mark
}

func (n *Node) sendMarks() {
	for len(n.marks.waiting)+len(n.marks.asked) > 0 {
		if len(n.marks.waiting) == 0 {
			for _, p := range n.marks.asked {
				n.marks.waiting = append(n.marks.waiting, owedMark{p, p.marksOwed})
				p.marksOwed = 0
			}
			n.marks.asked = nil
			n.table.nextGeneration()
		}
		if n.table.unsent[1-n.table.generation].Load() > 0 {
			return
		}
		for _, owed := range n.marks.waiting {
			owed.out[DeliverLane].push(item{mark: owed.mark}, n.now)
			n.schedule(owed.peer)
		}
		n.marks.waiting = nil
	}
}
