package routing

import (
	"slices"

	"github.com/siftbus/siftbus/event"
)

// receiveStates takes the states that a neighbor has passed on.
func (n *Node) receiveStates(link Boot, states []*State) {
	for _, state := range states {
		m := n.members[state.Boot]
		if m == n.self || m == nil && state.Left || m != nil && m.state != nil && m.state.Version >= state.Version {
			continue
		}
		m = n.member(state.Member)
		old := m.state
		if old == nil {
			old = &State{}
		}
		m.state, m.toFlood, m.heardFrom = state, true, link
		n.pathsStale = true
		n.linkLost = n.linkLost || state.Left || slices.ContainsFunc(old.Links, func(l Link) bool {
			return !slices.Contains(state.Links, l)
		})
		for _, boot := range state.Crashed {
			if crashed := n.members[boot]; crashed != nil && !slices.Contains(old.Crashed, boot) {
				// After a pause of ours, the crash may be old, and have followed events that skipped us.
				if crashed.refused = true; n.now.Sub(n.stalled) > Patience {
					crashed.crashedAt = n.now
				}
			}
		}
		if m.peer != nil {
			n.heedOwes(m.peer, old)
		}
		n.learnDurable(state.Durable)
	}
}

// maxDurable is ten times what one broker may list, and keeps a state well within a message.
const maxDurable = 100_000

// learnDurable adds to the durable topics. Every broker repeats them all, so that a topic stays
// durable when the broker that listed it is gone.
func (n *Node) learnDurable(topics []string) {
	var added []string
	for _, topic := range topics {
		if _, found := slices.BinarySearch(n.durable, topic); !found && event.CheckTopic(topic) == nil {
			added = append(added, topic)
		}
	}
	if added = added[:min(len(added), maxDurable-len(n.durable))]; len(added) > 0 {
		n.durable = slices.Compact(slices.Sorted(slices.Values(slices.Concat(n.durable, added))))
		n.stateStale = true
	}
}

// settleOverlay brings the paths and the peers up to date, and floods the states that are new.
func (n *Node) settleOverlay() {
	for n.stateStale || n.pathsStale {
		if n.stateStale {
			n.self.state, n.self.toFlood = n.ownState(), true
		}
		n.stateStale, n.pathsStale = false, false
		n.findPaths()
		n.floodStates()
		n.updatePeers()
	}
}

func (n *Node) ownState() *State {
	state := &State{
		Member: n.config.Member, Version: n.self.state.Version + 1,
		Left: n.left, Kafka: n.config.Kafka, Durable: n.durable,
	}
	for _, m := range n.links {
		state.Links = append(state.Links, Link{Peer: m.Boot, Cost: n.config.Costs[m.Name]})
	}
	for _, m := range n.sorted {
		if m.sawCrash {
			state.Crashed = append(state.Crashed, m.Boot)
		}
		if m.peer != nil && m.peer.owed > 0 {
			state.Owes = append(state.Owes, m.Boot)
		}
	}
	return state
}

// floodStates passes on only the states of reachable members and of peers, so that those of the
// long dead do not circle for ever. The others wait until their member is reachable.
func (n *Node) floodStates() {
	var news []*member
	for _, m := range n.sorted {
		if m.toFlood && (m.reachable || m.peer != nil) {
			m.toFlood = false
			news = append(news, m)
		}
	}
	for _, link := range n.links {
		var states []*State
		if link.newLink {
			link.newLink = false
			for _, m := range n.sorted {
				if m.reachable || m.hasLeft() || m.peer != nil { // a dead peer's last state may say what it owed
					states = append(states, m.state)
				}
			}
		} else {
			for _, m := range news {
				if m.heardFrom != link.Boot && m != link {
					states = append(states, m.state)
				}
			}
		}
		for chunk := range slices.Chunk(states, maxStatesPerPacket) {
			n.host.Transmit(link.Boot, &Packet{States: chunk})
		}
	}
}

const maxStatesPerPacket = 256
