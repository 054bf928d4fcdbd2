package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/internal/input"
)

// eventWriter returns a function that writes an event on one line, in a format of sub.
func eventWriter(out *bufio.Writer, format string) func(event.Event) error {
	if format == "body" {
		return func(e event.Event) error { return writeBody(out, &e) }
	}
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return func(e event.Event) error { return encoder.Encode(describeEvent(&e)) }
}

func writeBody(out *bufio.Writer, e *event.Event) error {
	line := out.AvailableBuffer()
	switch {
	case !e.Raw:
		line = input.AppendLine(line, e.Body)
	case bytes.IndexByte(e.Body, '\n') >= 0: // it must not pass for several events
		line = strconv.AppendQuote(line, string(e.Body))
	default:
		line = append(line, e.Body...)
	}
	_, err := out.Write(append(line, '\n'))
	return err
}

// eventJSON is an event with its envelope. A JSON string cannot hold bytes that are not UTF-8, so
// those are replaced in it, and given exactly in base64 beside it.
type eventJSON struct {
	ID      string            `json:"id"`
	Topic   string            `json:"topic"`
	Key     *string           `json:"key"`
	Time    time.Time         `json:"time"`
	Headers map[string]string `json:"headers"`
	Body    any               `json:"body"`

	Raw           bool              `json:"raw,omitempty"`
	KeyBase64     []byte            `json:"key_base64,omitempty"`
	HeadersBase64 map[string][]byte `json:"headers_base64,omitempty"`
	BodyBase64    []byte            `json:"body_base64,omitempty"`
}

func describeEvent(e *event.Event) *eventJSON {
	d := &eventJSON{
		ID: e.ID.String(), Topic: e.Topic, Time: e.Time.UTC(), Body: json.RawMessage(e.Body), Raw: e.Raw,
		Headers: map[string]string{}, HeadersBase64: map[string][]byte{},
	}
	if len(e.Key) > 0 {
		d.Key, d.KeyBase64 = new(string(e.Key)), unlessText(e.Key)
	}
	if e.Raw {
		d.Body, d.BodyBase64 = string(e.Body), unlessText(e.Body)
	}
	for _, header := range e.Headers {
		d.Headers[header.Name] = string(header.Value)
		delete(d.HeadersBase64, header.Name)
		if odd := unlessText(header.Value); odd != nil {
			d.HeadersBase64[header.Name] = odd
		}
	}
	return d
}

func unlessText(b []byte) []byte {
	if utf8.Valid(b) {
		return nil
	}
	return b
}
