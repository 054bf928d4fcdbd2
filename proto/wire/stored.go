package wire

import (
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/siftbus/siftbus/event"
)

// The numbers of the fields partition and offset in an Event.
const (
	partitionField = 11
	offsetField    = 12
)

// AppendStored adds the one event in another pack, with the place where Kafka keeps it.
func AppendStored(to, one event.Pack, partition int32, offset int64) event.Pack {
	place := make([]byte, 0, 24)
	place = protowire.AppendVarint(protowire.AppendTag(place, partitionField, protowire.VarintType), uint64(partition))
	place = protowire.AppendVarint(protowire.AppendTag(place, offsetField, protowire.VarintType), uint64(offset))
	fields, _ := protowire.ConsumeBytes(one[1:])
	to = protowire.AppendVarint(append(to, event.PackTag), uint64(len(fields)+len(place)))
	return append(append(to, fields...), place...)
}
