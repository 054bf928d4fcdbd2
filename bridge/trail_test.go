package bridge_test

import (
	"strings"
	"testing"

	"github.com/siftbus/siftbus/bridge"
	"github.com/siftbus/siftbus/bridge/kafkatest"
	"github.com/siftbus/siftbus/broker/brokertest"
	"github.com/siftbus/siftbus/broker/config"
)

func TestNothingLoopsAcrossBridgesWithDifferentNames(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"live", "durable", "durable under the same name"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			k := kafkatest.New(t)
			stored := k.Topic(1)
			topic := stored
			if kind == "durable" {
				topic = k.Topic(1)
			}
			b := brokertest.New(t).Start("a", func(c *config.Config) {
				if kind != "live" {
					c.Durable, c.Kafka.Settings = []string{topic}, k.Settings
				}
			})
			c := brokertest.Dial(t, b)
			s := brokertest.Subscribe(t, c, topic, "")
			in, out := configure(k, bridge.Import{From: stored, To: topic}), configure(k, bridge.Export{From: topic, To: stored})
			in.Name, out.Name = "one", "another"
			importer, exporter := start(t, in, b.Address()), start(t, out, b.Address())

			// Each event must end at a bridge that leaves it out, and the next must be the next to arrive.
			for n := range 4 {
				if n%2 == 0 {
					brokertest.Publish(t, c, topic, n, n+1)
				} else {
					k.Produce(numbered(stored, n, n+1)...)
				}
				brokertest.Expect(t, s, n, n+1, 1)
				for _, d := range []*daemon{importer, exporter} {
					brokertest.Eventually(t, "the bridge has seen the event", func() bool { return d.count("looped")+d.count("forwarded") > n })
				}
			}
			expectStored(t, k, stored, 4)
			brokertest.Publish(t, c, topic, 4, 5)
			brokertest.Expect(t, s, 4, 5, 1)
			if must(t, exporter.stop()); strings.Contains(exporter.logged(), "gap") {
				t.Error("stopping left a gap")
			}
		})
	}
}

func TestRingThroughTwoOverlaysDeliversOnceInEach(t *testing.T) {
	t.Parallel()
	k := kafkatest.New(t)
	east, west := brokertest.New(t).Start("east"), brokertest.New(t).Start("west")
	there, back := k.Topic(1), k.Topic(1)
	first := configure(k, bridge.Export{From: "news", To: there}, bridge.Import{From: back, To: "news"})
	second := configure(k, bridge.Import{From: there, To: "news"}, bridge.Export{From: "news", To: back})
	first.Cluster, second.Cluster = "east", "west"
	d := start(t, first, east.Address())
	start(t, second, west.Address())
	c := brokertest.Dial(t, east)
	near, far := brokertest.Subscribe(t, c, "news", ""), brokertest.Subscribe(t, brokertest.Dial(t, west), "news", "")
	for n := range 2 {
		brokertest.Publish(t, c, "news", n, n+1)
		brokertest.Expect(t, near, n, n+1, 1)
		brokertest.Expect(t, far, n, n+1, 1)
		d.awaitCount("looped", n+1)
	}
}
