package routing

import (
	"cmp"
	"slices"
	"time"
)

// overlay is the members and the links between them. Each broker floods its State, and computes
// its own paths from those of all.
type overlay struct {
	self    *member
	members map[Boot]*member
	sorted  []*member     // by name
	links   []*member     // the neighbors whose link is up
	vias    map[Boot]Boot // each member's via, packed small because every packet looks it up
	durable []string
	left    bool

	nextExpiry time.Time // no member is forgotten before this

	stateStale bool // this broker's own State needs a new version
	pathsStale bool
	linkLost   bool     // packets may have been lost with a link
	wanted     []Member // nil when stale
}

type member struct {
	Member
	state    *State // nil while it is known only from gossip
	peer     *peer  // nil until it has been reachable
	gossiped bool   // gossip holds it to be alive
	stranded bool   // subscribers were told that there is no path to it

	reachable bool
	since     time.Time // when reachable last changed
	via       *member   // the first hop toward it
	route               // scratch for shortestPaths

	toFlood   bool
	heardFrom Boot // the link on which its state came
	newLink   bool // it has not yet been sent the states that we hold

	linkLostAt time.Time
	crashedAt  time.Time // when its process was reported to have ended
	sawCrash   bool      // by this broker
	refused    bool      // nothing answers at its address
}

func byName(a, b *member) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Boot, b.Boot))
}

func (m *member) hasLeft() bool { return m.state != nil && m.state.Left }

func (n *Node) initOverlay() {
	n.members, n.vias = map[Boot]*member{}, map[Boot]Boot{}
	n.self = n.member(n.config.Member)
	n.self.reachable, n.self.state = true, &State{}
	n.stateStale = true
	n.learnDurable(n.config.Durable)
	n.settleOverlay()
}

func (n *Node) member(info Member) *member {
	m := n.members[info.Boot]
	if m == nil {
		m = &member{Member: info, since: n.now}
		n.members[info.Boot] = m
		i, _ := slices.BinarySearchFunc(n.sorted, m, byName)
		n.sorted = slices.Insert(n.sorted, i, m)
		n.wanted = nil
	}
	return m
}

// Gossip says that gossip holds a broker to be alive, or no longer does.
// That only guides which links are wanted; events follow the links themselves.
func (n *Node) Gossip(info Member, alive bool) {
	if alive || n.members[info.Boot] != nil {
		n.member(info).gossiped = alive
		n.wanted = nil
	}
}

// LinkUp says that there is now a link to a broker.
func (n *Node) LinkUp(info Member) {
	n.LinkDown(info.Boot)
	m := n.member(info)
	m.newLink, m.sawCrash, m.refused = true, false, false
	n.links = append(n.links, m)
	n.stateStale = true
}

// LinkDown says that the link to a broker has ended, with whatever was queued on it.
func (n *Node) LinkDown(boot Boot) {
	if i := slices.Index(n.links, n.members[boot]); i >= 0 {
		n.links[i].linkLostAt = n.now
		n.links = slices.Delete(n.links, i, i+1)
		n.stateStale, n.linkLost = true, true
	}
}

// Refused says that a broker's address was reached, and the broker is no longer there.
// Right after its link has ended, that shows that it crashed and had no time to skip anyone.
func (n *Node) Refused(boot Boot) {
	m := n.members[boot]
	if m == nil {
		return
	}
	m.refused = true
	if !m.sawCrash && n.now.Sub(m.linkLostAt) < grace && n.now.Sub(n.stalled) > Patience {
		m.sawCrash, m.crashedAt, n.stateStale = true, n.now, true
	}
}

// Leave says goodbye to the overlay. The host should wait until the node is Idle before, and
// let its links empty afterwards.
func (n *Node) Leave() { n.left, n.stateStale = true, true }

// Greeted reports whether every member that can be reached knows of this broker.
// The host should take no clients until it first has.
func (n *Node) Greeted() bool {
	return !slices.ContainsFunc(n.sorted, func(m *member) bool {
		if m.peer != nil {
			return !m.peer.greeted && !m.peer.absent
		}
		return n.isCandidate(m) && !m.stranded
	})
}

// namesake returns another run of the same broker that is reachable.
func (n *Node) namesake(m *member) *member {
	i, _ := slices.BinarySearchFunc(n.sorted, m.Name, func(m *member, name string) int {
		return cmp.Compare(m.Name, name)
	})
	for ; i < len(n.sorted) && n.sorted[i].Name == m.Name; i++ {
		if other := n.sorted[i]; other != m && other.reachable {
			return other
		}
	}
	return nil
}

// expireMembers forgets the members that have been out of reach for too long.
func (n *Node) expireMembers() {
	if n.now.Before(n.nextExpiry) {
		return
	}
	n.nextExpiry = n.now.Add(n.config.ForgetAfter)
	n.sorted = slices.DeleteFunc(n.sorted, func(m *member) bool {
		if m.reachable {
			return false
		}
		expiry := m.since.Add(n.config.ForgetAfter)
		if expiry.Before(n.nextExpiry) {
			n.nextExpiry = expiry
		}
		if n.now.Before(expiry) {
			return false
		}
		if m.peer != nil {
			n.dropPeer(m.peer)
		}
		if m.gossiped || m.stranded || slices.Contains(n.links, m) {
			return false
		}
		delete(n.members, m.Boot)
		n.wanted, n.stateStale = nil, n.stateStale || m.sawCrash
		return true
	})
}
