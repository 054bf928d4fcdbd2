package routing

import (
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter"
)

// planner asks the strategies for this broker's claim, and deals their cells to the members.
type planner struct {
	rules  []plannedRule
	names  []string // of the members that cells are dealt to
	scheme uint64   // the same on all brokers that deal alike; 0 if there are no cells

	claim        *Claim
	held         []*heldRegion
	claimWaiters []func()
	adverts      []*advert

	reviewed        time.Time
	membersChanged  bool
	claimStale      bool
	assignmentStale bool
}

type plannedRule struct {
	Rule
	strategy Strategy
	owners   []int // by slot, as places in names
}

// SetPolicy changes the strategies. The policy must have passed its Check.
func (n *Node) SetPolicy(policy Policy) {
	n.config.Policy, n.rules = policy, nil
	for _, rule := range slices.Concat(policy, Uniform(Advertisement)) {
		n.rules = append(n.rules, plannedRule{Rule: rule, strategy: strategies[rule.Strategy](rule)})
		if rule.Topics == event.AllTopics {
			break
		}
	}
	n.dealCells()
	n.replan()
}

// review runs on the clock, so that many brokers joining at once cause one new deal.
func (n *Node) review() {
	if n.membersChanged {
		n.dealCells()
	}
	if n.now.Sub(n.reviewed) >= time.Second {
		n.reviewed, n.claimStale, n.assignmentStale = n.now, true, true
		n.expireAdverts()
	}
	n.checkClaimed()
}

func (n *Node) dealCells() {
	n.names, n.scheme = nil, 0
	for _, m := range n.sorted {
		if m == n.self || m.peer != nil {
			n.names = append(n.names, m.Name)
		}
	}
	n.names = slices.Compact(n.names)

	hash, dealt := xxh3.New(), false
	for i := range n.rules {
		rule := &n.rules[i]
		_, _ = hash.WriteString(rule.Topics + "\n")
		if cells := rule.strategy.Cells(); cells != nil {
			rule.owners, dealt = cells.deal(rule.Topics, n.names), true
			_, _ = hash.WriteString(cells.key() + "\n")
		}
	}
	if dealt {
		for _, name := range n.names {
			_, _ = hash.WriteString(name + "\n")
		}
		n.scheme = hash.Sum64()
	}
	n.membersChanged, n.claimStale, n.assignmentStale = false, true, true
}

func (n *Node) replan() {
	if n.claimStale {
		n.claimStale = false
		n.setClaim(n.wantedRegions())
	}
	if n.assignmentStale {
		n.assignmentStale = false
		n.reassign()
	}
}

func (n *Node) wantedRegions() (regions []Region) {
	for i, rule := range n.rules {
		scope := Scope{Topics: rule.Topics, Now: n.now}
		for _, a := range n.adverts {
			if f := within(a.filter, rule.Topics); f != nil {
				scope.Advertised, scope.Traffic = append(scope.Advertised, f), append(scope.Traffic, a.meter.read())
			}
		}
		for slot, owner := range rule.owners {
			if n.names[owner] == n.self.Name {
				scope.Owned = scope.Owned.With(slot)
			}
		}
		for _, region := range rule.strategy.Claim(scope) {
			for _, earlier := range n.rules[:i] {
				if event.PatternsOverlap(earlier.Topics, region.Filter.Topic()) {
					region.Except = append(region.Except, earlier.Topics)
				}
			}
			if !region.excepts(region.Filter.Topic()) {
				regions = append(regions, region)
			}
		}
	}
	return regions
}

// within limits a filter to a pattern, or returns nil if it has no topic there.
func within(f *filter.Filter, pattern string) *filter.Filter {
	switch {
	case event.PatternCovers(pattern, f.Topic()):
		return f
	case event.PatternsOverlap(pattern, f.Topic()):
		f, _ = f.On(pattern)
		return f
	}
	return nil
}
