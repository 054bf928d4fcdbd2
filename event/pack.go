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
func (p Pack) Append(e *Event) Pack { return p.AppendFor(e, nil) }

// AppendFor adds an event with the ids of the subscriptions that it matched, which are varints.
func (p Pack) AppendFor(e *Event, subscriptions []byte) Pack {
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
	if subscriptions != nil {
		p = appendField(p, tagSubscriptions, subscriptions)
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

// AppendDelivery is AppendFor for the one event in a pack that Append has made.
func (p Pack) AppendDelivery(one Pack, subscriptions []byte) Pack {
	start, _ := one.first()
	fields := one[start:]
	size := len(fields) + 1 + protowire.SizeBytes(len(subscriptions))
	p = append(binary.AppendUvarint(append(p, PackTag), uint64(size)), fields...)
	return appendField(p, tagSubscriptions, subscriptions)
}

func appendField[T string | []byte](p Pack, tag byte, value T) Pack {
	return append(binary.AppendUvarint(append(p, tag), uint64(len(value))), value...)
}

// Cut splits off the first event without reading it.
func (p Pack) Cut() (first, rest Pack, err error) {
	_, end := p.first()
	if end < 0 {
		return nil, nil, ErrMalformed
	}
	return p[:end], p[end:], nil
}

// Count returns how many events there are, up to any that is malformed.
func (p Pack) Count() (count int, err error) {
	for ; len(p) > 0; count++ {
		if _, p, err = p.Cut(); err != nil {
			break
		}
	}
	return count, err
}

// first returns where the fields of the first event start and end. The end is negative if there is none.
func (p Pack) first() (start, end int) {
	if len(p) == 0 || p[0] != PackTag {
		return 0, -1
	}
	return valueAt(p, 1)
}

// valueAt reads the length at b[i], and returns where the bytes that it counts start and end.
// The end is negative if they are not all there.
func valueAt(b []byte, i int) (start, end int) {
	var size uint64
	for shift := 0; i < len(b) && shift < 64; shift += 7 {
		c := b[i]
		size |= uint64(c&0x7f) << shift
		if i++; c < 0x80 && size <= uint64(len(b)-i) {
			return i, i + int(size)
		} else if c < 0x80 {
			break
		}
	}
	return 0, -1
}

// Next reads the first event into e, whose bytes then point into the pack. It reuses the strings
// that e has if they are the same, and the room in e.Headers.
func (p Pack) Next(e *Event) (subscriptions []byte, rest Pack, err error) {
	i, last := p.first()
	if last < 0 {
		return nil, nil, ErrMalformed
	}
	fields := p[:last]
	var topic []byte
	e.Key, e.Body, e.Raw, e.Headers, e.Time, e.ID = nil, nil, true, e.Headers[:0], time.Time{}, ID{}
	for i < len(fields) {
		tag := fields[i]
		switch {
		case tag < 0x80 && tag&7 == delimited:
			start, end := valueAt(fields, i+1)
			if end < 0 {
				return nil, nil, ErrMalformed
			}
			switch value := fields[start:end:end]; tag {
			case tagTopic:
				topic = value
			case tagJSON, tagRaw:
				e.Body, e.Raw = value, tag == tagRaw
			case tagSubscriptions:
				subscriptions = value
			case tagKey:
				e.Key = value
			case tagGivenID:
				e.ID.Given = string(value)
			case tagHeader:
				if !e.addHeader(value) {
					return nil, nil, ErrMalformed
				}
			}
			i = end
		case tag == tagTime && i+9 <= len(fields):
			e.Time, i = time.Unix(0, int64(binary.LittleEndian.Uint64(fields[i+1:]))), i+9
		case tag == tagPublisher && i+9 <= len(fields):
			e.ID.Publisher, i = binary.LittleEndian.Uint64(fields[i+1:]), i+9
		case tag == tagSequence:
			sequence, n := protowire.ConsumeVarint(fields[i+1:])
			if n < 0 {
				return nil, nil, ErrMalformed
			}
			e.ID.Sequence, i = sequence, i+1+n
		default:
			_, _, n := protowire.ConsumeField(fields[i:])
			if n < 0 {
				return nil, nil, ErrMalformed
			}
			i += n
		}
	}
	setString(&e.Topic, topic)
	return subscriptions, p[last:], nil
}

func (e *Event) addHeader(fields []byte) (ok bool) {
	var name, value []byte
	for len(fields) > 0 {
		_, _, size := protowire.ConsumeField(fields)
		if size < 0 {
			return false
		}
		switch start, _ := valueAt(fields, 1); fields[0] {
		case tagHeaderName:
			name = fields[start:size]
		case tagHeaderValue:
			value = fields[start:size:size]
		}
		fields = fields[size:]
	}
	if n := len(e.Headers); n < cap(e.Headers) {
		e.Headers = e.Headers[:n+1]
	} else {
		e.Headers = append(e.Headers, Header{})
	}
	header := &e.Headers[len(e.Headers)-1]
	setString(&header.Name, name)
	header.Value = value
	return true
}

func setString(s *string, to []byte) {
	if *s != string(to) {
		*s = string(to)
	}
}
