package client

import (
	"context"
	"errors"
	"slices"
	"time"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"

	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
	"github.com/siftbus/siftbus/proto/wire"
)

// run keeps a Publish stream open. Each new one starts with the batches that are unanswered.
func (p *publisher) run() {
	c := p.client
	var retry backoff
	for again := false; ; again = true {
		s, err := c.brokers.reopen(c.ctx, pb.BrokerService_Publish_FullMethodName, again)
		if err != nil {
			p.failAll(err)
			return
		}
		if err := p.converse(s); c.ctx.Err() == nil && err != nil {
			retry.after(c, s.connection, err)
		}
	}
}

// failAll fails what is unanswered. The next event starts a new stream.
func (p *publisher) failAll(cause error) {
	for {
		p.mu.Lock()
		p.running = len(p.batches) > 0
		done := !p.running
		p.mu.Unlock()
		if done {
			return
		}
		p.finish(nil, cause)
	}
}

// converse returns nil if the stream ended because its broker is draining.
func (p *publisher) converse(s *stream) error {
	sending, stopSending := context.WithCancel(s.ctx)
	sent := make(chan struct{})
	defer func() {
		stopSending()
		s.close()
		<-sent
	}()
	p.mu.Lock()
	p.sent = 0
	adverts := slices.Clone(p.adverts)
	p.mu.Unlock()
	go func() {
		defer close(sent)
		if len(adverts) == 0 || s.SendMsg(&pb.PublishRequest{Advertise: adverts}) == nil {
			p.sendBatches(sending, s)
		}
	}()

	for skip := len(adverts) > 0; ; {
		var response pb.PublishResponse
		switch err := s.RecvMsg(&response); {
		case err != nil && sending.Err() != nil && s.ctx.Err() == nil:
			return nil
		case err != nil:
			return s.failure(err)
		case response.Draining:
			stopSending()
		case skip:
			skip = false
		case p.expectsAnswer():
			p.finish(&response, nil)
		default:
			return s.failure(errors.New("it answered a batch that was not sent"))
		}
	}
}

func (p *publisher) expectsAnswer() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.sent > 0
}

func (p *publisher) sendBatches(ctx context.Context, s *stream) {
	for {
		message, err := p.nextMessage(ctx)
		if err != nil {
			_ = s.CloseSend()
			return
		}
		if s.SendMsg(message) != nil {
			return // receiving tells why
		}
	}
}

// gatherWait lets a batch fill while the broker has a whole one yet to answer. The socket would
// take it at once, but it would only wait there.
const gatherWait = 2 * time.Millisecond

// nextMessage waits for a batch that is not yet on the stream, and encodes its PublishRequest.
func (p *publisher) nextMessage(ctx context.Context) (mem.BufferSlice, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.sent == len(p.batches) || ctx.Err() != nil {
		if err := p.filled.wait(ctx, &p.mu); err != nil {
			return nil, err
		}
	}
	if ahead := p.bytes - p.batches[p.sent].size; p.sent == len(p.batches)-1 && ahead > batchBytes && p.flushing == 0 {
		gathering, stop := context.WithTimeout(ctx, gatherWait)
		_ = p.filled.wait(gathering, &p.mu)
		stop()
	}
	b := p.batches[p.sent]
	b.request.Floor = p.floor
	b.request.Unhurried = len(b.done) == 0 && b.count > 0 && p.flushing == 0 && p.bytes < min(p.client.window/4, wire.BatchBytes)
	rest, err := proto.Marshal(&b.request)
	if err != nil {
		return nil, err
	}
	p.sent++
	b.seal()
	b.sealed.Ref()
	return mem.BufferSlice{b.sealed, mem.SliceBuffer(rest)}, nil
}
