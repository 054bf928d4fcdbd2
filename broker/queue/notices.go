package queue

import (
	"errors"

	"google.golang.org/protobuf/proto"

	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
	"github.com/siftbus/siftbus/proto/wire"
)

// maxNoticeBytes is room for the confirmations of as many subscriptions as a broker holds.
const maxNoticeBytes = 64 << 20

// ErrUnread ends a stream that keeps causing notices and does not read them.
var ErrUnread = errors.New("over the limit of 64 MiB of unread notices")

// Notify queues a notice, which is never dropped and never waits. If before is not nil, it runs
// first, with nothing put or taken between the two.
func (q *Queue) Notify(notice *pb.Notice, before func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if before != nil {
		before()
	}
	if q.noticeBytes > maxNoticeBytes {
		q.discard(ErrUnread)
	}
	if q.ended == nil {
		q.notify(notice)
	}
}

func (q *Queue) notify(notice *pb.Notice) {
	encoded, err := proto.Marshal(&pb.SubscribeResponse{Notices: []*pb.Notice{notice}})
	if err != nil {
		q.discard(err)
		return
	}
	var c *chunk
	if last := q.chunks.Back(); last != nil {
		c = last.Value.(*chunk)
	}
	if c == nil || c.latest != nil || c.durable || len(*c.buffer)+len(encoded) > wire.BatchBytes {
		c = q.push(&chunk{}, len(encoded))
	}
	q.grow(c, len(encoded))
	*c.buffer = append(*c.buffer, encoded...)
	q.noticeBytes += len(encoded)
	q.wake()
}
