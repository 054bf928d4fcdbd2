package bridge

import (
	"cmp"
	"fmt"
	"net"
	"regexp"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/siftbus/siftbus/bridge/kafka"
	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter"
	"github.com/siftbus/siftbus/internal/names"
	"github.com/siftbus/siftbus/internal/yamlfile"
)

// Config is a bridge's settings.
type Config struct {
	// Name is how Kafka's tools show this bridge.
	Name string `yaml:"name"`
	// Cluster names the overlay. Bridges of different overlays on one Kafka must differ in it, or
	// they would share out the records, and take each other's for their own come back.
	Cluster string `yaml:"cluster"`
	// HTTP is the address of the metrics and probes; empty for none.
	HTTP string `yaml:"http"`

	Kafka   Kafka    `yaml:"kafka"`
	Imports []Import `yaml:"imports"`
	Exports []Export `yaml:"exports"`
}

// Kafka is the cluster, and how the bridge uses it.
type Kafka struct {
	kafka.Settings `yaml:",inline"`
	// A missing topic is created with these. Replicas of -1 are the cluster's default.
	Partitions int32 `yaml:"partitions"`
	Replicas   int16 `yaml:"replicas"`
	// SessionTimeout is how long the partitions of a bridge that has crashed stand still. A short
	// one makes a pause look like a crash. Kafka usually refuses less than 6s.
	SessionTimeout yamlfile.Duration `yaml:"session_timeout"`
}

// Import publishes the records of a Kafka topic.
type Import struct {
	From   string `yaml:"from"`
	To     string `yaml:"to"`     // if empty, the same as From
	Filter string `yaml:"filter"` // judges the event as it would be published
	// Start is earliest, the default, or latest. It applies only to a group with no offsets.
	Start string `yaml:"start"`
	// Group is the consumer group. By default, all bridges with the same rule share one.
	Group string `yaml:"group"`
}

// Export stores the events of a topic or a pattern in a Kafka topic.
type Export struct {
	From   string `yaml:"from"`
	To     string `yaml:"to"` // if empty, the same as From
	Filter string `yaml:"filter"`
}

// Default has no Kafka addresses and no rules.
func Default() Config {
	return Config{Name: "siftbus-bridge", Cluster: "siftbus", Kafka: Kafka{
		Partitions: kafka.DefaultPartitions, Replicas: -1, SessionTimeout: yamlfile.Duration(10 * time.Second),
	}}
}

func (r *Import) to() string { return cmp.Or(r.To, r.From) }
func (r *Export) to() string { return cmp.Or(r.To, r.From) }

// GroupIn returns the rule's consumer group in an overlay. The default depends on the filter,
// since members with different ones would each lose the records of the other's partitions.
func (r *Import) GroupIn(cluster string) string {
	name := fmt.Sprintf("siftbus-bridge:%s:%s:%s", cluster, r.From, r.to())
	if r.Filter != "" {
		name += fmt.Sprintf(":%016x", xxh3.HashString(r.Filter))
	}
	return cmp.Or(r.Group, name)
}

// Check returns a *yamlfile.KeyError for the first setting that is wrong.
func (c *Config) Check() error {
	var check yamlfile.Checker
	check.That("name", names.Check(c.Name))
	check.That("cluster", names.Check(c.Cluster))
	_, _, err := net.SplitHostPort(c.HTTP)
	check.Require("http", c.HTTP == "" || err == nil, "write HOST:PORT, such as 127.0.0.1:7403")
	check.Require("kafka.partitions", c.Kafka.Partitions >= 1 && c.Kafka.Partitions <= 10_000, "it must be from 1 to 10000")
	check.Require("kafka.replicas", c.Kafka.Replicas >= 1 || c.Kafka.Replicas == -1, "it must be at least 1, or -1 for the cluster's default")
	session := time.Duration(c.Kafka.SessionTimeout)
	check.Require("kafka.session_timeout", session >= time.Second && session <= 30*time.Minute, "it must be from 1s to 30m")
	check.Require("imports", len(c.Imports)+len(c.Exports) > 0, "give at least one import or export")

	for i, r := range c.Imports {
		rule := fmt.Sprintf("imports[%d]", i)
		check.That(rule+".from", checkKafkaTopic(r.From))
		check.That(rule+".to", event.CheckTopic(r.to()))
		check.That(rule+".filter", checkFilter(r.Filter))
		check.Require(rule+".start", slices.Contains([]string{"", "earliest", "latest"}, r.Start), "it must be earliest or latest")
		repeats := slices.ContainsFunc(c.Imports[:i], func(other Import) bool { return other.GroupIn(c.Cluster) == r.GroupIn(c.Cluster) })
		check.Require(rule, !repeats, "an earlier rule is the same, or has the same group")
	}
	for i, r := range c.Exports {
		rule := fmt.Sprintf("exports[%d]", i)
		check.That(rule+".from", event.CheckPattern(r.From))
		check.That(rule+".to", checkKafkaTopic(r.to()))
		check.That(rule+".filter", checkFilter(r.Filter))
		repeats := slices.ContainsFunc(c.Exports[:i], func(other Export) bool {
			return other.From == r.From && other.to() == r.to() && other.Filter == r.Filter
		})
		check.Require(rule, !repeats, "an earlier rule is the same")
	}
	return cmp.Or(c.Kafka.Check(), check.Err())
}

var kafkaTopicPattern = regexp.MustCompile(`^[A-Za-z0-9._-]+$`)

func checkKafkaTopic(topic string) error {
	if len(topic) > event.MaxTopicLength || !kafkaTopicPattern.MatchString(topic) || topic == "." || topic == ".." {
		return fmt.Errorf("%q is not a Kafka topic: use up to 249 letters, digits and . _ -", topic)
	}
	return nil
}

func checkFilter(text string) error {
	_, err := filter.Compile(text)
	return err
}
