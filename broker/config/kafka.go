package config

import (
	"errors"
	"fmt"
	"slices"

	"github.com/siftbus/siftbus/bridge/durable"
	"github.com/siftbus/siftbus/event"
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

func (c *Config) checkDurability(check *checker) {
	if len(c.Durable) > maxDurable {
		check.that("durable", fmt.Errorf("%d topics are over the limit of %d", len(c.Durable), maxDurable))
	}
	for i, topic := range c.Durable {
		err := event.CheckTopic(topic)
		if event.HasWildcard(topic) {
			err = fmt.Errorf("%q is a pattern: list durable topics by name", topic)
		} else if len(topic) > durable.MaxTopicLength {
			err = fmt.Errorf("a durable topic's name is at most %d characters", durable.MaxTopicLength)
		}
		check.that(fmt.Sprintf("durable[%d]", i), err)
	}
	if c.Embedded() && len(c.Kafka.Brokers) > 1 {
		check.that("kafka.brokers", errors.New("give either addresses or "+EmbeddedKafka))
	}
	if check.err == nil {
		check.err = c.Kafka.Check()
	}
	if check.err == nil && len(c.Kafka.Brokers) > 0 && !c.Embedded() {
		check.err = c.Kafka.Settings.Check()
	}
}
