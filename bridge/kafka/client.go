package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/siftbus/siftbus/internal/wait"
)

const (
	// DeliveryTimeout is about how long Kafka is given for one exchange, with its retries.
	DeliveryTimeout = 10 * time.Second
	// bufferBytes is how much a client holds for Kafka before Produce waits.
	bufferBytes = 32 << 20
	// DefaultPartitions is how many partitions a topic is created with.
	DefaultPartitions = 6

	// metadataAge leaves a group time to share out a new partition within 30 s.
	metadataAge = 10 * time.Second
	longestWait = time.Second
)

// Options returns the options of a client. Those that the caller appends override them.
// With these alone, a produce waits for as long as Kafka is down, and is then stored once and in order.
func (s *Settings) Options() ([]kgo.Opt, error) {
	options := []kgo.Opt{
		kgo.SeedBrokers(s.Brokers...),
		kgo.ClientID("siftbus"),
		kgo.DisableClientMetrics(),
		kgo.DialTimeout(3 * time.Second),
		kgo.RetryBackoffFn(func(tries int) time.Duration { return min(time.Duration(tries)*100*time.Millisecond, longestWait) }),
		kgo.RetryTimeout(DeliveryTimeout),
		kgo.MetadataMaxAge(metadataAge),
		kgo.MetadataMinAge(250 * time.Millisecond),
		// A bare EOF is also what a node that has just restarted gives.
		kgo.AlwaysRetryEOF(),

		kgo.FetchIsolationLevel(kgo.ReadCommitted()),

		kgo.RecordPartitioner(kgo.StickyKeyPartitioner(nil)), // hashes keys as Java's producer does
		kgo.ProducerLinger(0),
		kgo.MaxBufferedBytes(bufferBytes),
		kgo.MaxBufferedRecords(bufferBytes / 256),
		kgo.ProduceRequestTimeout(DeliveryTimeout / 2),
	}
	secure, err := s.TLS.load()
	if err != nil {
		return nil, fmt.Errorf("kafka.tls: %w", err)
	}
	if secure != nil {
		options = append(options, kgo.DialTLSConfig(secure))
	}
	mechanism, err := s.SASL.mechanism()
	if err != nil {
		return nil, fmt.Errorf("kafka.sasl: %w", err)
	}
	if mechanism != nil {
		options = append(options, kgo.SASL(mechanism))
	}
	return options, nil
}

// NewClient returns a client with Options and then extra. It connects when it is first used.
func (s *Settings) NewClient(extra ...kgo.Opt) (*kgo.Client, error) {
	options, err := s.Options()
	if err != nil {
		return nil, err
	}
	return kgo.NewClient(append(options, extra...)...)
}

// EnsureTopic creates a topic unless it exists, and waits until each partition has a leader.
// Replicas of -1 are the cluster's default. A topic that exists needs no right to create topics.
func EnsureTopic(ctx context.Context, c *kgo.Client, topic string, partitions int32, replicas int16) error {
	for created := false; ; {
		led, err := hasLeaders(ctx, c, topic)
		if errors.Is(err, kerr.UnknownTopicOrPartition) && !created {
			_, err = kadm.NewClient(c).CreateTopic(ctx, partitions, replicas, nil, topic)
			if errors.Is(err, kerr.TopicAlreadyExists) {
				err = nil
			}
			created = err == nil
		}
		if led {
			return nil
		}
		if err == nil || kerr.IsRetriable(err) {
			if wait.For(ctx, 20*time.Millisecond) {
				continue
			}
			err = fmt.Errorf("a partition has no leader: %w", ctx.Err())
		}
		return fmt.Errorf("the Kafka topic %s: %w", topic, err)
	}
}

// Describe asks the cluster itself about a topic, since kadm may answer from a cache.
func Describe(ctx context.Context, c *kgo.Client, topic string) (found kmsg.MetadataResponseTopic, err error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &topic}}
	response, err := request.RequestWith(ctx, c)
	if err != nil {
		return found, err
	}
	if len(response.Topics) != 1 {
		return found, kerr.UnknownTopicOrPartition
	}
	return response.Topics[0], kerr.ErrorForCode(response.Topics[0].ErrorCode)
}

func hasLeaders(ctx context.Context, c *kgo.Client, topic string) (bool, error) {
	found, err := Describe(ctx, c, topic)
	leaderless := func(p kmsg.MetadataResponseTopicPartition) bool { return p.Leader < 0 }
	return err == nil && len(found.Partitions) > 0 && !slices.ContainsFunc(found.Partitions, leaderless), err
}
