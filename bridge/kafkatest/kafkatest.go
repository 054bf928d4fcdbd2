// Package kafkatest gives a test a Kafka cluster: kfake in the test's process, or the real one
// whose addresses are in SIFTBUS_TEST_KAFKA. To be stopped and started, a real one must come from
// scripts/kafka.sh, with the same SIFTBUS_KAFKA_DIR.
package kafkatest

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/siftbus/siftbus/bridge/kafka"
)

// patience is how long a request may take before it has plainly hung.
const patience = time.Minute

// Cluster is the Kafka of one test.
type Cluster struct {
	Settings kafka.Settings

	t       testing.TB
	alone   bool
	down    map[int]bool
	fake    *kfake.Cluster // nil if the cluster is real
	options []kfake.Opt    // those that start the fake again as it was
	env     []string       // what tells scripts/kafka.sh which cluster is meant
}

// Real reports whether tests run on a real cluster.
func Real() bool { return realAddresses() != "" }

func realAddresses() string { return os.Getenv("SIFTBUS_TEST_KAFKA") }

// New returns a cluster that other tests may be using too.
func New(t testing.TB) *Cluster { return open(t, false) }

// Alone returns a cluster that the test may stop and start. On a real one it waits until the tests
// of all packages have let go of it, so a test must not call both this and New.
func Alone(t testing.TB) *Cluster { return open(t, true) }

func open(t testing.TB, alone bool) *Cluster {
	t.Helper()
	c := &Cluster{t: t, alone: alone, down: map[int]bool{}}
	if !Real() {
		if alone {
			c.options = append(c.options, kfake.DataDir(t.TempDir()))
		}
		c.startFake()
		return c
	}
	c.Settings.Brokers = strings.Split(realAddresses(), ",")
	lock(t, c.Settings.Brokers[0], alone)
	t.Cleanup(c.Start)
	return c
}

// lock holds a name until the test ends, against the tests of every process.
func lock(t testing.TB, name string, alone bool) {
	t.Helper()
	file := flock.New(filepath.Join(os.TempDir(), "siftbus-kafka-"+strings.ReplaceAll(name, ":", "-")+".lock"))
	take := file.RLock
	if alone {
		take = file.Lock
	}
	if err := take(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
}

// Addresses is the bootstrap addresses, joined by commas.
func (c *Cluster) Addresses() string { return strings.Join(c.Settings.Brokers, ",") }

// Name returns a name for a topic or a group that no other test has. It is one word.
func Name(prefix string) string { return prefix + "-" + strings.ToLower(rand.Text()[:10]) }

// Topic creates a topic with a new name.
func (c *Cluster) Topic(partitions int32) string {
	c.t.Helper()
	topic := Name("topic")
	c.use(func(ctx context.Context, client *kgo.Client) error {
		return kafka.EnsureTopic(ctx, client, topic, partitions, -1)
	})
	return topic
}

// Client returns a client with the product's options and then extra. It is closed with the test.
func (c *Cluster) Client(extra ...kgo.Opt) *kgo.Client {
	c.t.Helper()
	client, err := c.Settings.NewClient(extra...)
	c.must(err)
	c.t.Cleanup(client.Close)
	return client
}

// Produce stores records, and sets their partitions and offsets.
func (c *Cluster) Produce(records ...*kgo.Record) {
	c.t.Helper()
	c.use(func(ctx context.Context, client *kgo.Client) error {
		return client.ProduceSync(ctx, records...).FirstErr()
	})
}

// Consume waits for at least count records from the start of a topic.
func (c *Cluster) Consume(topic string, count int) (records []*kgo.Record) {
	c.t.Helper()
	c.use(func(ctx context.Context, client *kgo.Client) error {
		client.AddConsumeTopics(topic)
		for len(records) < count && ctx.Err() == nil {
			records = append(records, client.PollFetches(ctx).Records()...)
		}
		if len(records) < count {
			c.t.Fatalf("%s has %d records, want %d", topic, len(records), count)
		}
		return nil
	})
	return records
}

// Length is the sum of a topic's end offsets.
func (c *Cluster) Length(topic string) (sum int64) {
	c.t.Helper()
	c.use(func(ctx context.Context, client *kgo.Client) error {
		ends, err := kadm.NewClient(client).ListEndOffsets(ctx, topic)
		ends.Each(func(end kadm.ListedOffset) { sum += end.Offset })
		return errors.Join(err, ends.Error())
	})
	return sum
}

// Committed is the sum of a group's committed offsets.
func (c *Cluster) Committed(group string) (sum int64) {
	c.t.Helper()
	c.use(func(ctx context.Context, client *kgo.Client) error {
		offsets, err := kadm.NewClient(client).FetchOffsets(ctx, group)
		if errors.Is(err, kerr.GroupIDNotFound) {
			return nil
		}
		offsets.Each(func(o kadm.OffsetResponse) { sum += max(o.At, 0) })
		return errors.Join(err, offsets.Error())
	})
	return sum
}

func (c *Cluster) use(work func(context.Context, *kgo.Client) error) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	client, err := c.Settings.NewClient(kgo.RetryTimeout(patience))
	c.must(err)
	defer client.Close()
	c.must(work(ctx, client))
}

func (c *Cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}
