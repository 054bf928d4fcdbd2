package durable

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/siftbus/siftbus/filter"
	"github.com/siftbus/siftbus/internal/wait"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

// reader reads a topic once for all its riders, through one index. The main reader has every
// subscription and stays at the end of the topic; the others are for those that are behind it.
type reader struct {
	topic   *topic
	topicID [16]byte
	ctx     context.Context
	cancel  context.CancelFunc
	began   time.Time
	index   filter.Index[*subscription]
	version atomic.Uint64 // counts additions to the index

	// Under the topic's lock.
	client      *kgo.Client
	next        []int64 // by partition, or notRead
	riders      map[*subscription]filter.Handle
	connections map[*connection]int // how many riders each has

	// The reader's own.
	slice
	waited time.Duration
}

const notRead = -1

func (t *topic) newReader(next []int64) *reader {
	r := &reader{
		topic: t, topicID: t.id, began: time.Now(), next: next, slice: slice{decoder: t.store.newDecoder()},
		riders: map[*subscription]filter.Handle{}, connections: map[*connection]int{},
	}
	r.ctx, r.cancel = context.WithCancel(t.store.ctx)
	return r
}

// add takes on a rider, or its new filter.
func (r *reader) add(s *subscription) {
	r.remove(s)
	r.riders[s] = r.index.Add(s.filter, s)
	r.connections[s.connection]++
	r.version.Add(1)
}

func (r *reader) remove(s *subscription) {
	if handle, riding := r.riders[s]; riding {
		r.index.Remove(handle)
		delete(r.riders, s)
		if r.connections[s.connection]--; r.connections[s.connection] == 0 {
			delete(r.connections, s.connection)
		}
	}
}

// addPartition has the reader read one more, from its beginning.
func (r *reader) addPartition() {
	if r.next = append(r.next, 0); r.client != nil {
		r.client.AddConsumePartitions(map[string]map[int32]kgo.Offset{r.topic.name: {int32(len(r.next) - 1): kgo.NewOffset().AtStart()}})
	}
}

func (r *reader) start() { r.topic.store.spawn(r.run) }

func (r *reader) run() {
	t := r.topic
	t.mu.Lock()
	offsets := map[int32]kgo.Offset{}
	for p, next := range r.next {
		if next != notRead {
			offsets[int32(p)] = kgo.NewOffset().At(next)
		}
	}
	client, err := t.store.newClient(consuming(kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{t.name: offsets}), kgo.WithPools(&records))...)
	r.client = client
	isMain := r == t.main
	t.mu.Unlock()
	if err != nil {
		t.store.host.Log.Error("cannot make a Kafka client", "error", err)
		return
	}
	defer client.Close()
	for r.ctx.Err() == nil {
		client.PollFetches(r.ctx).EachPartition(func(fetched kgo.FetchTopicPartition) {
			if fetched.Topic == t.name && fetched.Partition >= 0 && r.check(fetched.FetchPartition) {
				r.take(int(fetched.Partition), fetched.Records, isMain)
			}
			for _, record := range fetched.Records {
				record.Recycle()
			}
		})
	}
}

// check tells the riders of what Kafka has lost, and reports whether there is anything to take.
func (r *reader) check(fetched kgo.FetchPartition) bool {
	t, p := r.topic, int(fetched.Partition)
	loss, isLoss := errors.AsType[*kgo.ErrDataLoss](fetched.Err)
	if fetched.Err != nil && !isLoss {
		t.store.host.Log.Warn("cannot read from Kafka; trying again", "topic", t.name, "partition", p, "error", fetched.Err)
		wait.For(r.ctx, 200*time.Millisecond)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if !r.reads(p) {
		return false
	}
	t.ends[p] = max(t.ends[p], fetched.LastStableOffset)
	switch {
	case isLoss:
		r.next[p] = max(loss.ResetTo, 0)
		for s := range r.riders {
			if s.places[p].reader == r {
				s.places[p].from = r.next[p]
				s.notify(pb.NoticeKind_NOTICE_KIND_GAP, truncated(p))
			}
		}
	case len(fetched.Records) > 0 && fetched.LogStartOffset > r.next[p]:
		for s := range r.riders {
			if expired := fetched.LogStartOffset - s.next(p); s.places[p].reader == r && expired > 0 {
				s.places[p].from = fetched.LogStartOffset
				s.notify(pb.NoticeKind_NOTICE_KIND_GAP, expiredBefore(expired))
			}
		}
		r.next[p] = fetched.LogStartOffset
	}
	return len(fetched.Records) > 0
}

func (r *reader) reads(partition int) bool {
	return r.ctx.Err() == nil && partition < len(r.next) && r.next[partition] != notRead
}

// take delivers records, a slice at a time. A slice is matched outside the lock, and again inside
// it if a filter has come meanwhile, so that a change falls between two slices.
func (r *reader) take(partition int, records []*kgo.Record, isMain bool) {
	t := r.topic
	for reading := true; reading && len(records) > 0; {
		version := r.version.Load()
		count := r.match(records)
		r.count(&t.counts)
		if !isMain {
			r.awaitRoom()
		}
		t.mu.Lock()
		if reading = r.reads(partition); reading {
			if r.version.Load() != version {
				count = r.match(records[:count])
			}
			r.deliver(partition, isMain)
			r.next[partition], t.moved = max(r.next[partition], records[count-1].Offset+1), true
			if !isMain {
				t.handOver(r, partition)
			}
		}
		t.mu.Unlock()
		if isMain {
			r.offerSample(records[0])
		}
		r.records, r.bytes, r.raw = 0, 0, 0 // what is read again was fetched once
		records = records[count:]
	}
}

func (r *reader) offerSample(record *kgo.Record) {
	if r.read(record) {
		r.topic.store.host.Sample(&r.event)
	}
}
