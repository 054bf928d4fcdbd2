package durable

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/siftbus/siftbus/bridge/kafka"
	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/internal/yamlfile"
	"github.com/siftbus/siftbus/proto/cursor"
)

// Settings are a broker's, under the key kafka. Start from Defaults.
type Settings struct {
	kafka.Settings `yaml:",inline"`
	// TopicSettings are for the topics, and the settings, that Topics leaves out.
	TopicSettings `yaml:",inline"`
	Topics        map[string]TopicSettings `yaml:"topics"`
	Groups        GroupSettings            `yaml:"groups"`
}

// TopicSettings say how a topic is written, and how it is created if it is missing.
type TopicSettings struct {
	// Acks is who has an event when it is acknowledged: all in-sync replicas, the leader, or none.
	Acks       string `yaml:"acks"`
	Partitions int32  `yaml:"partitions"`
	Replicas   int16  `yaml:"replicas"` // 0 for the cluster's default
}

// GroupSettings are for the members of groups at this broker.
type GroupSettings struct {
	// CommitEvery bounds what is repeated after a broker's death.
	CommitEvery yamlfile.Duration `yaml:"commit_every"`
	// AckTimeout is how long a member may take over one event.
	AckTimeout yamlfile.Duration `yaml:"ack_timeout"`
	// Attempts is how often an event is sent before it goes to the dead-letter topic.
	Attempts int `yaml:"attempts"`
	// SessionTimeout is how long a dead broker's partitions wait. Kafka's own least is 6 s.
	SessionTimeout yamlfile.Duration `yaml:"session_timeout"`
	// Members bounds them. Each has its own connections to Kafka.
	Members int `yaml:"members"`
}

// MaxTopicLength leaves room, within Kafka's limit, for the name of the topic's dead letters.
const MaxTopicLength = event.MaxTopicLength - len(deadLetters)

// Defaults name no cluster.
func Defaults() Settings {
	return Settings{
		TopicSettings: TopicSettings{Acks: "all", Partitions: kafka.DefaultPartitions},
		Groups: GroupSettings{
			CommitEvery: yamlfile.Duration(time.Second), AckTimeout: yamlfile.Duration(30 * time.Second), Attempts: 5,
			SessionTimeout: yamlfile.Duration(10 * time.Second), Members: 1000,
		},
	}
}

var acksOptions = map[string][]kgo.Opt{
	"all":    {kgo.RequiredAcks(kgo.AllISRAcks())},
	"leader": {kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite()},
	"none":   {kgo.RequiredAcks(kgo.NoAck()), kgo.DisableIdempotentWrite()},
}

func (s *Settings) of(topic string) TopicSettings {
	own := s.Topics[topic]
	return TopicSettings{cmp.Or(own.Acks, s.Acks), cmp.Or(own.Partitions, s.Partitions), cmp.Or(own.Replicas, s.Replicas, -1)}
}

// Check returns a *yamlfile.KeyError for the first setting that is wrong, other than the cluster's.
func (s *Settings) Check() error {
	var checker yamlfile.Checker
	check := func(key string, holds bool, want string) { checker.Require("kafka."+key, holds, "must be "+want) }
	checkTopic := func(prefix string, t TopicSettings) {
		check(prefix+"acks", acksOptions[t.Acks] != nil, "all, leader or none")
		check(prefix+"partitions", 1 <= t.Partitions && t.Partitions <= cursor.MaxPartitions, fmt.Sprint("from 1 to ", cursor.MaxPartitions))
		check(prefix+"replicas", t.Replicas >= -1, "a count, or 0 for the cluster's default")
	}
	checkTopic("", s.of(""))
	for _, name := range slices.Sorted(maps.Keys(s.Topics)) {
		check("topics", event.CheckTopic(name) == nil, fmt.Sprintf("names of topics, which %q is not", name))
		checkTopic("topics."+name+".", s.of(name))
	}
	within := func(key string, value yamlfile.Duration, least time.Duration) {
		check("groups."+key, least <= time.Duration(value) && time.Duration(value) <= time.Hour, fmt.Sprintf("from %v to 1h", least))
	}
	within("commit_every", s.Groups.CommitEvery, 10*time.Millisecond)
	within("ack_timeout", s.Groups.AckTimeout, 100*time.Millisecond)
	within("session_timeout", s.Groups.SessionTimeout, time.Second)
	check("groups.attempts", s.Groups.Attempts >= 1, "at least 1")
	check("groups.members", s.Groups.Members >= 1, "at least 1")
	return checker.Err()
}
