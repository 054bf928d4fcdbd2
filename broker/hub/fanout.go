package hub

import (
	"encoding/binary"

	"github.com/siftbus/siftbus/broker/queue"
	"github.com/siftbus/siftbus/event"
)

// fanout gathers a pass's matches by connection, so that each event is encoded once, goes to a
// connection once, and each queue is locked once.
type fanout struct {
	encoded event.Pack
	stages  []stage
	places  []int32 // by Subscriber.slot: one more than its place in stages
	matches int
	lost    map[*subscription]bool
}

type stage struct {
	subscriber *Subscriber
	deliveries []queue.Delivery
	ids        []byte
	idsStart   int // of the last delivery
	lastEvent  int // where in encoded its event ends, if more subscriptions may join it

	runStart, runEnd int // in encoded, of the last run
	counting         *subscription
	uncounted        uint64 // its matches; an atomic addition for each would wait for the copying
}

func (f *fanout) add(e *event.Event, matches []*subscription) {
	f.matches += len(matches)
	if len(matches) == 1 && !matches[0].latest {
		f.addSole(e, matches[0])
		return
	}
	start := len(f.encoded)
	f.encoded = f.encoded.Append(e)
	for _, sub := range matches {
		s, alone := f.stageOf(sub), sub.latest && len(e.Key) > 0
		if s.lastEvent != len(f.encoded) || alone {
			s.deliveries = append(s.deliveries, queue.Delivery{Events: f.encoded[start:]})
			s.idsStart, s.lastEvent = len(s.ids), len(f.encoded)
		}
		d := &s.deliveries[len(s.deliveries)-1]
		s.ids = binary.AppendUvarint(s.ids, sub.id)
		d.Subscriptions = s.ids[s.idsStart:]
		if alone {
			d.Latest, s.lastEvent = &queue.LatestKey{Subscription: sub.id, Topic: e.Topic, Key: string(e.Key)}, 0
		}
	}
}

// runBytes keeps a run of events well under the size of a response.
const runBytes = 16 << 10

// addSole encodes an event that nobody shares just as it will be sent, in one run with any such
// event before it.
func (f *fanout) addSole(e *event.Event, sub *subscription) {
	var id [binary.MaxVarintLen64]byte
	s, start := f.stageOf(sub), len(f.encoded)
	f.encoded = f.encoded.AppendFor(e, binary.AppendUvarint(id[:0], sub.id))
	if s.runEnd != start || len(s.deliveries) == 0 || len(f.encoded)-s.runStart > runBytes {
		s.deliveries, s.runStart = append(s.deliveries, queue.Delivery{}), start
	}
	s.deliveries[len(s.deliveries)-1].Events, s.runEnd = f.encoded[s.runStart:], len(f.encoded)
}

// stageOf returns the stage of a subscription's connection, and counts a match for it.
func (f *fanout) stageOf(sub *subscription) *stage {
	s := f.place(sub.subscriber)
	if s.counting != sub {
		s.count()
		s.counting = sub
	}
	s.uncounted++
	return s
}

func (s *stage) count() {
	if s.uncounted > 0 {
		s.counting.matched.Add(s.uncounted)
		s.uncounted = 0
	}
}

// count brings the subscriptions' counts up to date.
func (f *fanout) count() {
	for i := range f.stages {
		f.stages[i].count()
	}
}

func (f *fanout) place(subscriber *Subscriber) *stage {
	for subscriber.slot >= len(f.places) {
		f.places = append(f.places, 0)
	}
	// A subscriber that has just closed may share its slot with a new one.
	if place := f.places[subscriber.slot]; place != 0 && f.stages[place-1].subscriber == subscriber {
		return &f.stages[place-1]
	}
	if len(f.stages) < cap(f.stages) {
		f.stages = f.stages[:len(f.stages)+1]
	} else {
		f.stages = append(f.stages, stage{})
	}
	f.places[subscriber.slot] = int32(len(f.stages))
	s := &f.stages[len(f.stages)-1]
	s.subscriber = subscriber
	return s
}

func (f *fanout) lose(matches []*subscription) {
	if f.lost == nil {
		f.lost = map[*subscription]bool{}
	}
	for _, sub := range matches {
		f.lost[sub] = true
	}
}

// queue hands everything to the subscribers' queues, which may make it wait. At leisure, it sends
// the last subscriber's events itself, while the others' are sent by goroutines of their own.
func (f *fanout) queue(atLeisure bool) {
	for sub := range f.lost {
		sub.subscriber.queue.Notify(gap([]uint64{sub.id}, "events that a fault had held up came after newer ones, and were dropped"), nil)
	}
	for i := range f.stages {
		s := &f.stages[i]
		s.subscriber.queue.Put(s.deliveries, atLeisure && i == len(f.stages)-1)
		f.places[s.subscriber.slot] = 0
		if len(f.stages) > keptStages {
			*s = stage{}
		} else {
			*s = stage{deliveries: s.deliveries[:0], ids: s.ids[:0]}
		}
	}
	f.encoded, f.stages, f.matches, f.lost = f.encoded[:0], f.stages[:0], 0, nil
}

// keptStages bounds the memory that a fanout keeps for its next pass.
const keptStages = 1024
