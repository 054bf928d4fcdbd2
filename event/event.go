// Package event defines what Siftbus carries: the event, its topic, and a one-pass reader for
// the fields of its JSON body.
package event

import (
	"fmt"
	"time"
)

// Event is one message on a topic.
type Event struct {
	Topic   string
	Key     []byte    // optional; picks the partition on a durable topic
	Time    time.Time // the time of publishing, if left zero
	Headers []Header
	Body    []byte // a JSON object, unless Raw
	Raw     bool   // the body is opaque, and filters see only the envelope
	ID      ID
}

// Header is a named value beside the body. As in Kafka, headers keep their order and may repeat.
type Header struct {
	Name  string
	Value []byte
}

// Header returns the value of the last header with this name.
func (e *Event) Header(name string) ([]byte, bool) {
	for i := len(e.Headers) - 1; i >= 0; i-- {
		if e.Headers[i].Name == name {
			return e.Headers[i].Value, true
		}
	}
	return nil, false
}

// Size is the number of bytes that count toward the limit on an event's size.
func (e *Event) Size() int {
	size := len(e.Key) + len(e.Body) + len(e.ID.Given)
	for _, h := range e.Headers {
		size += len(h.Name) + len(h.Value) + headerOverhead
	}
	return size
}

// headerOverhead keeps a million empty headers from counting as nothing.
const headerOverhead = 8

// ID tells an event from all others. An event that is sent again keeps its ID.
type ID struct {
	Publisher uint64 // set by the broker
	Sequence  uint64 // counts that publisher's events from 1
	Given     string // optional: the publisher's own name for the event, such as a source offset
}

// String returns the name that the publisher gave, or else one made of the two numbers.
func (id ID) String() string {
	if id.Given != "" {
		return id.Given
	}
	return fmt.Sprintf("%016x-%d", id.Publisher, id.Sequence)
}
