package broker

import (
	"cmp"
	"context"
	"errors"
	"reflect"

	"github.com/prometheus/client_golang/prometheus"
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
		b.store = relay.New(b.ctx, b.nearestKafka, b.links.Connect)
		return nil
	}
	if b.config.Embedded() {
		if b.embedded, err = kafka.StartEmbedded(cmp.Or(b.config.Data, config.DefaultData)); err != nil {
			return err
		}
		settings.Settings = b.embedded.Settings()
	}
	host := durable.Host{Name: b.self.Name, EventDepth: b.config.Limits.EventDepth, Log: b.log, Sample: b.hub.Sample}
	if b.kafka, err = durable.Open(settings, host); err != nil {
		return err
	}
	b.store, b.kafkaAddresses = b.kafka, settings.Brokers
	b.metrics.MustRegister(kafkaCollector{b.kafka})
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

func (b *Broker) checkDurability(next *config.Config) error {
	if !reflect.DeepEqual(b.config.Durability, next.Durability) {
		return errors.New("changing durable, kafka or data needs a restart")
	}
	return nil
}

func (s *clientService) ListGroups(ctx context.Context, request *pb.ListGroupsRequest) (*pb.ListGroupsResponse, error) {
	if err := auth.GrantOf(ctx).CheckInspect(); err != nil {
		return nil, err
	}
	groups, err := s.groups(ctx, request.Name)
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

// kafkaCollector's one label is a durable topic or its dead letters, which only settings can name.
type kafkaCollector struct{ store *durable.Store }

func (kafkaCollector) Describe(chan<- *prometheus.Desc) {}

func (c kafkaCollector) Collect(out chan<- prometheus.Metric) {
	var labels prometheus.Labels
	emit := func(kind prometheus.ValueType) func(name, help string, value float64) {
		return func(name, help string, value float64) {
			out <- prometheus.MustNewConstMetric(prometheus.NewDesc("siftbus_kafka_"+name, help, nil, labels), kind, value)
		}
	}
	counter, gauge := emit(prometheus.CounterValue), emit(prometheus.GaugeValue)
	gauge("up", "Whether Kafka answers.", oneIf(c.store.Reachable()))
	for _, s := range c.store.Stats() {
		labels = prometheus.Labels{"topic": s.Topic}
		counter("stored_events_total", "Events that Kafka has taken.", float64(s.Stored))
		counter("failed_events_total", "Events that Kafka refused, or did not take in time.", float64(s.Failed))
		counter("fetched_records_total", "Records read from Kafka.", float64(s.FetchedRecords))
		counter("fetched_bytes_total", "Bytes in the keys and values of those records.", float64(s.FetchedBytes))
		counter("raw_records_total", "Records read that were not JSON objects, and passed as raw.", float64(s.Raw))
		counter("dead_letters_total", "Events that a group has given up on.", float64(s.DeadLetters))
		gauge("lag_records", "Records that the main reader has yet to read.", float64(s.Lag))
		gauge("subscriptions_behind", "Subscriptions that are behind the main reader.", float64(s.Behind))
		gauge("catch_up_readers", "Readers that serve those.", float64(s.CatchUpReaders))
		gauge("group_members", "Members of groups at this broker.", float64(s.Members))
	}
}
