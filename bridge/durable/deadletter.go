package durable

import (
	"fmt"
	"strconv"
	"time"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/internal/wait"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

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
