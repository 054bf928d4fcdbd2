package hub

import (
	"fmt"

	"github.com/siftbus/siftbus/event"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

const (
	// maxBatchEvents bounds the answer to a batch, which may refuse each of them.
	maxBatchEvents = 1 << 19
	// describedRefusals is how many refusals of a batch have a message beside their code.
	describedRefusals = 1024
)

func checkCount(events event.Pack) error {
	const leastEventBytes = 2
	if len(events) <= maxBatchEvents*leastEventBytes {
		return nil
	}
	if count, _ := events.Count(); count > maxBatchEvents {
		return fmt.Errorf("a batch of %d events is %w of %d events", count, errLimit, maxBatchEvents)
	}
	return nil
}

// refusals is the events of a batch that were not taken. Most take one byte, so that answers which
// a client leaves unread are not many times the size of its requests.
type refusals struct {
	refused   int
	codes     []byte // by place in the batch: one more than the code, or 0 if it was taken
	described map[int]*pb.Error
}

func (r *refusals) refuse(index int, why *pb.Error) {
	if r.described == nil {
		r.described = map[int]*pb.Error{}
	}
	if len(r.described) < describedRefusals {
		r.described[index] = why
	}
	r.codes = append(r.codes, make([]byte, max(index+1-len(r.codes), 0))...)
	r.codes[index], r.refused = byte(why.Code)+1, r.refused+1
}

// list returns them in the order of their events.
func (r *refusals) list() []*pb.Refusal {
	if r.refused == 0 {
		return nil
	}
	list, bare := make([]*pb.Refusal, 0, r.refused), map[byte]*pb.Error{}
	for index, code := range r.codes {
		if code == 0 {
			continue
		}
		why := r.described[index]
		if why == nil {
			if bare[code] == nil {
				bare[code] = &pb.Error{Code: pb.ErrorCode(code - 1)}
			}
			why = bare[code]
		}
		list = append(list, &pb.Refusal{Index: uint32(index), Error: why})
	}
	return list
}
