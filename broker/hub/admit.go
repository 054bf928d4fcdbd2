package hub

import (
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/siftbus/siftbus/event"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
	"github.com/siftbus/siftbus/routing"
)

// incoming is a client's batch, as far as it has been read.
type incoming struct {
	routing.Origin
	events event.Pack // those still to read
	taken  int
	first  uint64
	time   time.Time
	ack    pb.Ack
	resent bool // its events have been admitted before
	role   routing.Role

	durable bool // the topic of the event that was last admitted is
	kept    kept
}

// admit gives the pass's event its id and time, reads it, and reports why it must be refused.
func (p *Publisher) admit(batch *incoming, pass *pass) error {
	e := &pass.event
	if batch.resent {
		return pass.reader.Read(e)
	}
	e.ID.Publisher, e.ID.Sequence = batch.Publisher, batch.first+uint64(batch.taken)
	if e.Time.IsZero() {
		e.Time = batch.time
	}
	if e.Topic != p.topic || e.Topic == "" {
		if err := event.CheckTopic(e.Topic); err != nil {
			return err
		}
		if err := p.grant.CheckPublish(e.Topic); err != nil {
			return err
		}
		p.topic, p.sample, batch.durable = e.Topic, p.hub.samples.of(e.Topic), p.hub.isDurable(e.Topic)
	}
	if batch.ack == pb.Ack_ACK_DURABLE && !batch.durable {
		return fmt.Errorf("%w: %q is a live topic, and cannot give a durable acknowledgement", errBadRequest, e.Topic)
	}
	if err := p.hub.read(&pass.reader, e); err != nil {
		return err
	}
	if err := p.grant.CheckEvent(&pass.reader); err != nil {
		return err
	}
	if batch.durable && e.Raw {
		if err := p.checkAsStored(*e, &pass.reader); err != nil {
			return err
		}
	}
	p.hub.samples.offer(p.sample, e)
	return p.account.spend(p.grant)
}

// read checks a client's event against the limits, and reads its body.
func (h *Hub) read(r *event.Reader, e *event.Event) error {
	if size := e.Size(); size > h.limits.EventBytes {
		return fmt.Errorf("an event of %d bytes is %w of %d bytes", size, errLimit, h.limits.EventBytes)
	}
	// These are protobuf strings, and one that is not UTF-8 would end a stock subscriber's stream.
	if e.ID.Given != "" && !utf8.ValidString(e.ID.Given) {
		return fmt.Errorf("the id: %w", event.ErrUTF8)
	}
	for i := range e.Headers {
		if !utf8.ValidString(e.Headers[i].Name) {
			return fmt.Errorf("the name of a header: %w", event.ErrUTF8)
		}
	}
	r.MaxDepth = h.limits.EventDepth
	err := r.Read(e)
	r.MaxDepth = anyDepth
	return err
}

// Read checks an event as Publish would, and returns a reader for it.
func (h *Hub) Read(e *event.Event) (*event.Reader, error) {
	if err := event.CheckTopic(e.Topic); err != nil {
		return nil, err
	}
	r := &event.Reader{}
	return r, h.read(r, e)
}
