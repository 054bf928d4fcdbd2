package network

import (
	"container/heap"
	"time"

	"github.com/siftbus/siftbus/routing"
)

// resolution is the step of the virtual clock. A broker flushes once for all that reaches it in
// one step.
const resolution = 10 * time.Microsecond

// epoch is when every run begins.
var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// clock is the things that are yet to happen. Those of one step happen in the order given.
type clock struct {
	now   time.Duration
	steps map[time.Duration]*page // the last page of each
	times earliestFirst
	spare []*page
}

// page is some of a step's tasks. A step's pages form a ring, and are reused.
type page struct {
	tasks []task
	next  *page
}

const pageTasks = 32

// task is a function to call or, as that would cost an allocation for each, a packet's arrival.
type task struct {
	call   func()
	from   *end
	packet *routing.Packet
	left   time.Duration // when it was all on the wire
}

func (c *clock) after(wait time.Duration, call func()) { c.add(c.now+wait, task{call: call}) }

func (c *clock) add(at time.Duration, t task) {
	at = (max(at, c.now) + resolution - 1) / resolution * resolution
	last := c.steps[at]
	if last == nil || len(last.tasks) == pageTasks {
		fresh := c.newPage()
		if fresh.next = fresh; last == nil {
			heap.Push(&c.times, at)
		} else {
			fresh.next, last.next = last.next, fresh
		}
		last, c.steps[at] = fresh, fresh
	}
	last.tasks = append(last.tasks, t)
}

func (c *clock) newPage() (p *page) {
	if len(c.spare) == 0 {
		return &page{tasks: make([]task, 0, pageTasks)}
	}
	p, c.spare = c.spare[len(c.spare)-1], c.spare[:len(c.spare)-1]
	return p
}

// advance runs the next step, unless it is past the limit.
func (c *clock) advance(limit time.Duration) bool {
	if len(c.times) == 0 || c.times[0] > limit {
		c.now = limit
		return false
	}
	c.now = heap.Pop(&c.times).(time.Duration)
	last := c.steps[c.now]
	delete(c.steps, c.now)
	p := last.next
	for last.next = nil; p != nil; p = p.next {
		for _, t := range p.tasks {
			if t.call != nil {
				t.call()
			} else {
				t.from.arrive(t.packet, t.left)
			}
		}
		clear(p.tasks)
		p.tasks, c.spare = p.tasks[:0], append(c.spare, p)
	}
	return true
}

type earliestFirst []time.Duration

func (q earliestFirst) Len() int           { return len(q) }
func (q earliestFirst) Less(i, j int) bool { return q[i] < q[j] }
func (q earliestFirst) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *earliestFirst) Push(x any)        { *q = append(*q, x.(time.Duration)) }
func (q *earliestFirst) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
