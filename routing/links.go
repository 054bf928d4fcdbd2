package routing

import (
	"cmp"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"
)

// MeshLimit is the largest zone in which every broker links to every other.
const MeshLimit = 16

// Wanted lists the brokers that the host should keep a link to. It should also accept links from
// any other. The caller must not change the list.
func (n *Node) Wanted() []Member {
	if n.wanted != nil {
		return n.wanted
	}
	// Links among all members find the lost ones again; links among the living route around them.
	var all, alive []Member
	for _, m := range n.sorted {
		if m.hasLeft() || !m.reachable && (n.namesake(m) != nil || m.peer == nil && !m.gossiped) {
			continue
		}
		all = append(all, m.Member)
		if m.reachable || m.gossiped && m.peer == nil || m.gossiped && !m.refused {
			alive = append(alive, m.Member)
		}
	}
	names := n.config.Neighbors
	if !n.config.Explicit {
		names = append(AutomaticLinks(n.config.Member, all), AutomaticLinks(n.config.Member, alive)...)
	}
	n.wanted = slices.DeleteFunc(append([]Member{}, all...), func(m Member) bool {
		return m.Boot == n.self.Boot || !slices.Contains(names, m.Name)
	})
	return n.wanted
}

// AutomaticLinks names the members to which self opens a link: all of a small zone, a few of a
// large one, and its part of the two links between each pair of zones.
func AutomaticLinks(self Member, members []Member) []string {
	zones := map[string][]string{self.Zone: {self.Name}}
	for _, m := range members {
		if !m.Explicit && m.Name != self.Name {
			zones[m.Zone] = append(zones[m.Zone], m.Name)
		}
	}
	own := zones[self.Zone]
	names := slices.Clone(own[1:])
	if len(own) > MeshLimit {
		names = fingers(self.Name, own[1:])
	}
	for _, zone := range slices.Sorted(maps.Keys(zones)) {
		if zone == self.Zone {
			continue
		}
		here, there := gateways(own, zone), gateways(zones[zone], self.Zone)
		for i := range here {
			if here[i] == self.Name {
				names = append(names, there[i])
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// fingers places the names on a ring by their hash, and picks the next two after self and the
// first at 1/2, 1/8, 1/32... of the way round. With the links that others open to it, a broker
// has about log N, and one that joins changes few of them.
func fingers(self string, others []string) []string {
	start := xxh3.HashString(self)
	ahead := func(name string) uint64 { return xxh3.HashString(name) - start }
	ring := slices.SortedFunc(slices.Values(others), func(a, b string) int { return cmp.Compare(ahead(a), ahead(b)) })
	names := []string{ring[0], ring[1]}
	for reach, left := uint64(1)<<63, len(ring); left > 4; reach, left = reach/4, left/4 {
		i, _ := slices.BinarySearchFunc(ring, reach, func(name string, reach uint64) int { return cmp.Compare(ahead(name), reach) })
		names = append(names, ring[i%len(ring)])
	}
	return names
}

// gateways picks the two members of a zone that link it to another zone.
func gateways(names []string, toward string) [2]string {
	salt := xxh3.HashString(toward)
	ranked := slices.SortedFunc(slices.Values(names), func(a, b string) int {
		return cmp.Compare(xxh3.HashStringSeed(a, salt), xxh3.HashStringSeed(b, salt))
	})
	ranked = slices.Compact(ranked)
	return [2]string{ranked[0], ranked[1%len(ranked)]}
}
