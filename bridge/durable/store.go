// Package durable keeps a broker's durable topics in Kafka.
//
// Publishing is in append.go. A subscription enters through topic.go and admit.go, gets its events
// from a reader (reader.go), and while it is behind the main one is looked after by catchup.go.
// A member of a group reads for itself: member.go is its life, and tasks.go its events.
package durable

import (
	"context"
	"log/slog"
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
	options, err := settings.PatientOptions() // Append has its own deadline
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
		producer, err := s.newClient(append(slices.Clip(options), kgo.UnknownTopicRetries(newTopicRetries))...)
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
	return kgo.NewClient(append(s.options[:len(s.options):len(s.options)], extra...)...)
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

func (s *Store) allTopics() (topics []*topic) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.topics {
		topics = append(topics, t)
	}
	return topics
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

// Stats is what has happened to one topic since the start.
type Stats struct {
	Topic                           string
	Stored, Failed                  uint64 // events that were published
	FetchedRecords, FetchedBytes    uint64 // by all readers and members; the bytes are keys and values
	Raw                             uint64 // fetched records that were not JSON objects
	DeadLetters                     uint64
	Lag                             int64 // of the main reader, in records
	Behind, CatchUpReaders, Members int   // subscriptions behind the main reader, their readers, and members
}

type counters struct {
	stored, failed, records, bytes, raw, dead atomic.Uint64
}

// Stats describes the topics that have been used.
func (s *Store) Stats() (all []Stats) {
	for _, t := range s.allTopics() {
		c := &t.counts
		stats := Stats{
			Topic: t.name, Stored: c.stored.Load(), Failed: c.failed.Load(),
			FetchedRecords: c.records.Load(), FetchedBytes: c.bytes.Load(), Raw: c.raw.Load(), DeadLetters: c.dead.Load(),
		}
		t.mu.Lock()
		stats.Behind, stats.CatchUpReaders, stats.Members = len(t.waiting), len(t.catchingUp), len(t.members)
		for _, r := range t.catchingUp {
			stats.Behind += len(r.riders)
		}
		if t.main != nil {
			for p, next := range t.main.next {
				stats.Lag += max(t.ends[p]-next, 0)
			}
		}
		t.mu.Unlock()
		all = append(all, stats)
	}
	return all
}
