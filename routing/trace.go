package routing

import (
	"slices"

	"github.com/siftbus/siftbus/event"
)

// Stop is a broker that an event would be sent to.
type Stop struct {
	Member
	Path    []string // from this broker; nil while there is none
	Matched bool     // one of its filters matches, so the event is not sent only in doubt
}

// TraceMatcher tells which broker would match an event that entered here.
func (n *Node) TraceMatcher(r *event.Reader) Stop {
	a, m := n.table.assignment, n.self
	if p := a.matchers[a.ruleFor(r.Event().Topic).matcherOf(r)].peer; p != nil {
		m = p.member
	}
	return Stop{Member: m.Member, Path: n.pathTo(m)}
}

// TraceHomes tells which other brokers this one, as its matcher, would send an event to.
func (n *Node) TraceHomes(r *event.Reader) (stops []Stop) {
	s := Sorter{table: &n.table, assignment: entryOnly}
	s.lookUpRegions(r)
	claimed, matched := s.claimedSince(r), n.table.filters.AppendMatches(nil, r)
	for _, m := range n.sorted {
		if m.peer == nil {
			continue
		}
		if h := m.peer.home; slices.Contains(matched, h) || h.inDoubt(claimed) {
			stops = append(stops, Stop{Member: m.Member, Path: n.pathTo(m), Matched: slices.Contains(matched, h)})
		}
	}
	return stops
}
