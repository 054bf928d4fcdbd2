package hub

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/siftbus/siftbus/event"
)

// The index never looks at a filter that an event does not match, and such events do not even reach
// the filter's broker. So to show that a filter's answer is unknown, as it is for a misspelt field,
// each entry keeps a few recent events of each topic, on which filters are tried when someone asks.
const (
	sampledTopics  = 256
	samplesByTopic = 100
	sampleBytes    = 8 << 20 // in all
	topicBytes     = 1 << 20
	// samplesByRenewal is how many events of a topic are taken between two renewals, once it is full.
	samplesByRenewal = 5
	// idleRenewals is how many renewals without an event make a topic give up its place.
	idleRenewals = 600
)

type samples struct {
	byTopic atomic.Pointer[map[string]*sample] // replaced, never changed

	mu    sync.Mutex
	bytes int
}

type sample struct {
	wanted atomic.Int32
	events []event.Pack
	bytes  int
	idle   int
}

var noSample = &sample{}

// of returns where a topic's events are offered.
func (s *samples) of(topic string) *sample {
	var topics map[string]*sample
	if current := s.byTopic.Load(); current != nil {
		topics = *current
	}
	if found := topics[topic]; found != nil {
		return found
	}
	if len(topics) >= sampledTopics {
		return noSample
	}
	added := &sample{}
	added.wanted.Store(samplesByTopic)
	s.change(func(topics map[string]*sample) {
		if topics[topic] == nil {
			topics[topic] = added
		}
		added = topics[topic]
	})
	return added
}

func (s *samples) change(change func(map[string]*sample)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	topics := map[string]*sample{}
	if current := s.byTopic.Load(); current != nil {
		maps.Copy(topics, *current)
	}
	change(topics)
	s.byTopic.Store(&topics)
}

func (s *samples) offer(to *sample, e *event.Event) {
	if to.wanted.Load() > 0 && to.wanted.Add(-1) >= 0 && e.Size() <= topicBytes/4 {
		s.keep(to, event.Pack(nil).Append(e))
	}
}

func (s *samples) keep(to *sample, encoded event.Pack) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if to.idle >= idleRenewals {
		return
	}
	to.events, to.bytes, to.idle, s.bytes = append(to.events, encoded), to.bytes+len(encoded), 0, s.bytes+len(encoded)
	for len(to.events) > samplesByTopic || to.bytes > topicBytes || s.bytes > sampleBytes {
		to.bytes, s.bytes = to.bytes-len(to.events[0]), s.bytes-len(to.events[0])
		to.events = slices.Delete(to.events, 0, 1)
	}
}

func (s *samples) renew() {
	s.change(func(topics map[string]*sample) {
		for topic, sample := range topics {
			sample.wanted.Store(int32(max(samplesByRenewal, samplesByTopic-len(sample.events))))
			if sample.idle++; sample.idle >= idleRenewals {
				s.bytes -= sample.bytes
				delete(topics, topic)
			}
		}
	})
}

// Samples returns some recent events that entered here.
func (h *Hub) Samples() (events event.Pack) {
	h.samples.change(func(topics map[string]*sample) {
		for _, sample := range topics {
			for _, encoded := range sample.events {
				events = append(events, encoded...)
			}
		}
	})
	return events
}
