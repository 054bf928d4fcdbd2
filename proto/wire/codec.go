// Package wire is how the broker and the Go client use gRPC: batches of events are written and
// read in place, in pooled buffers, and look like ordinary protobuf to any other client.
package wire

import (
	"fmt"
	"slices"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/siftbus/siftbus/event"
)

// Codec sends a mem.BufferSlice as it is. It receives into a *mem.Buffer, which the caller
// must free, or a *[]byte, which is the caller's to keep. Generated messages are encoded as usual.
type Codec struct{}

// NotLast is a message that another follows at once, so that the two can share a write.
type NotLast struct{ Message proto.Message }

// Name is that of the stock codec, since the bytes are the same.
func (Codec) Name() string { return "proto" }

// Marshal implements encoding.CodecV2.
func (c Codec) Marshal(v any) (mem.BufferSlice, error) {
	switch v := v.(type) {
	case NotLast:
		return c.Marshal(v.Message)
	case mem.BufferSlice:
		return v, nil
	case proto.Message:
		buffer := Pool.Get(proto.Size(v))
		var err error
		*buffer, err = proto.MarshalOptions{UseCachedSize: true}.MarshalAppend((*buffer)[:0], v)
		return mem.BufferSlice{mem.NewBuffer(buffer, Pool)}, err
	}
	return nil, fmt.Errorf("cannot encode a %T", v)
}

// Unmarshal implements encoding.CodecV2.
func (Codec) Unmarshal(data mem.BufferSlice, v any) error {
	switch v := v.(type) {
	case *mem.Buffer:
		*v = data.MaterializeToBuffer(Pool)
		return nil
	case *[]byte:
		*v = data.Materialize()
		return nil
	case proto.Message:
		whole := data.MaterializeToBuffer(Pool)
		defer whole.Free()
		return proto.Unmarshal(whole.ReadOnlyData(), v)
	}
	return fmt.Errorf("cannot decode a %T", v)
}

// Split takes the events out of an encoded PublishRequest or SubscribeResponse, unread, and
// decodes its other fields into rest.
func Split(message []byte, rest proto.Message) (event.Pack, error) {
	unread := event.Pack(message)
	for len(unread) > 0 {
		_, after, err := unread.Cut()
		if err != nil {
			break
		}
		unread = after
	}
	// Encoders put the events first, but protobuf allows fields in any order.
	events := slices.Clip(message[:len(message)-len(unread)])
	var others []byte
	for len(unread) > 0 {
		number, _, size := protowire.ConsumeField(unread)
		switch {
		case size < 0, number == 1 && unread[0] != event.PackTag:
			return nil, event.ErrMalformed
		case unread[0] != event.PackTag:
			others = append(others, unread[:size]...)
		default:
			events = append(events, unread[:size]...)
		}
		unread = unread[size:]
	}
	return events, proto.Unmarshal(others, rest)
}
