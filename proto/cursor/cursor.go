// Package cursor is a subscriber's position in a durable topic. A subscriber keeps it by passing
// everything that its subscription is sent to Notice and Event, in order. Its text then resumes
// the subscription on any broker, just after the last of them.
package cursor

import (
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/siftbus/siftbus/event"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

// Cursor is the next offset to read in each partition of a topic. The zero Cursor is no position,
// which is what a subscription to live topics has.
type Cursor struct {
	Topic   string
	TopicID [16]byte // Kafka's, which changes if the topic is deleted and made again
	Next    []int64  // by partition; one that is missing starts at its beginning
}

// MaxPartitions bounds the length of a cursor.
const MaxPartitions = 1 << 14

const version = "v1"

// ErrMalformed is wrapped by the errors of Parse.
var ErrMalformed = errors.New("not a cursor")

// Parse reads what String wrote.
func Parse(text string) (Cursor, error) {
	parts := strings.SplitN(text, ":", 4)
	if len(parts) != 4 || parts[0] != version {
		return Cursor{}, fmt.Errorf("%w: %.40q is not of the form %s:TOPIC:TOPIC_ID:OFFSETS", ErrMalformed, text, version)
	}
	c := Cursor{Topic: parts[1]}
	id, err := hex.DecodeString(parts[2])
	if err != nil || len(id) != len(c.TopicID) || event.CheckTopic(c.Topic) != nil {
		return Cursor{}, fmt.Errorf("%w: its topic or the topic's id is damaged", ErrMalformed)
	}
	copy(c.TopicID[:], id)
	for field := range strings.SplitSeq(parts[3], ",") {
		offset, err := strconv.ParseUint(field, 10, 63)
		if err != nil {
			return Cursor{}, fmt.Errorf("%w: %.40q is not an offset", ErrMalformed, field)
		}
		if c.Next = append(c.Next, int64(offset)); len(c.Next) > MaxPartitions {
			return Cursor{}, fmt.Errorf("%w: it is over the limit of %d partitions", ErrMalformed, MaxPartitions)
		}
	}
	return c, nil
}

// String is one line of ASCII with no spaces, or empty for the zero Cursor.
func (c Cursor) String() string {
	if c.IsZero() {
		return ""
	}
	text := append(make([]byte, 0, 128), version+":"...)
	text = hex.AppendEncode(append(append(text, c.Topic...), ':'), c.TopicID[:])
	separator := byte(':')
	for _, offset := range c.Next {
		text, separator = strconv.AppendInt(append(text, separator), offset, 10), ','
	}
	return string(text)
}

// IsZero reports whether this is no position.
func (c Cursor) IsZero() bool { return c.Topic == "" }

// Clone returns a cursor that moves on its own.
func (c Cursor) Clone() Cursor {
	c.Next = slices.Clone(c.Next)
	return c
}

// Notice takes the position that a notice brings, and reports whether it brought one.
func (c *Cursor) Notice(notice *pb.Notice) bool {
	if notice.Cursor == "" {
		return false
	}
	parsed, err := Parse(notice.Cursor)
	if err == nil {
		*c = parsed
	}
	return err == nil
}

// Event moves past an event, and reports whether that was a move. It is none for a live event,
// for one that the cursor has passed, and for the zero Cursor.
func (c *Cursor) Event(e *event.Event) bool {
	partition, offset, durable := Place(e.ID)
	if !durable || c.IsZero() || partition >= MaxPartitions {
		return false
	}
	for int(partition) >= len(c.Next) {
		c.Next = append(c.Next, 0)
	}
	if offset < c.Next[partition] {
		return false
	}
	c.Next[partition] = offset + 1
	return true
}
