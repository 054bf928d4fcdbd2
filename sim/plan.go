package sim

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/siftbus/siftbus/internal/yamlfile"
	"github.com/siftbus/siftbus/routing"
	"github.com/siftbus/siftbus/sim/network"
	"github.com/siftbus/siftbus/sim/oracle"
	"github.com/siftbus/siftbus/sim/topology"
)

// maxDeliveries bounds what one run must remember.
const maxDeliveries = 30_000_000

// trial is a scenario without its sweep, ready to run under each strategy.
type trial struct {
	graph *topology.Graph
	plan  network.Plan
}

func (s Scenario) trial() (*trial, error) {
	g, err := s.Network.graph()
	if err != nil {
		return nil, err
	}
	plan := network.Plan{Seed: s.Seed, Brokers: brokersOf(g, s.Network), Wire: s.Network.wires(g)}
	crossing, narrowest := span(g, plan.Wire)
	// Advertisements settle before the subscriptions come, and those before the events.
	subscribe, begin := 200*time.Millisecond+2*crossing, time.Duration(0)
	err = s.Workload.Fill(&plan, g.Neighbors(), func(subscriptions int) (time.Duration, time.Duration) {
		// At worst, every filter passes through the narrowest link to half of the brokers.
		const filterBytes = 60
		sending := float64(subscriptions) * filterBytes * float64(len(g.Nodes)) / 2 / narrowest
		begin = subscribe + time.Second + 4*crossing + time.Duration(min(sending, 600)*float64(time.Second))
		return subscribe, begin
	})
	if err != nil {
		return nil, err
	}
	if plan.Changes, err = s.changes(g, begin); err != nil {
		return nil, err
	}
	plan.Settle = 2*time.Second + 4*crossing
	if len(plan.Changes) > 0 {
		plan.Settle += 10 * time.Second
	}
	if err := plan.Check(); err != nil {
		return nil, err
	}
	if about := estimateDeliveries(plan); about > maxDeliveries {
		return nil, yamlfile.Wrong("workload", fmt.Errorf("it makes about %.0f million deliveries, over the limit of %d million: use fewer events or narrower filters",
			about/1e6, maxDeliveries/1_000_000))
	}
	return &trial{g, plan}, nil
}

// brokersOf gives the links of a map costs by their delays, so that events take the quickest path.
func brokersOf(g *topology.Graph, n Network) []network.Broker {
	const costUnit = 100 * time.Microsecond
	measured := slices.ContainsFunc(g.Links, func(l topology.Link) bool { return l.Delay > 0 })
	brokers := make([]network.Broker, len(g.Nodes))
	for i, neighbors := range g.Neighbors() {
		b := &brokers[i]
		b.Name, b.Zone, b.Policy = g.Nodes[i].Name, g.Nodes[i].Zone, routing.Uniform(routing.Advertisement)
		if g.Automatic {
			continue
		}
		b.Costs = map[string]uint32{}
		for _, other := range neighbors {
			name := g.Nodes[other].Name
			if b.Neighbors = append(b.Neighbors, name); measured {
				b.Costs[name] = uint32(max(n.wires(g)(i, other).Delay/costUnit, 1))
			}
		}
	}
	return brokers
}

func (n Network) wires(g *topology.Graph) func(from, to int) network.Wire {
	return func(from, to int) network.Wire {
		link, _ := g.Link(from, to)
		delay := n.Delay
		if g.Nodes[from].Zone != g.Nodes[to].Zone {
			delay = n.ZoneDelay
		}
		return network.Wire{Delay: cmp.Or(link.Delay, time.Duration(delay)), Bandwidth: cmp.Or(link.Bandwidth, float64(n.Bandwidth))}
	}
}

// span returns a time in which a packet can cross the network, and its lowest bandwidth.
func span(g *topology.Graph, wire func(from, to int) network.Wire) (crossing time.Duration, narrowest float64) {
	order, parents := g.Walk()
	away := make([]time.Duration, len(order))
	for _, i := range order[1:] {
		away[i] = away[parents[i]] + wire(parents[i], i).Delay
	}
	narrowest = 1 << 50
	for _, l := range g.Links {
		narrowest = min(narrowest, wire(l.A, l.B).Bandwidth)
	}
	return 2 * slices.Max(away), narrowest
}

// estimateDeliveries scans a sample of the plan.
func estimateDeliveries(plan network.Plan) float64 {
	sampled := network.Plan{Subscriptions: sample(plan.Subscriptions), Events: sample(plan.Events)}
	matches := 0
	for _, events := range oracle.Scan(sampled) {
		matches += len(events)
	}
	pairs := func(p network.Plan) float64 {
		return float64(max(len(p.Subscriptions), 1)) * float64(max(len(p.Events), 1))
	}
	return float64(matches) * pairs(plan) / pairs(sampled)
}

func sample[T any](all []T) []T {
	some := make([]T, min(len(all), 499))
	for i := range some {
		some[i] = all[i*len(all)/len(some)]
	}
	return some
}
