package durable

import (
	"encoding/binary"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/proto/cursor"
	"github.com/siftbus/siftbus/proto/wire"
)

// slice is the matches among some consecutive records of one partition.
type slice struct {
	decoder
	hits    []hit
	encoded event.Pack
	matches []*subscription

	staged, touched []*connection
}

type hit struct {
	offset  int64
	event   event.Pack
	matches []*subscription
}

// A slice is small enough that others do not wait long for the lock.
const (
	sliceRecords = 4096
	sliceMatches = 1 << 13
	sliceBytes   = wire.BatchBytes / 2
)

// match makes a slice of the first records, and returns how many.
func (r *reader) match(records []*kgo.Record) (count int) {
	r.hits, r.encoded, r.matches = r.hits[:0], r.encoded[:0], r.matches[:0]
	source := cursor.Source(r.topic.name, r.topicID, records[0].Partition)
	for ; count < min(len(records), sliceRecords) && len(r.matches) < sliceMatches && len(r.encoded) < sliceBytes; count++ {
		record := records[count]
		if !r.read(record) {
			continue
		}
		matches, encoded := len(r.matches), len(r.encoded)
		if r.matches = r.index.AppendMatches(r.matches, &r.reader); len(r.matches) > matches {
			r.encoded = r.appendEvent(r.encoded, source, record)
			r.hits = append(r.hits, hit{record.Offset, r.encoded[encoded:], r.matches[matches:]})
		}
	}
	return count
}

// stage is what a connection is being given of one slice.
type stage struct {
	begun, refuses bool
	ids            []byte // of the subscriptions that the current event is for
	response       *[]byte
	matches        int
}

// deliver sends the slice to the riders that are due it. One whose connection has no room falls
// behind, at the first event that it was not sent.
func (r *reader) deliver(partition int, isMain bool) {
	for _, h := range r.hits {
		for _, s := range h.matches {
			if s.places[partition].reader != r || h.offset < s.next(partition) {
				continue
			}
			c := s.connection
			if !c.begun {
				// Catching up leaves room for the main reader, so as not to push others off it.
				c.begun, c.refuses, r.staged = true, c.sink.Full() || !isMain && c.sink.Crowded() != nil, append(r.staged, c)
			}
			if c.refuses {
				s.places[partition] = place{from: h.offset}
				r.topic.wait(s)
				continue
			}
			if len(c.ids) == 0 {
				r.touched = append(r.touched, c)
			}
			c.ids, c.matches = binary.AppendUvarint(c.ids, s.id), c.matches+1
			s.matched.Add(1)
		}
		for _, c := range r.touched {
			c.response, c.ids = appendDelivery(c.response, h.event, c.ids), c.ids[:0]
		}
		r.touched = r.touched[:0]
	}
	for _, c := range r.staged {
		if c.response != nil {
			c.sink.Deliver(c.response, c.matches)
		}
		c.stage = stage{ids: c.ids}
	}
	r.staged = r.staged[:0]
}

func appendDelivery(response *[]byte, one event.Pack, ids []byte) *[]byte {
	response = wire.Grow(response, len(one)+len(ids)+event.DeliveryOverhead)
	*response = event.Pack(*response).AppendDelivery(one, ids)
	return response
}
