package hub

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/siftbus/siftbus/broker/auth"
	"github.com/siftbus/siftbus/event"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
	"github.com/siftbus/siftbus/routing"
)

// Publisher is one stream of events from a client. Its methods are for one goroutine.
type Publisher struct {
	hub     *Hub
	grant   *auth.Grant
	account *account

	number, scoped uint64 // the client's publisher number, and what it is known as
	own, sequence  uint64 // for a client that does not number its events
	started        bool
	adverts        []func()
	topic          string // the last one that passed its checks
	sample         *sample

	// mu keeps events in order while some are sent again.
	mu         sync.Mutex
	assignment uint64
	open       []*openTicket // under the hub's lock
	oldestOpen atomic.Uint64 // the first event of open[0], which may yet be sent again
}

type openTicket struct {
	*routing.Ticket
	reply *Reply
}

// NewPublisher starts a stream, which must be closed.
func (h *Hub) NewPublisher(grant *auth.Grant) *Publisher {
	return &Publisher{hub: h, grant: grant, account: h.accounts.open(grant), own: rand.Uint64() | 1}
}

// Close ends the stream. Its events still reach their homes.
func (p *Publisher) Close() {
	p.hub.accounts.close(p.account)
	if len(p.adverts) > 0 {
		p.hub.Do(func(*routing.Node) {
			for _, withdraw := range p.adverts {
				withdraw()
			}
		})
	}
}

// Publish takes a batch: the events, and the request's other fields. It keeps none of their bytes.
// It returns when they are on their way, later if a destination needs time to catch up. An error
// means that the encoding is broken or the events are too many, and the stream should end.
func (p *Publisher) Publish(ctx context.Context, events event.Pack, request *pb.PublishRequest) (*Reply, error) {
	if err := checkCount(events); err != nil {
		return nil, err
	}
	reply := newReply(request.Ack)
	p.topic = "" // its sample may have been given up since the last batch
	p.announce(ctx, events, request, reply)

	batch := &incoming{events: events, role: routing.AsEntry, ack: request.Ack, time: time.Now()}
	if request.TimeUnixNano != 0 {
		batch.time = time.Unix(0, request.TimeUnixNano)
	}
	if request.Ack == pb.Ack_ACK_COMPLETE {
		batch.role = routing.AsPatientEntry
	}
	number := request.Publisher
	batch.first, batch.Floor = max(request.FirstSequence, 1), request.Floor
	if number == 0 {
		number, batch.first = p.own, p.sequence+1
		batch.Floor = cmp.Or(p.oldestOpen.Load(), batch.first) - 1
	}
	reply.first = batch.first
	batch.Publisher = p.scope(number)

	p.mu.Lock()
	tickets, err := p.route(batch, reply)
	p.mu.Unlock()
	p.sequence += uint64(batch.taken)
	reply.response.Accepted = uint32(batch.taken - reply.refused)
	p.hub.counts.published.Add(uint64(reply.response.Accepted))
	p.hub.counts.refused.Add(uint64(reply.refused))
	if batch.kept.events != nil {
		p.hub.keep(batch.kept, reply)
	}
	reply.release()
	p.hub.pace(ctx, tickets)
	return reply, err
}

// scope ties a publisher number to the client's name, so that nobody else can use up its ids.
func (p *Publisher) scope(number uint64) uint64 {
	if number != p.number {
		sum := sha256.Sum256(binary.BigEndian.AppendUint64([]byte(p.grant.Name), number))
		p.number, p.scoped = number, binary.BigEndian.Uint64(sum[:])|1
	}
	return p.scoped
}

// route matches a batch and sends it on, in as many passes as it takes.
func (p *Publisher) route(batch *incoming, reply *Reply) (tickets []*routing.Ticket, err error) {
	for len(batch.events) > 0 && err == nil {
		pass := p.hub.beginPass(batch.Origin, batch.role)
		if pass.assignment != p.assignment {
			pass.end(nil)
			p.resend()
			continue
		}
		for len(batch.events) > 0 && !pass.full() && err == nil {
			if _, batch.events, err = batch.events.Next(&pass.event); err != nil {
				break
			}
			if refusal := p.admit(batch, pass); refusal != nil {
				reply.refuse(batch.taken, describe(refusal))
				pass.events++
			} else if batch.durable {
				batch.keep(&pass.event)
				pass.events++
			} else {
				pass.sort()
			}
			batch.taken++
		}
		pass.end(func(n *routing.Node, sorted routing.Sorted) {
			tickets = append(tickets, p.send(n, sorted, reply))
		})
	}
	return tickets, err
}

func (p *Publisher) send(n *routing.Node, sorted routing.Sorted, reply *Reply) *routing.Ticket {
	open := &openTicket{reply: reply}
	p.open, p.hub.unanswered[p] = append(p.open, open), struct{}{}
	p.oldestOpen.Store(p.open[0].reply.first)
	reply.hold()
	open.Ticket = n.Send(sorted, func(skipped []string) {
		p.forget(open)
		reply.answer(skipped)
	})
	if n.Assignment() != p.assignment {
		go p.followAssignment()
	}
	return open.Ticket
}

func (p *Publisher) forget(open *openTicket) {
	if i := slices.Index(p.open, open); i == 0 {
		p.open[0], p.open = nil, p.open[1:]
	} else {
		p.open = slices.Delete(p.open, i, i+1)
	}
	if len(p.open) == 0 {
		delete(p.hub.unanswered, p)
		p.oldestOpen.Store(0)
	} else {
		p.oldestOpen.Store(p.open[0].reply.first)
	}
}

// followAssignment resends for a publisher that may have nothing new to publish.
func (p *Publisher) followAssignment() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.resend()
}

// resend sends everything unanswered again, in order, if events have new matchers.
func (p *Publisher) resend() {
	var batches []*routing.Batch
	var recalled []*openTicket
	p.hub.Do(func(n *routing.Node) {
		if n.Assignment() == p.assignment {
			return
		}
		p.assignment = n.Assignment()
		for _, open := range p.open {
			if batch := n.Recall(open.Ticket); batch != nil {
				batches, recalled = append(batches, batch), append(recalled, open)
			}
		}
	})
	for i, batch := range batches {
		// They were whole the first time.
		_, _ = p.route(&incoming{Origin: batch.Origin, events: batch.Events, role: routing.AsEntry, resent: true}, recalled[i].reply)
		p.hub.Do(func(*routing.Node) {
			p.forget(recalled[i])
			recalled[i].reply.answer(nil)
		})
	}
}

// pace holds a publisher back while its events' destinations have much to catch up on.
func (h *Hub) pace(ctx context.Context, tickets []*routing.Ticket) {
	if len(tickets) > 0 {
		h.Await(ctx, func(*routing.Node) bool { return !slices.ContainsFunc(tickets, (*routing.Ticket).Crowded) })
	}
}
