package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/siftbus/siftbus/bridge/durable"
	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/internal/yamlfile"
)

// Durability is the settings of durable topics.
type Durability struct {
	// Durable lists the topics that are kept in Kafka. A topic is durable if any member lists it.
	Durable []string `yaml:"durable"`
	// Kafka is the cluster that keeps them. A broker with none relays to the nearest that has one.
	Kafka durable.Settings `yaml:"kafka"`
	// Data is the folder of the embedded Kafka. If empty, it is DefaultData.
	Data string `yaml:"data"`
}

// EmbeddedKafka, in place of the cluster's addresses, runs a stand-in inside the broker.
const EmbeddedKafka = "embedded"

// DefaultData is in the folder that the broker is started in.
const DefaultData = "siftbus-data"

// maxDurable bounds a list that every broker repeats to the others, and that labels metrics.
const maxDurable = 10_000

// Embedded reports whether the broker runs a stand-in for Kafka.
func (d *Durability) Embedded() bool { return slices.Contains(d.Kafka.Brokers, EmbeddedKafka) }

func (c *Config) checkDurability() error {
	var check yamlfile.Checker
	if len(c.Durable) > maxDurable {
		check.That("durable", fmt.Errorf("%d topics are over the limit of %d", len(c.Durable), maxDurable))
	}
	for i, topic := range c.Durable {
		err := event.CheckTopic(topic)
		if event.HasWildcard(topic) {
			err = fmt.Errorf("%q is a pattern: list durable topics by name", topic)
		} else if len(topic) > durable.MaxTopicLength {
			err = fmt.Errorf("a durable topic's name is at most %d characters", durable.MaxTopicLength)
		}
		check.That(fmt.Sprintf("durable[%d]", i), err)
	}
	if c.Embedded() && len(c.Kafka.Brokers) > 1 {
		check.That("kafka.brokers", errors.New("give either addresses or "+EmbeddedKafka))
	}
	err := cmp.Or(check.Err(), c.Kafka.Check())
	if err == nil && len(c.Kafka.Brokers) > 0 && !c.Embedded() {
		return c.Kafka.Settings.Check()
	}
	return err
}
