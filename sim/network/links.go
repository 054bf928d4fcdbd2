package network

import (
	"maps"
	"slices"
	"time"

	"github.com/siftbus/siftbus/routing"
)

// retryInterval is the longest that a broker waits between two tries to link.
const retryInterval = 300 * time.Millisecond

// linkSet is one process's links.
type linkSet struct {
	links   map[routing.Boot]*end
	dialing map[routing.Boot]bool
	wanted  map[routing.Boot]time.Duration // when each was last wanted
}

func (p *process) ends() (ends []*end) {
	for _, boot := range slices.Sorted(maps.Keys(p.links)) {
		ends = append(ends, p.links[boot])
	}
	return ends
}

// review pings the links, ends those that are silent or unwanted, and dials those that are missing.
func (p *process) review() {
	p.dialWanted()
	for _, e := range p.ends() {
		e.silence += routing.ReviewInterval
		if e.silence >= routing.LinkTimeout || e.dialed && p.world.now-p.wanted[e.far.process.Boot] > routing.Linger {
			p.dropLink(e)
		} else {
			e.send(ping, 0)
		}
	}
}

func (p *process) dialWanted() {
	w := p.world
	for _, m := range p.node.Wanted() {
		p.wanted[m.Boot] = w.now
		if p.links[m.Boot] == nil && !p.dialing[m.Boot] {
			p.dialing[m.Boot] = true
			p.after(w.roundTrip(p.broker, w.places[m.Name]), func() { p.dial(w.byBoot[m.Boot]) })
		}
	}
}

// dial links to whichever run of a broker is at its address.
func (p *process) dial(wanted *process) {
	far := p.find(wanted)
	if far == wanted {
		delete(p.dialing, wanted.Boot)
	} else {
		p.after(retryInterval, func() { delete(p.dialing, wanted.Boot) })
	}
	if far == nil || p.links[far.Boot] != nil {
		return
	}
	w := p.world
	ours := &end{process: p, line: w.line(p.broker, far.broker), dialed: true}
	theirs := &end{process: far, line: w.line(far.broker, p.broker), far: ours}
	ours.far, p.wanted[far.Boot] = theirs, w.now
	for _, e := range []*end{ours, theirs} {
		peer := e.far.process
		if old := e.process.links[peer.Boot]; old != nil {
			old.close()
		}
		e.line.linked, e.process.links[peer.Boot] = true, e
		e.process.node.LinkUp(peer.Member)
		e.process.touch()
	}
}

// find asks for a process at its address, and returns the one that answers.
func (p *process) find(wanted *process) *process {
	w := p.world
	far := w.running[wanted.broker]
	if !w.open(p.broker, wanted.broker) || far != nil && far.paused {
		return nil
	}
	if far != wanted {
		p.node.Refused(wanted.Boot)
	}
	return far
}

func (p *process) dropLink(e *end) {
	if e.closed {
		return
	}
	peer := e.far.process
	e.close()
	delete(p.links, peer.Boot)
	p.node.LinkDown(peer.Boot)
	p.after(0, p.dialWanted)
	p.after(p.world.roundTrip(p.broker, peer.broker), func() { p.find(peer) })
}
