// Package durable keeps a broker's durable topics in Kafka.
//
// Publishing is in append.go. A subscription enters through topic.go and admit.go, gets its events
// from a reader (reader.go), and while it is behind the main one is looked after by catchup.go.
// watch.go follows changes to the topic itself. A member of a group reads for itself: member.go is
// its life, tasks.go its events, and commit.go its position.
package durable

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/siftbus/siftbus/bridge/durable/feed"
	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/internal/wait"
)

// Store is safe for many goroutines.
type Store struct {
	settings  Settings
	options   []kgo.Opt
	host      Host
	admin     *kgo.Client
	producers map[string]*kgo.Client // by acks

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	members atomic.Int64
	reach   atomic.Pointer[reach]

	mu     sync.Mutex
	topics map[string]*topic
	closed bool
}

// newTopicRetries gives every node of a busy cluster time to hear of a topic that was just created.
const newTopicRetries = 20

// Host is the broker that a store belongs to.
type Host struct {
	Name       string // by which Kafka knows it
	EventDepth int    // a record that nests deeper is raw
	Log        *slog.Logger
	Sample     func(*event.Event) // is shown some of the events that are read, and keeps none of their bytes
}

// Open returns at once, whether or not Kafka is up.
func Open(settings Settings, host Host) (*Store, error) {
	options, err := settings.Options()
	if err != nil {
		return nil, err
	}
	s := &Store{settings: settings, host: host, producers: map[string]*kgo.Client{}, topics: map[string]*topic{}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.options = append(options, kgo.WithContext(s.ctx), kgo.ClientID(host.Name), kgo.AllowIdempotentProduceCancellation())
	s.reach.Store(newReach(s.ctx))
	if s.admin, err = s.newClient(); err != nil {
		s.Close()
		return nil, err
	}
	for acks, options := range acksOptions {
		producer, err := s.newClient(append(slices.Clip(options), kgo.UnknownTopicRetries(newTopicRetries), kgo.ProducerLinger(linger))...)
		if err != nil {
			s.Close()
			return nil, err
		}
		s.producers[acks] = producer
	}
	s.spawn(s.probe)
	return s, nil
}

func (s *Store) newClient(extra ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(slices.Concat(s.options, extra)...)
}

// spawn runs work, which ends with the store's context, and which Close waits for.
func (s *Store) spawn(work func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.running.Go(work)
	}
}

func (s *Store) topic(name string) *topic {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.topics[name]
	if t == nil {
		t = newTopic(s, name)
		s.topics[name] = t
	}
	return t
}

func (s *Store) allTopics() []*topic {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.topics))
}

// Follow returns a feed with no subscriptions yet.
func (s *Store) Follow(topic string, client feed.Client, sink feed.Sink) feed.Feed {
	return s.topic(topic).open(client, sink)
}

// Settle waits until Kafka has answered for every event, and every member whose stream has ended
// has committed and left, or until ctx ends.
func (s *Store) Settle(ctx context.Context) {
	for _, producer := range s.producers {
		_ = producer.Flush(ctx) // it fails only with ctx
	}
	for s.members.Load() > 0 && wait.For(ctx, 5*time.Millisecond) {
	}
}

// Close stops at once. Members of groups that have not left are given up by Kafka in time.
func (s *Store) Close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.cancel()
	s.running.Wait()
	for _, producer := range s.producers {
		producer.Close()
	}
	if s.admin != nil {
		s.admin.Close()
	}
}
