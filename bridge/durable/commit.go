package durable

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/internal/wait"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

// commit saves each partition's position: its first match that is not done, or else its end.
func (m *member) commit(client *kgo.Client) {
	m.committing.Lock()
	defer m.committing.Unlock()
	offsets := map[int32]kgo.EpochOffset{}
	m.mu.Lock()
	for number, p := range m.partitions {
		if at := p.position(); at != p.committed {
			offsets[number] = kgo.EpochOffset{Epoch: -1, Offset: at}
		}
	}
	m.mu.Unlock()
	if m.commitErr = nil; len(offsets) == 0 {
		return
	}
	ctx, cancel := m.topic.store.request()
	defer cancel()
	m.commitErr = retry(ctx, func() (failure error) {
		client.CommitOffsetsSync(ctx, map[string]map[int32]kgo.EpochOffset{m.topic.name: offsets},
			func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, err error) {
				if failure = err; err != nil {
					return
				}
				for _, topic := range response.Topics {
					for _, p := range topic.Partitions {
						failure = cmp.Or(failure, kerr.ErrorForCode(p.ErrorCode))
					}
				}
			})
		if m.ctx.Err() != nil && errors.Is(failure, kerr.RebalanceInProgress) {
			return errStale // there will be no later commit
		}
		return failure
	})
	m.mu.Lock()
	defer m.mu.Unlock()
	for number, offset := range offsets {
		if p := m.partitions[number]; p != nil && m.commitErr == nil {
			p.committed = offset.Offset
		}
	}
}

// deadLetters, after a topic's name, is the topic for the events that a group has given up on.
const deadLetters = ".dead-letters"

// bury copies an event to the dead-letter topic. The event is done only once Kafka has the copy.
func (m *member) bury(k *task, attempts int, reason string) {
	var e event.Event
	_, _, _ = k.event.Next(&e) // it was encoded here
	header := func(name, value string) {
		e.Headers = append(e.Headers, event.Header{Name: "siftbus-" + name, Value: []byte(value)})
	}
	header("reason", reason)
	header("group", m.Group)
	header("attempts", strconv.Itoa(attempts))
	header("source", fmt.Sprintf("%s:%d:%d", e.Topic, k.partition.number, k.offset))
	// With its old time, retention could take it at once.
	header("time", e.Time.UTC().Format(time.RFC3339Nano))
	e.Topic, e.Time = e.Topic+deadLetters, time.Now()

	s := m.topic.store
	for delay := time.Second; ; delay = min(2*delay, time.Minute) {
		answer := make(chan []*pb.Refusal, 1)
		s.Append(event.Pack(nil).Append(&e), func(refused []*pb.Refusal) { answer <- refused })
		refused := <-answer
		if len(refused) == 0 {
			break
		}
		if refused[0].Error.Code == pb.ErrorCode_ERROR_CODE_LIMIT && e.Body != nil {
			e.Body, e.Raw = nil, true
			header("omitted", "the body, which left no room for these headers")
			continue
		}
		s.host.Log.Warn("cannot write a dead letter; its partition waits", "topic", e.Topic, "error", refused[0].Error.Message)
		if !wait.For(m.ctx, delay) {
			return
		}
	}
	m.topic.counts.dead.Add(1)
	s.host.Log.Warn("a group has given up on an event", "group", m.Group, "dead_letters", e.Topic, "reason", reason)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.finish(k)
}
