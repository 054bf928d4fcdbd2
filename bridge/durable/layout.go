package durable

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/siftbus/siftbus/bridge/kafka"
	"github.com/siftbus/siftbus/proto/cursor"
)

// layout is a topic as Kafka had it a moment ago. It is asked for directly, since kadm may answer
// from a cache.
type layout struct {
	topic   *topic
	id      [16]byte
	ends    []int64 // of what is committed
	offsets map[int64][]int64
}

// What ListOffsets takes in place of a time.
const (
	atEnd   = -1
	atStart = -2
)

// look describes the topic, creating it if it is missing and create is set.
func (t *topic) look(ctx context.Context, create bool) (*layout, error) {
	l := &layout{topic: t, offsets: map[int64][]int64{}}
	err := retry(ctx, func() (err error) {
		if create {
			err = t.ensure(ctx)
		}
		var partitions int
		if err == nil {
			l.id, partitions, err = t.identify(ctx)
		}
		if err == nil {
			l.ends, err = t.listOffsets(ctx, partitions, atEnd)
		}
		return err
	})
	return l, err
}

func (t *topic) identify(ctx context.Context) (id [16]byte, partitions int, err error) {
	found, err := kafka.Describe(ctx, t.store.admin, t.name)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		t.exists.Store(false)
	} else if len(found.Partitions) > cursor.MaxPartitions {
		err = fmt.Errorf("%s is over the limit of %d partitions", t.name, cursor.MaxPartitions)
	}
	return found.TopicID, len(found.Partitions), err
}

// at returns each partition's first offset at or after a time in Unix milliseconds, or its end.
func (l *layout) at(ctx context.Context, when int64) ([]int64, error) {
	if when == atEnd {
		return l.ends, nil
	}
	if known := l.offsets[when]; known != nil {
		return known, nil
	}
	var offsets []int64
	err := retry(ctx, func() (err error) {
		offsets, err = l.topic.listOffsets(ctx, len(l.ends), when)
		return err
	})
	if err != nil {
		return nil, err
	}
	for p, offset := range offsets {
		if offset < 0 || offset > l.ends[p] {
			offsets[p] = l.ends[p]
		}
	}
	l.offsets[when] = offsets
	return offsets, nil
}

// start returns the offsets at which a subscription with no saved position begins.
func (l *layout) start(ctx context.Context, text string, now time.Time) ([]int64, error) {
	switch at, err := cursor.ParseStart(text, now); {
	case err != nil:
		return nil, err
	case at.IsZero():
		return l.at(ctx, atEnd)
	case at.UnixMilli() == 0:
		return l.at(ctx, atStart)
	default:
		return l.at(ctx, at.UnixMilli())
	}
}

func (t *topic) listOffsets(ctx context.Context, partitions int, when int64) ([]int64, error) {
	const readCommitted, unlisted = 1, -3
	asked := kmsg.ListOffsetsRequestTopic{Topic: t.name}
	for p := range int32(partitions) {
		partition := kmsg.NewListOffsetsRequestTopicPartition()
		partition.Partition, partition.Timestamp = p, when
		asked.Partitions = append(asked.Partitions, partition)
	}
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel, request.Topics = readCommitted, []kmsg.ListOffsetsRequestTopic{asked}
	response, err := request.RequestWith(ctx, t.store.admin)
	if err != nil {
		return nil, err
	}
	offsets := slices.Repeat([]int64{unlisted}, partitions)
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return nil, fmt.Errorf("partition %d of %s: %w", p.Partition, t.name, err)
			}
			if 0 <= p.Partition && int(p.Partition) < partitions {
				offsets[p.Partition] = p.Offset
			}
		}
	}
	if partitions == 0 || slices.Contains(offsets, unlisted) {
		return nil, errStale
	}
	return offsets, nil
}
