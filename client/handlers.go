package client

import "sync"

// calls is what handlers are due, which they get once the subscriber's lock is let go.
type calls struct {
	list   []call
	events []Event
}

type call struct {
	to     *Subscription
	event  int // in events, unless there is a notice
	notice error
}

var spareCalls = sync.Pool{New: func() any { return &calls{} }}

func (sb *subscriber) due() *calls {
	if sb.calls == nil {
		sb.calls = spareCalls.Get().(*calls)
	}
	return sb.calls
}

// addEvent notes an event for a handler. Unless it is new, it is the one that was added last.
func (c *calls) addEvent(to *Subscription, e *Event, isNew bool) {
	if isNew {
		c.events = append(c.events, *e)
	}
	c.list = append(c.list, call{to: to, event: len(c.events) - 1})
}

func (c *calls) addNotice(to *Subscription, notice error) {
	c.list = append(c.list, call{to: to, notice: notice})
}

// unlock lets go of the lock, and runs the handlers that are due. Only the receiver calls it.
func (sb *subscriber) unlock() {
	due := sb.calls
	sb.calls = nil
	sb.mu.Unlock()
	if due == nil {
		return
	}
	for _, c := range due.list {
		switch s := c.to; {
		case s.closed.Load():
		case c.notice != nil:
			s.position.handNotice(c.notice)
			s.handle(Event{}, c.notice)
		default:
			if s.position != nil {
				s.position.hand(&due.events[c.event])
			}
			s.handle(due.events[c.event], nil)
		}
	}
	clear(due.list)
	clear(due.events)
	due.list, due.events = due.list[:0], due.events[:0]
	spareCalls.Put(due)
}
