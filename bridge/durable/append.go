package durable

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/siftbus/siftbus/bridge/kafka"
	"github.com/siftbus/siftbus/event"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

// Append stores events, and keeps their bytes. It calls done once, within a bounded time, with the
// events that failed, in any order. It waits only to create a topic, or for room in its buffer.
func (s *Store) Append(events event.Pack, done func([]*pb.Refusal)) {
	// Its end fails the records behind these in their partitions too, which are as stuck as they are.
	ctx, cancel := s.request()
	b := &batch{store: s, done: done, cancel: cancel}
	b.open.Store(1)
	defer b.settle()

	var e event.Event
	var t *topic
	missing := map[*topic]error{}
	for _, producer := range s.producers {
		if producer.BufferedProduceRecords() == 0 {
			defer hurry(producer)
		}
	}
	for index := uint32(0); len(events) > 0; index++ {
		var err error
		if _, events, err = events.Next(&e); err != nil {
			b.refuse(index, err)
			return
		}
		if t == nil || t.name != e.Topic {
			if t = s.topic(e.Topic); missing[t] == nil {
				missing[t] = t.ensure(ctx)
			}
		}
		b.open.Add(1)
		if err := cmp.Or(ctx.Err(), missing[t]); err != nil {
			b.answer(t, index, err)
			continue
		}
		t := t // the loop goes on to other topics
		t.producer.Produce(ctx, kafka.NewRecord(&e), func(_ *kgo.Record, err error) { b.answer(t, index, err) })
	}
}

// linger lets records gather while earlier ones are unanswered. Kafka works about as hard for a
// request with one record as with a hundred, and falls behind if each comes alone.
const linger = time.Millisecond

// hurry sends at once what was given to a producer that had been idle.
func hurry(producer *kgo.Client) {
	if producer.BufferedProduceRecords() > 0 {
		noWait, cancel := context.WithCancel(context.Background())
		cancel()
		_ = producer.Flush(noWait)
	}
}

type batch struct {
	store  *Store
	done   func([]*pb.Refusal)
	cancel context.CancelFunc
	open   atomic.Int32

	mu      sync.Mutex
	refused []*pb.Refusal
	cause   error // of the last refusal, which those after it are likely to share
	why     *pb.Error
}

func (b *batch) answer(t *topic, index uint32, err error) {
	defer b.settle()
	if err == nil {
		t.counts.stored.Add(1)
		return
	}
	t.counts.failed.Add(1)
	if errors.Is(err, kerr.UnknownTopicOrPartition) || errors.Is(err, kerr.UnknownTopicID) || errors.Is(err, context.DeadlineExceeded) {
		t.exists.Store(false) // it may have been deleted
	}
	b.refuse(index, err)
}

func (b *batch) refuse(index uint32, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !errors.Is(err, b.cause) {
		b.cause, b.why = err, b.store.describe(err)
	}
	b.refused = append(b.refused, &pb.Refusal{Index: index, Error: b.why})
}

func (b *batch) settle() {
	if b.open.Add(-1) == 0 {
		b.cancel()
		b.done(b.refused)
	}
}

// ensure creates the topic, unless it is known to exist.
func (t *topic) ensure(ctx context.Context) error {
	if t.exists.Load() {
		return nil
	}
	id, _, err := t.identify(ctx)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		settings := t.store.settings.of(t.name)
		if err = kafka.EnsureTopic(ctx, t.store.admin, t.name, settings.Partitions, settings.Replicas); err == nil {
			err = errStale
		}
	}
	if errors.Is(err, errStale) || kerr.IsRetriable(err) {
		err = retry(ctx, func() (err error) {
			id, _, err = t.identify(ctx)
			return err
		})
	}
	if err != nil {
		return err
	}
	// A producer holds on to a topic that has been deleted, even when there is a new one of its name.
	if old := t.producing.Swap(&id); old != nil && *old != id {
		t.producer.PurgeTopicsFromProducing(t.name)
	}
	t.exists.Store(true)
	return nil
}
