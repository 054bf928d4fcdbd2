package routing

import "slices"

// A member is stranded if gossip holds it to be alive and there has been no path to it, as when
// its neighbors are down or misnamed. Nothing is kept for it, but subscribers and publishers are
// told, and if the two brokers meet, their greeting gives the gaps that are due.

// isCandidate reports whether m is not a peer, and should become one.
func (n *Node) isCandidate(m *member) bool {
	return m.peer == nil && m != n.self && m.gossiped && !m.refused && !m.hasLeft() && n.namesake(m) == nil
}

func (n *Node) reviewStranded() {
	if len(n.sorted) == len(n.peers)+1 && n.table.stranded == nil {
		return
	}
	var names []string
	for _, m := range n.sorted {
		switch candidate := n.isCandidate(m); {
		case m.stranded && !candidate:
			m.stranded = false
			n.host.Notify(m.notice(Gap, "broker %s is gone, and there was no path for what it may have published"))
		case !m.stranded && candidate && n.now.Sub(m.since) >= Patience && n.now.Sub(n.stalled) >= Patience:
			m.stranded = true
			n.host.Notify(m.notice(Unreachable, "broker %s is a member, but there is no path to it; its events are missing"))
		}
		if m.stranded {
			names = append(names, m.Name)
		}
	}
	if !slices.Equal(names, n.table.stranded) {
		n.table.mu.Lock()
		defer n.table.mu.Unlock()
		n.table.stranded = names
	}
}
