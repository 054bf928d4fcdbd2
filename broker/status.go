package broker

import (
	"context"

	"github.com/siftbus/siftbus/broker/auth"
	"github.com/siftbus/siftbus/event"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
	"github.com/siftbus/siftbus/routing"
)

func (s *clientService) Status(ctx context.Context, _ *pb.StatusRequest) (*pb.StatusResponse, error) {
	if err := auth.GrantOf(ctx).CheckInspect(); err != nil {
		return nil, err
	}
	return s.Broker.Status(), nil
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
