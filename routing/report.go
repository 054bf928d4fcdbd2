package routing

import (
	"slices"
)

// Report describes a node.
type Report struct {
	Members       []MemberReport // by name, this broker included
	Claims        []string
	RemoteFilters int
	QueuedBytes   int
	// How often an event was sent to a home, and how often a home was left out.
	CopiesSent, CopiesSpared uint64
	Shed                     uint64 // events dropped from backlogs
}

// MemberReport describes a member as this broker sees it.
type MemberReport struct {
	Member
	Reachable                bool
	Via                      string
	Links                    []string
	FiltersHeld, FiltersSent int
}

// Report describes the node.
func (n *Node) Report() Report {
	report := Report{
		Shed:         n.eventsShed,
		CopiesSent:   n.table.copiesSent.Load(),
		CopiesSpared: n.table.copiesSpared.Load(),
	}
	for _, h := range n.held {
		report.Claims = append(report.Claims, h.String())
	}
	for _, m := range n.sorted {
		if m != n.self && m.peer == nil && !n.isCandidate(m) {
			continue
		}
		member := MemberReport{Member: m.Member, Reachable: m.reachable}
		if m.reachable {
			for _, link := range m.state.Links {
				if other := n.members[link.Peer]; other != nil && other.reachable {
					member.Links = append(member.Links, other.Name)
				}
			}
			slices.Sort(member.Links)
		}
		if m.via != nil {
			member.Via = m.via.Name
		}
		if p := m.peer; p != nil {
			member.Reachable = m.reachable && !p.absent
			member.FiltersHeld, member.FiltersSent = len(p.home.handles), p.export.size()
			report.RemoteFilters += member.FiltersHeld
			report.QueuedBytes += p.out[ForwardLane].bytes + p.out[DeliverLane].bytes
		}
		report.Members = append(report.Members, member)
	}
	return report
}

// Knows reports whether events are sent to a run of a broker, or kept for it. Nothing can be said
// to subscribers about one that has not been met, or has been forgotten.
func (n *Node) Knows(boot Boot) bool {
	m := n.members[boot]
	return m == n.self || m != nil && m.peer != nil
}

// Policy returns the strategies in force.
func (n *Node) Policy() Policy { return n.config.Policy }

// Durable lists, sorted, the topics that any member lists or has listed as durable.
// The caller must not change the list.
func (n *Node) Durable() []string { return n.durable }
