package hub

import (
	"context"
	"time"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
	"github.com/siftbus/siftbus/routing"
)

// maxAdverts is how many advertisements of one stream are heeded.
const maxAdverts = 512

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
	case <-time.After(routing.ClaimWait):
	case <-ctx.Done():
	}
}
