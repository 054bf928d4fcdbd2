package network

import (
	"time"

	"github.com/siftbus/siftbus/filter"
	"github.com/siftbus/siftbus/routing"
)

// subscriber is a client with one subscription. When its home drains it subscribes elsewhere,
// and holds back what comes from there until the old home has finished.
type subscriber struct {
	world  *world
	place  int
	broker int

	homes      []*subscription // the one that it listens to, then those that it is moving to
	connecting bool
	lostHome   bool
	done       bool
	earlier    map[int32]bool // the events from its earlier homes

	confirmed bool
	waiters   []func()
}

// subscription is a subscriber at one home.
type subscription struct {
	subscriber  *subscriber
	process     *process
	handle      filter.Handle
	interest    routing.Interest
	confirmedAt time.Time
	ended       bool

	finishing bool
	held      []Entry
}

func (s *subscriber) connect() {
	if s.connecting {
		return
	}
	s.connecting = true
	s.world.connect(s.broker, func(p *process) {
		if s.connecting = false; s.done {
			return
		}
		sub, f := &subscription{subscriber: s, process: p}, s.world.plan.Subscriptions[s.place].Filter
		s.broker, s.homes, p.subscriptions = p.broker, append(s.homes, sub), append(p.subscriptions, sub)
		p.touch()
		sub.handle = p.index.Add(f, sub)
		sub.interest = p.node.Subscribe(f, sub.confirm)
	})
}

func (sub *subscription) confirm(c routing.Confirmation) {
	s, w := sub.subscriber, sub.subscriber.world
	if sub.ended || s.done {
		return
	}
	sub.confirmedAt = c.At
	s.receive(sub, Entry{Kind: Subscribed, Broker: int32(sub.process.broker)})
	for _, name := range c.Without {
		s.receive(sub, Entry{Kind: Unreachable, Broker: int32(w.places[name])})
	}
	for _, old := range s.homes {
		if old == sub {
			break
		}
		old.finish()
	}
	for _, waiter := range s.waiters {
		w.after(0, waiter)
	}
	s.confirmed, s.waiters = true, nil
}

// finish has a home end the subscription after all that has been matched for it.
func (sub *subscription) finish() {
	if sub.finishing {
		return
	}
	sub.finishing = true
	s, p := sub.subscriber, sub.process
	p.after(0, func() {
		p.node.Barrier(func(complete bool) {
			if !complete {
				s.receive(sub, Entry{Kind: Gap, Broker: -1})
			}
			p.after(0, func() {
				sub.end()
				s.moveOn()
			})
		})
	})
}

func (sub *subscription) end() {
	if !sub.ended {
		sub.ended = true
		sub.process.index.Remove(sub.handle)
		sub.process.node.Unsubscribe(sub.interest)
	}
}

func (s *subscriber) unsubscribe() {
	s.reportLostHome()
	s.log(Entry{Kind: Unsubscribed, Broker: -1})
	for _, sub := range s.homes {
		sub.process.do(sub.end)
	}
	s.done, s.homes = true, nil
}

func (s *subscriber) receive(from *subscription, entry Entry) {
	switch {
	case s.done || from.ended:
	case from != s.homes[0]:
		if entry.Kind == Unreachable || entry.Kind == CaughtUp {
			entry.Moment = s.world.moment()
		}
		from.held = append(from.held, entry)
	default:
		s.log(entry)
	}
}

func (s *subscriber) log(entry Entry) {
	if entry.Kind == Delivered && s.earlier[entry.Event] {
		return
	}
	stream := &s.world.record.Streams[s.place]
	if !entry.Happened() {
		entry.Moment = s.world.moment()
	}
	*stream = append(*stream, entry)
	if entry.Kind == Subscribed {
		s.reportLostHome()
	}
}

func (s *subscriber) reportLostHome() {
	if s.lostHome {
		s.lostHome = false
		s.log(Entry{Kind: HomeLost, Broker: -1})
	}
}

// moveOn leaves the homes that have ended, and listens to the next.
func (s *subscriber) moveOn() {
	for len(s.homes) > 0 && (s.homes[0].ended || s.homes[0].process.exited) {
		s.earlier = map[int32]bool{}
		for _, entry := range s.world.record.Streams[s.place] {
			s.earlier[entry.Event] = s.earlier[entry.Event] || entry.Kind == Delivered
		}
		s.lostHome = s.lostHome || !s.homes[0].ended && s.confirmed
		if s.homes = s.homes[1:]; len(s.homes) > 0 {
			for _, entry := range s.homes[0].held {
				s.log(entry)
			}
		}
	}
}

func (s *subscriber) homeDraining(sub *subscription) {
	if len(s.homes) > 0 && s.homes[len(s.homes)-1] == sub {
		s.world.after(clientRetry, s.connect)
	}
}

func (s *subscriber) homeEnded(p *process) {
	if len(s.homes) > 0 && s.homes[len(s.homes)-1].process == p && !p.draining {
		s.world.after(clientRetry, s.connect)
	}
	s.moveOn()
}

func (w *world) whenConfirmed(subscriptions []int, then func()) {
	for i, place := range subscriptions {
		if s := w.subscribers[place]; !s.confirmed {
			s.waiters = append(s.waiters, func() { w.whenConfirmed(subscriptions[i:], then) })
			return
		}
	}
	then()
}

var noticeEntries = map[routing.NoticeKind]EntryKind{
	routing.Gap: Gap, routing.Unreachable: Unreachable, routing.CaughtUp: CaughtUp, routing.Gone: Gone,
}

func (p *process) Notify(notice routing.Notice) {
	entry := Entry{Kind: noticeEntries[notice.Kind], Broker: int32(p.world.places[notice.Broker])}
	for _, sub := range p.subscriptions {
		if !sub.confirmedAt.IsZero() && notice.Concerns(sub.confirmedAt) {
			sub.subscriber.receive(sub, entry)
		}
	}
}
