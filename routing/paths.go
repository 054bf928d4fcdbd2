package routing

import (
	"cmp"
	"container/heap"
	"math"
)

// The costs of links that have none configured.
const (
	costWithinZone   = 1
	costBetweenZones = 10
)

const noRoute = math.MaxInt

type route struct {
	distance int
	firstHop *member
}

// findPaths finds which members are reachable, and through which neighbor.
func (n *Node) findPaths() {
	n.shortestPaths(n.self)
	for _, m := range n.sorted {
		n.setVia(m, m.firstHop)
		if reachable := m.distance != noRoute; reachable != m.reachable {
			m.reachable, m.since, n.wanted = reachable, n.now, nil
			// Neighbors that came while it was out of reach have not heard of it.
			m.toFlood = m.toFlood || reachable
		}
	}
}

func (n *Node) setVia(m, via *member) {
	if m.via == via {
		return
	}
	if m.via = via; via == nil {
		delete(n.vias, m.Boot)
	} else {
		n.vias[m.Boot] = via.Boot
	}
}

// shortestPaths is Dijkstra's algorithm. Among equal paths it takes the first hop with the lowest
// name. As every broker does so, the paths from one sender never part and meet again, and a link
// carries an event once.
func (n *Node) shortestPaths(from *member) {
	for _, m := range n.sorted {
		m.route = route{distance: noRoute}
	}
	from.distance = 0
	queue := &nearestFirst{{from, 0}}
	for queue.Len() > 0 {
		near := heap.Pop(queue).(reached)
		if near.at > near.distance {
			continue
		}
		for _, link := range near.state.Links {
			far := n.members[link.Peer]
			if far == nil || far.distance <= near.distance {
				continue
			}
			cost, usable := linkCost(near.member, far, link)
			if !usable {
				continue
			}
			next := route{distance: near.distance + cost, firstHop: cmp.Or(near.firstHop, far)}
			if next.distance < far.distance {
				far.route = next
				heap.Push(queue, reached{far, next.distance})
			} else if next.distance == far.distance && byName(next.firstHop, far.firstHop) < 0 {
				far.route = next
			}
		}
	}
}

// linkCost prices a link of near's. It is usable only if both ends report it.
func linkCost(near, far *member, link Link) (cost int, usable bool) {
	if far.state == nil || far.state.Left {
		return 0, false
	}
	for _, back := range far.state.Links {
		if back.Peer != near.Boot {
			continue
		}
		cost = costWithinZone
		if near.Zone != far.Zone {
			cost = costBetweenZones
		}
		return cmp.Or(int(max(link.Cost, back.Cost)), cost), true
	}
	return 0, false
}

// pathTo names the brokers that a packet passes, from this one to m. It is nil if there is no path.
func (n *Node) pathTo(m *member) []string {
	if !m.reachable {
		return nil
	}
	path := []string{n.self.Name}
	for at := n.self; at != m; {
		n.shortestPaths(at)
		if at = m.firstHop; at == nil {
			return nil
		}
		path = append(path, at.Name)
	}
	return path
}

type reached struct {
	*member
	at int
}

type nearestFirst []reached

func (q nearestFirst) Len() int           { return len(q) }
func (q nearestFirst) Less(i, j int) bool { return q[i].at < q[j].at }
func (q nearestFirst) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *nearestFirst) Push(x any)        { *q = append(*q, x.(reached)) }
func (q *nearestFirst) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}

// NearestKafka returns the closest other broker that can reach Kafka.
func (n *Node) NearestKafka() (Member, bool) {
	n.shortestPaths(n.self)
	var nearest *member
	for _, p := range n.peers {
		if p.reachable && !p.absent && p.state.Kafka && (nearest == nil || p.distance < nearest.distance) {
			nearest = p.member
		}
	}
	if nearest == nil {
		return Member{}, false
	}
	return nearest.Member, true
}
