package broker

import (
	"cmp"
	"context"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/siftbus/siftbus/bridge/durable"
	"github.com/siftbus/siftbus/bridge/kafka"
	"github.com/siftbus/siftbus/broker/auth"
	"github.com/siftbus/siftbus/broker/config"
	"github.com/siftbus/siftbus/broker/hub"
	"github.com/siftbus/siftbus/broker/relay"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
	"github.com/siftbus/siftbus/routing"
)

// durability is where a broker's durable topics are.
type durability struct {
	store interface {
		hub.Store
		Groups(ctx context.Context, name string, topics []string) ([]*pb.Group, error)
	}
	kafka          *durable.Store // nil if the store is a relay
	embedded       *kafka.Embedded
	kafkaAddresses []string
}

// openStore does not wait for Kafka: live topics work without it.
func (b *Broker) openStore() (err error) {
	settings := b.config.Kafka
	if len(settings.Brokers) == 0 {
		b.store = relay.New(b.ctx, b.nearestKafka, b.connect)
		return nil
	}
	if b.config.Embedded() {
		if b.embedded, err = kafka.StartEmbedded(cmp.Or(b.config.Data, config.DefaultData)); err != nil {
			return err
		}
		settings.Settings = b.embedded.Settings()
		if b.config.AuthenticatesClients() {
			b.log.Warn("the embedded Kafka asks for no token: any user of this host can read and write the durable topics")
		}
	}
	host := durable.Host{Name: b.self.Name, EventDepth: b.config.Limits.EventDepth, Log: b.log, Sample: b.hub.OfferSample}
	if b.kafka, err = durable.Open(settings, host); err != nil {
		return err
	}
	b.store, b.kafkaAddresses = b.kafka, settings.Brokers
	return nil
}

func (b *Broker) nearestKafka() (member routing.Member, found bool) {
	b.hub.Do(func(n *routing.Node) { member, found = n.NearestKafka() })
	return member, found
}

// settleStore ends the streams that are relayed here, and waits for what is still owed to Kafka.
func (b *Broker) settleStore(ctx context.Context) {
	b.clients.endTheRest()
	if b.kafka != nil {
		b.kafka.Settle(ctx)
	}
}

func (b *Broker) closeStore() {
	if b.kafka != nil {
		b.kafka.Close()
	}
	if b.embedded != nil {
		b.embedded.Close()
	}
}

func (s *clientService) ListGroups(ctx context.Context, request *pb.ListGroupsRequest) (*pb.ListGroupsResponse, error) {
	grant := auth.GrantOf(ctx)
	if err := grant.CheckInspect(); err != nil {
		return nil, err
	}
	groups, err := s.groups(ctx, request.Name)
	groups = slices.DeleteFunc(groups, func(group *pb.Group) bool { return !grant.SeesTopic(group.Topic) })
	return &pb.ListGroupsResponse{Groups: groups}, err
}

func (b *Broker) groups(ctx context.Context, name string) ([]*pb.Group, error) {
	topics := b.hub.Durable()
	if len(topics) == 0 {
		return nil, nil
	}
	groups, err := b.store.Groups(ctx, name, topics)
	if err != nil {
		return nil, status.Errorf(codes.Unavailable, "Kafka is unavailable: %v", err)
	}
	return groups, nil
}
