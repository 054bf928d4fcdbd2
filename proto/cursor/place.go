package cursor

import (
	"hash/crc64"

	"github.com/siftbus/siftbus/event"
)

// The id of a durable event spells its place, so it is the same on every broker and in every
// replay. Its publisher is a hash of the topic, then the partition, then a zero bit, which no live
// publisher ends in. Its sequence is the offset plus one.
const partitionBits = 20

var hashTable = crc64.MakeTable(crc64.ECMA)

// Source returns the publisher number of the events in a partition.
func Source(topic string, topicID [16]byte, partition int32) uint64 {
	hash := crc64.Checksum(append(topicID[:], topic...), hashTable) | 1
	return (hash<<partitionBits | uint64(partition)) << 1
}

// ID returns the id of the event at an offset of a Source.
func ID(source uint64, offset int64) event.ID {
	return event.ID{Publisher: source, Sequence: uint64(offset) + 1}
}

// Place returns where Kafka keeps a delivered event, and false if it is a live one.
func Place(id event.ID) (partition int32, offset int64, durable bool) {
	if id.Publisher == 0 || id.Publisher&1 == 1 {
		return 0, 0, false
	}
	return int32(id.Publisher >> 1 & (1<<partitionBits - 1)), int64(id.Sequence - 1), true
}
