package routing

import (
	"slices"

	"github.com/siftbus/siftbus/event"
)

// assignment says which broker matches each event that enters here. It is never changed, only
// replaced.
type assignment struct {
	number   uint64
	scheme   uint64
	rules    []dealtRule
	matchers []matcher // the first is for events that their entry matches
}

type dealtRule struct {
	topics string
	cells  *Cells
	owners []int // by slot, as places among the owners in matchers
}

type matcher struct {
	name  string
	peer  *peer  // nil if this broker is the owner, or matches in place of one out of reach
	order uint64 // added to Origin.Order
}

var entryOnly = &assignment{matchers: []matcher{{}}}

func (a *assignment) ruleFor(topic string) *dealtRule {
	for i := range a.rules {
		if event.PatternCovers(a.rules[i].topics, topic) {
			return &a.rules[i]
		}
	}
	return nil
}

func (d *dealtRule) matcherOf(r *event.Reader) int {
	if d == nil || d.cells == nil {
		return 0
	}
	return 1 + d.owners[d.cells.slotOf(r)]
}

// Assignment is the number that Sorter.Begin would return now.
func (n *Node) Assignment() uint64 { return n.table.assignment.number }

// reassign stops using a matcher as soon as it is out of reach. Any other change waits while some
// broker has a backlog, since newer events would overtake it through their new matcher.
func (n *Node) reassign() {
	old := n.table.assignment
	if old.scheme == 0 && n.scheme == 0 {
		return
	}
	next := &assignment{number: old.number + 1, scheme: old.scheme, rules: old.rules, matchers: slices.Clone(old.matchers)}
	if n.noBacklogs() {
		next.scheme, next.rules, next.matchers = n.scheme, nil, []matcher{{}}
		if n.scheme != 0 {
			n.assignOwners(next)
		}
	}
	for i, m := range next.matchers {
		if m.peer != nil && (m.peer.dropped || m.peer.absent || !m.peer.reachable) {
			next.matchers[i].peer = nil
		}
	}
	if next.scheme == old.scheme && slices.Equal(next.matchers, old.matchers) {
		return
	}
	n.table.mu.Lock()
	n.table.assignment = next
	n.table.mu.Unlock()
	n.host.Reassigned()
}

func (n *Node) assignOwners(a *assignment) {
	for _, rule := range n.rules {
		a.rules = append(a.rules, dealtRule{topics: rule.Topics, cells: rule.strategy.Cells(), owners: rule.owners})
	}
	for i, name := range n.names {
		a.matchers = append(a.matchers, matcher{name: name, order: uint64(i + 1)})
	}
	for _, p := range n.peers {
		if i, found := slices.BinarySearch(n.names, p.Name); found && p.Name != n.self.Name && p.reachable {
			a.matchers[i+1].peer = p
		}
	}
}

func (n *Node) noBacklogs() bool {
	return !slices.ContainsFunc(n.peers, func(p *peer) bool {
		return p.owed > 0 || p.reachable && len(p.state.Owes) > 0
	})
}
