package client

import (
	"slices"

	"github.com/siftbus/siftbus/event"
)

// repeats knows the events of the last few streams, which the current one may bring again.
type repeats struct {
	streams []map[uint64]*event.Seen // by publisher; the current stream first
	moving  bool                     // the next stream has begun, so nothing may be forgotten

	publisher uint64
	current   *event.Seen
	earlier   []*event.Seen
}

const (
	keptStreams    = 4
	keptPublishers = 1 << 14
	keptNumbers    = 1 << 17 // for each publisher: more than its window holds
)

func (r *repeats) newStream() {
	r.streams = slices.Insert(r.streams[:min(len(r.streams), keptStreams-1)], 0, map[uint64]*event.Seen{})
	r.current, r.moving = nil, false
}

// isRepeat notes an event, and reports whether an earlier stream had it.
func (r *repeats) isRepeat(id *event.ID) bool {
	if id.Publisher != r.publisher || r.current == nil {
		r.lookUp(id.Publisher)
	}
	if r.current.Add(id.Sequence); !r.moving && id.Sequence > keptNumbers {
		r.current.Forget(id.Sequence - keptNumbers)
	}
	for _, seen := range r.earlier {
		if seen.Has(id.Sequence) {
			return true
		}
	}
	return false
}

func (r *repeats) lookUp(publisher uint64) {
	if len(r.streams) == 0 {
		r.newStream()
	}
	r.publisher, r.current, r.earlier = publisher, r.streams[0][publisher], r.earlier[:0]
	if r.current == nil {
		if len(r.streams[0]) >= keptPublishers && !r.moving {
			clear(r.streams[0])
		}
		r.current = &event.Seen{}
		r.streams[0][publisher] = r.current
	}
	for _, stream := range r.streams[1:] {
		if seen := stream[publisher]; seen != nil {
			r.earlier = append(r.earlier, seen)
		}
	}
}
