package hub

import (
	"slices"

	"github.com/siftbus/siftbus/bridge/durable/feed"
	"github.com/siftbus/siftbus/event"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

// Store keeps the durable topics: it is Kafka, or a relay to a broker that has it.
type Store interface {
	// Append stores events and keeps their bytes. Within a bounded time it calls done, once, with
	// those that failed.
	Append(events event.Pack, done func([]*pb.Refusal))
	// Follow returns a feed of one topic, which must be closed.
	Follow(topic string, client feed.Client, sink feed.Sink) feed.Feed
}

// UseStore must be called before the hub has clients.
func (h *Hub) UseStore(store Store) { h.store = store }

// Durable lists, sorted, the topics that are known to be durable. The caller must not change it.
func (h *Hub) Durable() []string { return *h.durable.Load() }

func (h *Hub) isDurable(topic string) bool {
	_, found := slices.BinarySearch(h.Durable(), topic)
	return found
}

// learnDurable runs under the hub's lock, when the node's list has grown.
func (h *Hub) learnDurable() {
	h.durable.Store(new(h.node.Durable()))
	for s := range h.subscribers {
		go s.takeInNewTopics()
	}
}

// OfferSample offers an event that has been read from the store to the samples.
func (h *Hub) OfferSample(e *event.Event) { h.samples.offer(h.samples.of(e.Topic), e) }

// checkAsStored holds a raw event to the grant as it will be read back. Kafka keeps no mark on it,
// so a body that is a JSON object is then read as one.
func (p *Publisher) checkAsStored(e event.Event, r *event.Reader) error {
	if e.Raw = false; p.grant.Filter == nil || p.hub.read(r, &e) != nil {
		return nil
	}
	return p.grant.CheckEvent(r)
}

// kept is the events of a batch that are for the store.
type kept struct {
	events  event.Pack
	indexes []uint32 // their places in the batch
}

func (batch *incoming) keep(e *event.Event) {
	if batch.kept.events == nil {
		batch.kept.events = make(event.Pack, 0, e.Size()+min(2*len(batch.events), 1<<20)+len(e.Topic)+64)
	}
	batch.kept.events, batch.kept.indexes = batch.kept.events.Append(e), append(batch.kept.indexes, uint32(batch.taken))
}

// keep hands events to the store, and has the reply wait for them.
func (h *Hub) keep(k kept, reply *Reply) {
	if reply.waits {
		reply.hold()
		h.store.Append(k.events, func(failed []*pb.Refusal) {
			reply.fail(k, failed)
			reply.release()
		})
		return
	}
	// A publisher that does not wait still hears of what fails at once.
	failures := make(chan []*pb.Refusal, 1)
	h.store.Append(k.events, func(failed []*pb.Refusal) { failures <- failed })
	select {
	case failed := <-failures:
		reply.fail(k, failed)
	default:
	}
}

func (r *Reply) fail(k kept, failed []*pb.Refusal) {
	for _, f := range failed {
		r.refuse(int(k.indexes[f.Index]), f.Error)
	}
	r.response.Accepted -= uint32(len(failed))
}
