// Package output writes an event on one line, for a terminal, a pipe or an event stream.
package output

import (
	"bytes"
	"encoding/json"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/internal/input"
)

// A Format appends an event, with no CR or LF in it or after it.
type Format func(line []byte, e *event.Event) []byte

// Formats holds each Format by the name that users give.
var Formats = map[string]Format{"body": AppendBody, "event": appendEvent}

// AppendBody appends the body alone, with its numbers and strings as they were published.
func AppendBody(line []byte, e *event.Event) []byte {
	switch {
	case !e.Raw:
		return input.AppendLine(line, e.Body)
	case bytes.ContainsAny(e.Body, "\r\n"): // it must not pass for several events
		return strconv.AppendQuote(line, string(e.Body))
	}
	return append(line, e.Body...)
}

// described is an event with its envelope. A JSON string cannot hold bytes that are not UTF-8, so
// those are replaced in it, and given exactly in base64 beside it.
type described struct {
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

// appendEvent appends a JSON object of the envelope and the body.
func appendEvent(line []byte, e *event.Event) []byte {
	buffer := bytes.NewBuffer(line)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(describe(e)) // the broker has checked the body
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))
}

func describe(e *event.Event) *described {
	d := &described{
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
