package network

import (
	"slices"
	"time"
)

// joinDelay is how long gossip takes to spread the news of a broker that is alive.
const joinDelay = 200 * time.Millisecond

func (w *world) apply(c Change) {
	for _, b := range c.Brokers {
		if c.Kind < Cut {
			w.changeBroker(c, b)
			continue
		}
		for other := range w.running {
			if slices.Contains(c.Others, other) || len(c.Others) == 0 && !slices.Contains(c.Brokers, other) {
				w.changeLines(c, b, other)
			}
		}
	}
	w.spreadNews()
}

func (w *world) changeBroker(c Change, b int) {
	p := w.running[b]
	if c.Kind == SetPolicy {
		w.configs[b].Policy = c.Policy
	}
	switch {
	case p == nil:
		if c.Kind == Start {
			// It learns the members from a seed, before they hear of it.
			w.start(b).hear(w.islands(), false)
		}
	case c.Kind == Crash:
		p.exit()
	case c.Kind == Leave:
		p.do(p.drain)
	case c.Kind == Pause:
		p.pause()
	case c.Kind == Resume:
		p.resume()
	case c.Kind == SetPolicy:
		p.do(func() { p.node.SetPolicy(c.Policy) })
	}
}

func (w *world) changeLines(c Change, a, b int) {
	there, back := w.line(a, b), w.line(b, a)
	switch c.Kind {
	case Cut:
		there.cut, back.cut = true, true
	case CutOneWay:
		there.cut = true
	case Slow:
		there.slower, back.slower = c.Delay, c.Delay
	case Heal:
		there.heal()
		back.heal()
	case Reset:
		if p, q := w.running[a], w.running[b]; p != nil && q != nil && p.links[q.Boot] != nil {
			p.links[q.Boot].reset()
		}
	}
}

func (w *world) spreadNews() {
	w.after(joinDelay, func() { w.gossip(false) })
	w.after(w.plan.GossipDelay, func() { w.gossip(true) })
}

// gossip tells each broker who is alive and, if deaths is set, who no longer is.
func (w *world) gossip(deaths bool) {
	islands := w.islands()
	for _, p := range w.running {
		if p != nil && !p.paused {
			p.hear(islands, deaths)
		}
	}
}

func (p *process) hear(islands []int, deaths bool) {
	for i, other := range p.world.processes {
		if i == len(p.gossiped) {
			p.gossiped = append(p.gossiped, false)
		}
		alive := !other.exited && islands[other.broker] == islands[p.broker]
		if other != p && alive != p.gossiped[i] && (alive || deaths) {
			p.gossiped[i] = alive
			p.node.Gossip(other.Member, alive)
			p.touch()
		}
	}
}

// islands gives the same number to brokers that can gossip, directly or through others.
func (w *world) islands() []int {
	islands := make([]int, len(w.running))
	awake := func(b int) bool { return w.running[b] != nil && !w.running[b].paused }
	for first := range islands {
		if islands[first] != 0 {
			continue
		}
		islands[first] = first + 1
		for queue := []int{first}; len(queue) > 0 && awake(first); queue = queue[1:] {
			for b := range islands {
				if islands[b] == 0 && awake(b) && w.open(queue[0], b) {
					islands[b], queue = first+1, append(queue, b)
				}
			}
		}
	}
	return islands
}
