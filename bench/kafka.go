package main

import (
	"context"
	"crypto/rand"
	"net"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/siftbus/siftbus/bridge/kafka"
	"github.com/siftbus/siftbus/client"
)

// keys is how many different keys the events have. Kafka keeps order only within one.
const keys = 100

// keyOf is the last two digits of an event's id.
func keyOf(body []byte) []byte { return body[idEnd-2 : idEnd] }

// expectByKey is expect for a subscriber that must get each key's events in order.
func (w *flow) expectByKey(events []int32) func(body []byte) {
	var byKey [keys][]int32
	for _, i := range events {
		byKey[i%keys] = append(byKey[i%keys], i)
	}
	var handlers [keys]func([]byte)
	for key, events := range byKey {
		handlers[key] = w.expect(events)
	}
	return func(body []byte) { handlers[max(idOf(body), 0)%keys](body) }
}

// startKafka runs one node of Apache Kafka, unless --kafka names a cluster.
func startKafka(l *lab) {
	if l.kafka != "" {
		return
	}
	_, port, _ := net.SplitHostPort(l.freeAddresses(1)[0])
	script := func(verb string) *exec.Cmd {
		c := command("../scripts/kafka.sh", verb)
		c.Env = append(c.Env, "SIFTBUS_KAFKA_DIR="+filepath.Join(l.folder, "kafka"), "SIFTBUS_KAFKA_PORT="+port)
		return c
	}
	l.atEnd(func() { _ = script("stop").Run() })
	l.kafka = l.output(script("start"))
}

// kafkaClient has franz-go's defaults, but for the given options.
func kafkaClient(l *lab, options ...kgo.Opt) *kgo.Client {
	c, err := kgo.NewClient(append(options, kgo.SeedBrokers(strings.Split(l.kafka, ",")...))...)
	l.must(err)
	l.atEnd(c.Close)
	return c
}

// kafkaTopic creates a topic that lasts as long as the benchmark.
func kafkaTopic(l *lab) string {
	name, admin := topic+"-"+rand.Text(), kafkaClient(l)
	l.must(kafka.EnsureTopic(l.ctx, admin, name, kafka.DefaultPartitions, -1))
	l.atEnd(func() { _, _ = kadm.NewClient(admin).DeleteTopic(context.Background(), name) })
	return name
}

// producer publishes straight to one Kafka topic.
type producer struct {
	*lab
	client *kgo.Client
	topic  string
}

func (p producer) publish(_ string, body []byte) {
	p.client.Produce(context.Background(), &kgo.Record{Topic: p.topic, Key: keyOf(body), Value: body}, func(_ *kgo.Record, err error) {
		if err != nil {
			p.fail(err)
		}
	})
}

func (p producer) flush() { p.must(p.client.Flush(p.ctx)) }

// keyed publishes through our broker, with the keys that a producer gives.
type keyed struct{ connection }

func (k keyed) publish(_ string, body []byte) {
	k.send(client.Event{Topic: k.topic, Key: keyOf(body), Body: body})
}

// consume passes on what a client fetches, until the context ends.
func consume(ctx context.Context, l *lab, c *kgo.Client, handle func(kgo.Fetches)) {
	for {
		fetches := c.PollFetches(ctx)
		if ctx.Err() != nil || fetches.IsClientClosed() {
			return
		}
		l.must(fetches.Err())
		handle(fetches)
	}
}
