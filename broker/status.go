package broker

import (
	"context"
	"slices"

	"github.com/siftbus/siftbus/broker/auth"
	"github.com/siftbus/siftbus/event"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
	"github.com/siftbus/siftbus/routing"
)

func (s *clientService) Status(ctx context.Context, _ *pb.StatusRequest) (*pb.StatusResponse, error) {
	grant := auth.GrantOf(ctx)
	if err := grant.CheckInspect(); err != nil {
		return nil, err
	}
	response := s.Broker.Status()
	if !grant.SeesEverything() {
		response.Claims = nil // they tell what others publish
	}
	response.Durable = slices.DeleteFunc(slices.Clone(response.Durable), func(topic string) bool { return !grant.SeesTopic(topic) })
	return response, nil
}

// Status describes the broker, and the overlay as it sees it.
func (b *Broker) Status() *pb.StatusResponse {
	stats := b.hub.Stats()
	response := &pb.StatusResponse{
		Name: b.self.Name, Zone: b.self.Zone, Strategy: b.strategyFor(event.AllTopics),
		Links: b.links.Links(), Claims: stats.Claims, Kafka: b.kafkaAddresses, Durable: b.hub.Durable(),
		Subscriptions: uint64(stats.Subscriptions), RemoteFilters: uint64(stats.RemoteFilters),
		EventsPublished: stats.Published, EventsDelivered: stats.Delivered,
		CopiesSent: stats.CopiesSent, CopiesSpared: stats.CopiesSpared,
		QueuedBytes: uint64(stats.QueuedBytes + stats.Report.QueuedBytes),
	}
	for _, m := range stats.Members {
		response.Members = append(response.Members, &pb.Member{
			Name: m.Name, Zone: m.Zone, Address: m.Address, Reachable: m.Reachable, Via: m.Via, Links: m.Links,
			FiltersHeld: uint64(m.FiltersHeld), FiltersSent: uint64(m.FiltersSent),
		})
	}
	return response
}

func (b *Broker) strategyFor(topic string) (strategy string) {
	b.hub.Do(func(n *routing.Node) { strategy = n.Policy().StrategyFor(topic) })
	return strategy
}
