package network

import (
	"container/heap"
	"time"

	"github.com/siftbus/siftbus/routing"
)

// Resolution is the step of the virtual clock. A broker flushes once for all that reaches it in
// one step.
const Resolution = 10 * time.Microsecond

// epoch is when every run begins.
var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// clock is the things that are yet to happen. Those of one step happen in the order given.
type clock struct {
	now   time.Duration
	steps map[time.Duration]*step
	times earliestFirst
	spare []*step
}

type step struct{ tasks []task }

// task is a function to call or, as that would cost an allocation for each, a packet's arrival.
type task struct {
	call   func()
	from   *end
	packet *routing.Packet
	left   time.Duration // when it was all on the wire
}

func (c *clock) after(wait time.Duration, call func()) { c.add(c.now+wait, task{call: call}) }

func (c *clock) add(at time.Duration, t task) {
	at = (max(at, c.now) + Resolution - 1) / Resolution * Resolution
	s := c.steps[at]
	if s == nil {
		if last := len(c.spare) - 1; last >= 0 {
			s, c.spare = c.spare[last], c.spare[:last]
		} else {
			s = &step{}
		}
		c.steps[at] = s
		heap.Push(&c.times, at)
	}
	s.tasks = append(s.tasks, t)
}

// keptTasks is the most room that a step keeps for reuse.
const keptTasks = 1024

// advance runs the next step, unless it is past the limit.
func (c *clock) advance(limit time.Duration) bool {
	if len(c.times) == 0 || c.times[0] > limit {
		c.now = limit
		return false
	}
	c.now = heap.Pop(&c.times).(time.Duration)
	s := c.steps[c.now]
	delete(c.steps, c.now)
	for _, t := range s.tasks {
		if t.call != nil {
			t.call()
		} else {
			t.from.arrive(t.packet, t.left)
		}
	}
	if cap(s.tasks) <= keptTasks {
		clear(s.tasks)
		s.tasks, c.spare = s.tasks[:0], append(c.spare, s)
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
