package hub

import (
	"context"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter"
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

const (
	// claimWait is how long a publisher waits for the other brokers' filters when it starts, which
	// spares its first events being flooded. It is far more than a round trip usually takes.
	claimWait = 250 * time.Millisecond
	// maxAdverts is how many advertisements of one stream are heeded.
	maxAdverts = 512
)

// announce tells the overlay what a stream is about to publish.
func (p *Publisher) announce(ctx context.Context, events event.Pack, request *pb.PublishRequest, reply *Reply) {
	if p.started && len(request.Advertise) == 0 {
		return
	}
	var filters []*filter.Filter
	for _, a := range request.Advertise[:min(len(request.Advertise), maxAdverts-len(p.adverts))] {
		f, err := compile(a.Topic, a.Filter)
		if err == nil {
			err = p.grant.CheckPublish(a.Topic)
		}
		if err != nil {
			reply.response.AdvertiseError = describe(err)
			continue
		}
		filters = append(filters, f)
	}
	var first event.Event
	_, _, err := events.Next(&first)
	automatic := err == nil && len(filters)+len(p.adverts) == 0 && !p.hub.isDurable(first.Topic) &&
		event.CheckTopic(first.Topic) == nil && p.grant.CheckPublish(first.Topic) == nil
	p.started = true

	claimed := make(chan struct{})
	p.hub.Do(func(n *routing.Node) {
		for _, f := range filters {
			p.adverts = append(p.adverts, n.Advertise(f))
		}
		if automatic {
			n.Publishing(first.Topic)
		}
		n.WhenClaimed(func() { close(claimed) })
	})
	select {
	case <-claimed:
	case <-time.After(claimWait):
	case <-ctx.Done():
	}
}
