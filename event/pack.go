package event

import (
	"encoding/binary"
	"errors"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// Pack is events in their wire form: the protobuf field `repeated Event events = 1`, with which
// both a publish request and a subscribe response begin. It is written and read by hand because
// generated code allocates several times for each event.
type Pack []byte

// ErrMalformed means that bytes are not in the wire form.
var ErrMalformed = errors.New("malformed protobuf")

// PackTag is the byte that begins each event in a Pack.
const PackTag = 1<<3 | delimited

const (
	varint    = byte(protowire.VarintType)
	fixed64   = byte(protowire.Fixed64Type)
	delimited = byte(protowire.BytesType)

	tagTopic         = 1<<3 | delimited
	tagJSON          = 2<<3 | delimited
	tagRaw           = 3<<3 | delimited
	tagKey           = 4<<3 | delimited
	tagHeader        = 5<<3 | delimited
	tagTime          = 6<<3 | fixed64
	tagPublisher     = 7<<3 | fixed64
	tagSequence      = 8<<3 | varint
	tagGivenID       = 9<<3 | delimited
	tagSubscriptions = 10<<3 | delimited

	tagHeaderName  = 1<<3 | delimited
	tagHeaderValue = 2<<3 | delimited
)

// Append adds an event.
func (p Pack) Append(e *Event) Pack {
	// Most events take two bytes to state their length, so room is left for that many.
	p = append(p, PackTag, 0, 0)
	start := len(p)
	p = appendField(p, tagTopic, e.Topic)
	switch {
	case !e.Raw:
		p = appendField(p, tagJSON, e.Body)
	case e.Body != nil:
		p = appendField(p, tagRaw, e.Body)
	}
	if e.Key != nil {
		p = appendField(p, tagKey, e.Key)
	}
	for _, h := range e.Headers {
		size := 2 + protowire.SizeBytes(len(h.Name)) + protowire.SizeBytes(len(h.Value))
		p = binary.AppendUvarint(append(p, tagHeader), uint64(size))
		p = appendField(appendField(p, tagHeaderName, h.Name), tagHeaderValue, h.Value)
	}
	if !e.Time.IsZero() {
		p = binary.LittleEndian.AppendUint64(append(p, tagTime), uint64(e.Time.UnixNano()))
	}
	if e.ID.Publisher != 0 {
		p = binary.LittleEndian.AppendUint64(append(p, tagPublisher), e.ID.Publisher)
		p = binary.AppendUvarint(append(p, tagSequence), e.ID.Sequence)
	}
	if e.ID.Given != "" {
		p = appendField(p, tagGivenID, e.ID.Given)
	}

	size := len(p) - start
	if size < 1<<14 {
		p[start-2], p[start-1] = byte(size)|0x80, byte(size>>7)
		return p
	}
	extra := protowire.SizeVarint(uint64(size)) - 2
	p = append(p, make([]byte, extra)...)
	copy(p[start+extra:], p[start:])
	binary.PutUvarint(p[start-2:], uint64(size))
	return p
}

// DeliveryOverhead is the most that AppendDelivery adds to the size of its arguments.
const DeliveryOverhead = 12

// AppendDelivery adds the one event in another pack, with the ids of the subscriptions that it
// matched, which are varints.
func (p Pack) AppendDelivery(one Pack, subscriptions []byte) Pack {
	fields, _, _ := cutDelimited(one[1:])
	size := len(fields) + 1 + protowire.SizeBytes(len(subscriptions))
	p = append(binary.AppendUvarint(append(p, PackTag), uint64(size)), fields...)
	return appendField(p, tagSubscriptions, subscriptions)
}

func appendField[T string | []byte](p Pack, tag byte, value T) Pack {
	return append(binary.AppendUvarint(append(p, tag), uint64(len(value))), value...)
}

// Cut splits off the first event without reading it.
func (p Pack) Cut() (first, rest Pack, err error) {
	if len(p) == 0 || p[0] != PackTag {
		return nil, nil, ErrMalformed
	}
	if _, rest, ok := cutDelimited(p[1:]); ok {
		return p[:len(p)-len(rest)], rest, nil
	}
	return nil, nil, ErrMalformed
}

// Next reads the first event into e, whose bytes then point into the pack. It reuses the strings
// that e has if they are the same, and the room in e.Headers.
func (p Pack) Next(e *Event) (subscriptions []byte, rest Pack, err error) {
	if len(p) == 0 || p[0] != PackTag {
		return nil, nil, ErrMalformed
	}
	fields, rest, ok := cutDelimited(p[1:])
	var topic []byte
	e.Key, e.Body, e.Raw, e.Headers, e.Time, e.ID = nil, nil, true, e.Headers[:0], time.Time{}, ID{}
	for ok && len(fields) > 0 {
		tag, after := fields[0], fields[1:]
		var value []byte
		switch {
		case tag == tagTopic:
			topic, fields, ok = cutDelimited(after)
		case tag == tagJSON, tag == tagRaw:
			e.Body, fields, ok = cutDelimited(after)
			e.Raw = tag == tagRaw
		case tag == tagTime && len(after) >= 8:
			e.Time, fields = time.Unix(0, int64(binary.LittleEndian.Uint64(after))), after[8:]
		case tag == tagPublisher && len(after) >= 8:
			e.ID.Publisher, fields = binary.LittleEndian.Uint64(after), after[8:]
		case tag == tagSequence:
			sequence, n := binary.Uvarint(after)
			e.ID.Sequence, fields, ok = sequence, after[max(n, 0):], n > 0
		case tag == tagSubscriptions:
			subscriptions, fields, ok = cutDelimited(after)
		case tag == tagKey:
			e.Key, fields, ok = cutDelimited(after)
		case tag == tagHeader:
			value, fields, ok = cutDelimited(after)
			ok = ok && e.addHeader(value)
		case tag == tagGivenID:
			value, fields, ok = cutDelimited(after)
			e.ID.Given = string(value)
		default:
			fields, ok = skipField(fields)
		}
	}
	if !ok {
		return nil, nil, ErrMalformed
	}
	setString(&e.Topic, topic)
	return subscriptions, rest, nil
}

func (e *Event) addHeader(fields []byte) (ok bool) {
	var name, value []byte
	for ok = true; ok && len(fields) > 0; {
		switch fields[0] {
		case tagHeaderName:
			name, fields, ok = cutDelimited(fields[1:])
		case tagHeaderValue:
			value, fields, ok = cutDelimited(fields[1:])
		default:
			fields, ok = skipField(fields)
		}
	}
	if n := len(e.Headers); n < cap(e.Headers) {
		e.Headers = e.Headers[:n+1]
	} else {
		e.Headers = append(e.Headers, Header{})
	}
	header := &e.Headers[len(e.Headers)-1]
	setString(&header.Name, name)
	header.Value = value
	return ok
}

func setString(s *string, to []byte) {
	if *s != string(to) {
		*s = string(to)
	}
}

func cutDelimited(b []byte) (value, rest []byte, ok bool) {
	size, n := binary.Uvarint(b)
	if n <= 0 || size > uint64(len(b)-n) {
		return nil, nil, false
	}
	end := n + int(size)
	return b[n:end:end], b[end:], true
}

func skipField(b []byte) (rest []byte, ok bool) {
	_, _, n := protowire.ConsumeField(b)
	return b[max(n, 0):], n > 0
}
