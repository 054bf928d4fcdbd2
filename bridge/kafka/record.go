package kafka

import (
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/siftbus/siftbus/event"
)

// ReadRecord makes e the event that a record is, and has reader read it, ready for matching.
// A value that is not a JSON object, a tombstone included, makes a Raw event. The event shares the
// record's bytes, reuses the room in e.Headers, and has no ID.
func ReadRecord(e *event.Event, r *kgo.Record, reader *event.Reader) {
	*e = event.Event{Topic: r.Topic, Key: r.Key, Time: r.Timestamp, Headers: e.Headers[:0], Body: r.Value}
	for _, h := range r.Headers {
		// Kafka does not check a name, and one that is not UTF-8 would break a gRPC stream.
		e.Headers = append(e.Headers, event.Header{Name: strings.ToValidUTF8(h.Key, "\uFFFD"), Value: h.Value})
	}
	if reader.Read(e) != nil {
		e.Raw = true
		_ = reader.Read(e) // a Raw event is never refused
	}
}

// NewRecord returns the record that an event is. It shares the event's bytes, which must not
// change until the produce has ended. Kafka keeps the time to the millisecond.
func NewRecord(e *event.Event) *kgo.Record {
	r := &kgo.Record{Topic: e.Topic, Key: e.Key, Timestamp: e.Time, Value: e.Body}
	for _, h := range e.Headers {
		r.Headers = append(r.Headers, kgo.RecordHeader{Key: h.Name, Value: h.Value})
	}
	return r
}
