// Package envelope puts a topic, a key and headers around the bodies that a user publishes.
package envelope

import (
	"fmt"
	"strings"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter"
)

// Envelope wraps one body after another.
type Envelope struct {
	event    event.Event
	keyField string
	key      *event.Path
}

// New returns an Envelope that takes each key from a field, unless that is empty.
// Headers are written NAME=VALUE.
func New(topic, keyField string, headers []string) (*Envelope, error) {
	v := &Envelope{event: event.Event{Topic: topic}, keyField: keyField}
	for _, header := range headers {
		name, value, found := strings.Cut(header, "=")
		if !found || name == "" {
			return nil, fmt.Errorf("the header %q: write NAME=VALUE", header)
		}
		v.event.Headers = append(v.event.Headers, event.Header{Name: name, Value: []byte(value)})
	}
	if keyField != "" {
		var err error
		if v.key, err = filter.ParseField(keyField); err != nil {
			v.key = event.BodyPath(keyField) // a name that a filter would have to quote, such as user-id
		}
	}
	return v, event.CheckTopic(topic)
}

// Wrap returns the event for the body that r has read. It is valid until the next call.
func (v *Envelope) Wrap(r *event.Reader) (*event.Event, error) {
	e := &v.event
	e.Body, e.Raw = r.Event().Body, r.Event().Raw
	if v.key == nil {
		return e, nil
	}
	key := r.Get(v.key)
	switch key.Kind() {
	case event.Int, event.Float:
		e.Key = append(e.Key[:0], r.NumberText(v.key)...) // 1.50 is not 1.5
	case event.String:
		e.Key = append(e.Key[:0], key.Text()...)
	case event.Nil:
		e.Key = nil
	default:
		return nil, fmt.Errorf("the key %s must be a string or a number, but is %.40s", v.keyField, key)
	}
	return e, nil
}
