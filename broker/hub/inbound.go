package hub

import (
	"cmp"
	"context"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/routing"
)

// inbox is what one broker has sent on one lane. It has a goroutine while it is not empty, so a
// subscriber that paces it holds up no link and no other sender. The sender's window bounds it.
type inbox struct{ waiting []*routing.Inbound }

type inboxKey struct {
	from routing.Boot
	lane routing.Lane
}

// accept runs under the hub's lock.
func (h *Hub) accept(in *routing.Inbound) {
	key := inboxKey{in.From, in.Lane}
	if box := h.inboxes[key]; box != nil {
		box.waiting = append(box.waiting, in)
		return
	}
	box := &inbox{}
	h.inboxes[key] = box
	go func() {
		for in != nil {
			answer := h.handle(in)
			h.Do(func(*routing.Node) {
				answer(nil)
				if in = nil; len(box.waiting) == 0 {
					delete(h.inboxes, key)
					return
				}
				in, box.waiting[0], box.waiting = box.waiting[0], nil, box.waiting[1:]
			})
		}
	}()
}

// handle delivers a batch, after sorting it if this broker is its matcher. Once answer is called
// under the hub's lock, and the other homes have answered, the sender is answered.
// Nobody can tell whom an unreadable event was for, so every subscriber here gets a gap, and the
// sender hears that this broker was skipped.
func (h *Hub) handle(in *routing.Inbound) (answer func(skipped []string)) {
	var skipped []string
	var tickets []*routing.Ticket
	waiting := 1
	answer = func(homes []string) {
		skipped = append(skipped, homes...)
		if waiting--; waiting == 0 {
			h.node.Done(in, skipped)
		}
	}
	if batch := in.Batch; batch != nil {
		h.counts.received.Add(uint64(batch.Count))
		var unreadable error
		for events := batch.Events; len(events) > 0; {
			var pass *pass
			if in.Lane == routing.ForwardLane {
				pass = h.beginPass(batch.Origin, routing.AsMatcher)
			} else {
				pass = h.beginDelivery(batch.Origin)
			}
			var err error
			events, err = pass.takeFromPeer(events)
			unreadable = cmp.Or(unreadable, err)
			pass.end(func(n *routing.Node, sorted routing.Sorted) {
				waiting++
				tickets = append(tickets, n.Send(sorted, answer))
			})
		}
		if unreadable != nil {
			h.Do(func(*routing.Node) {
				skipped = append(skipped, h.name)
				(*host)(h).Notify(routing.Notice{
					Kind: routing.Gap, Broker: h.name,
					Message: "events from another broker could not be read, and were dropped: " + describe(unreadable).Message,
				})
			})
		}
	}
	h.pace(context.Background(), tickets)
	return answer
}

func (p *pass) takeFromPeer(events event.Pack) (rest event.Pack, unreadable error) {
	for len(events) > 0 && !p.full() {
		var err error
		if _, events, err = events.Next(&p.event); err == nil {
			err = p.reader.Read(&p.event)
		}
		switch {
		case err != nil:
			unreadable = err
			p.events++
		case p.sorting:
			p.sort()
		default:
			p.match(p.origin.Order)
		}
	}
	return events, unreadable
}
