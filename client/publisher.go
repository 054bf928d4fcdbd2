package client

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"google.golang.org/grpc/mem"

	"github.com/siftbus/siftbus/event"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
	"github.com/siftbus/siftbus/proto/wire"
)

// publisher gathers events into batches, and keeps each until it is answered. The last batch
// takes events until the stream is free to send it, so on an idle line none waits.
type publisher struct {
	client *Client
	number uint64

	mu       sync.Mutex
	batches  []*batch // unanswered, in order
	sent     int      // batches[:sent] are on the current stream
	bytes    int
	next     uint64 // the number of the next event
	floor    uint64 // the last that has been answered
	adverts  []*pb.Advertisement
	refused  error // the first failure of an event that had no callback, and how many there were
	refusals int
	flushing int // callers of Flush
	running  bool
	closed   bool

	filled   signal // the sender waits for a batch
	answered signal // callers wait for the window, or for a flush
}

type batch struct {
	events  *[]byte
	sealed  mem.Buffer // the same bytes, once no more may be added
	request pb.PublishRequest
	count   int
	size    int
	done    []func(Receipt, error) // by event; shorter if the last ones have none

	advertised chan error // set if the batch is only an advertisement
}

// batchBytes is where a batch is cut when the line is busy. The more events come to a broker
// together, the fewer writes it takes to deal them out to many subscribers.
const batchBytes = 1 << 20

// These make small batches and empty events count against the window too.
const (
	batchOverhead = 512
	eventOverhead = 8
)

func newPublisher(c *Client) *publisher {
	return &publisher{client: c, number: rand.Uint64() | 1, next: 1}
}

var earliest, latest = time.Unix(0, math.MinInt64), time.Unix(0, math.MaxInt64)

func (p *publisher) add(ctx context.Context, e *Event, ack Ack, done func(Receipt, error)) error {
	size := e.Size() + len(e.Topic) + eventOverhead
	if size > wire.MaxEventBytes+event.MaxTopicLength+eventOverhead {
		return &Error{ErrLimit, fmt.Sprintf("an event of %d bytes is over the limit of any broker, %d bytes", e.Size(), wire.MaxEventBytes)}
	}
	if !e.Time.IsZero() && (e.Time.Before(earliest) || e.Time.After(latest)) {
		return &Error{ErrBadEvent, "an event's time must be between the years 1678 and 2262"}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.bytes >= p.client.window && !p.closed {
		if err := p.answered.wait(ctx, &p.mu); err != nil {
			return err
		}
	}
	if p.closed {
		return ErrClosed
	}
	b := p.batchFor(ack, size)
	*b.events = event.Pack(*b.events).Append(e)
	if done != nil {
		b.done = append(append(b.done, make([]func(Receipt, error), b.count-len(b.done))...), done)
	}
	b.count, b.size = b.count+1, b.size+size
	p.next, p.bytes = p.next+1, p.bytes+size
	return nil
}

// envelopeBytes is more than an event's fields take beside their contents.
const envelopeBytes = 64

func (p *publisher) batchFor(ack Ack, size int) *batch {
	size += envelopeBytes
	if last := len(p.batches) - 1; last >= 0 {
		if b := p.batches[last]; b.sealed == nil && b.request.Ack == pb.Ack(ack) && b.count > 0 && len(*b.events)+size <= batchBytes {
			if cap(*b.events)-len(*b.events) < size {
				b.events = wire.Grow(b.events, min(max(size, 7*len(*b.events)), batchBytes-len(*b.events)))
			}
			return b
		}
	}
	b := &batch{events: wire.Grow(nil, max(size, wire.LeastReturned))}
	b.request.Ack, b.request.TimeUnixNano = pb.Ack(ack), time.Now().UnixNano()
	p.push(b)
	return b
}

func (p *publisher) push(b *batch) {
	b.request.Publisher, b.request.FirstSequence, b.size = p.number, p.next, batchOverhead
	p.batches, p.bytes = append(p.batches, b), p.bytes+b.size
	p.filled.notify()
	if !p.running {
		p.running = true
		p.client.running.Go(p.run)
	}
}

func (p *publisher) advertise(ctx context.Context, advert *pb.Advertisement) error {
	b := &batch{events: new([]byte), advertised: make(chan error, 1)}
	b.request.Advertise = []*pb.Advertisement{advert}
	p.mu.Lock()
	if p.closed {
		b.advertised <- ErrClosed
	} else {
		p.push(b)
	}
	p.mu.Unlock()
	select {
	case err := <-b.advertised:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (p *publisher) flush(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.flushing++
	defer func() { p.flushing-- }()
	p.filled.notify()
	if p.sent > 0 && p.sent == len(p.batches) && p.batches[p.sent-1].request.Unhurried && !p.closed {
		p.push(&batch{events: new([]byte)}) // an empty request has the answers sent at once
	}
	for last := p.next - 1; p.floor < last; {
		if err := p.answered.wait(ctx, &p.mu); err != nil {
			return fmt.Errorf("%d events are unanswered: %w", last-p.floor, err)
		}
	}
	first, count := p.refused, p.refusals
	p.refused, p.refusals = nil, 0
	if count > 1 {
		return fmt.Errorf("%d events failed, the first because: %w", count, first)
	}
	return first
}

// finish gives the oldest batch its answer, or one error for all its events.
func (p *publisher) finish(response *pb.PublishResponse, failure error) {
	p.mu.Lock()
	b := p.batches[0]
	b.seal()
	p.mu.Unlock()

	var unheard error
	unheardCount := 0
	receipt, refused := Receipt{Skipped: response.GetSkipped()}, response.GetRefused()
	if failure != nil || len(refused)+len(b.done) > 0 {
		for i := range b.count {
			err := failure
			if len(refused) > 0 && int(refused[0].Index) == i {
				err, refused = refusal(refused[0].Error.GetCode(), refused[0].Error.GetMessage()), refused[1:]
			}
			if i < len(b.done) && b.done[i] != nil {
				b.done[i](receipt, err)
			} else if err != nil {
				unheard, unheardCount = cmp.Or(unheard, err), unheardCount+1
			}
		}
	}
	if why := response.GetAdvertiseError(); why != nil {
		failure = refusal(why.Code, why.Message)
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if b.advertised != nil {
		if b.advertised <- failure; failure == nil {
			p.adverts = append(p.adverts, b.request.Advertise...)
		}
	}
	b.sealed.Free()
	p.refused, p.refusals = cmp.Or(p.refused, unheard), p.refusals+unheardCount
	p.batches[0], p.batches, p.sent = nil, p.batches[1:], max(p.sent-1, 0)
	p.bytes, p.floor = p.bytes-b.size, p.floor+uint64(b.count)
	p.answered.notify()
}

func (b *batch) seal() {
	if b.sealed == nil {
		b.sealed = mem.NewBuffer(b.events, wire.Pool)
	}
}

// close refuses further events.
func (p *publisher) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	p.answered.notify()
}
