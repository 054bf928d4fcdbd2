package network

import (
	"slices"
	"time"

	"github.com/siftbus/siftbus/filter"
	"github.com/siftbus/siftbus/routing"
)

const (
	// drainLimit is how long a broker that leaves waits for its clients and its events.
	drainLimit = 10 * time.Second
	// clientTimeout is how long a publisher stays with a broker that is frozen.
	clientTimeout = 3 * time.Second
	// clientRetry is how long a client takes to try another broker.
	clientRetry = 20 * time.Millisecond
)

// process is one run of one broker, and its node's host.
type process struct {
	routing.Member
	linkSet
	world    *world
	broker   int
	node     *routing.Node
	gossiped []bool // by place in world.processes

	repeats       routing.Repeats
	index         filter.Index[*subscription]
	subscriptions []*subscription
	streams       []*stream
	inboxes       map[inboxKey]*inbox

	ready, draining, paused, exited bool

	pauses    int
	deferred  []func()      // until it resumes
	awaiting  []func() bool // tried after each flush, until they report that they are done
	unflushed bool
}

func (w *world) start(broker int) *process {
	config := w.configs[broker]
	config.Boot = routing.Boot(w.random.Uint64() | 1)
	p := &process{Member: config.Member, world: w, broker: broker, inboxes: map[inboxKey]*inbox{}, linkSet: linkSet{
		links: map[routing.Boot]*end{}, dialing: map[routing.Boot]bool{}, wanted: map[routing.Boot]time.Duration{},
	}}
	p.node = routing.NewNode(config, p, epoch.Add(w.now))
	w.running[broker], w.byBoot[p.Boot], w.processes = p, p, append(w.processes, p)

	age := max(config.ForgetAfter, routing.DefaultForgetAfter)
	p.every(0, routing.ReviewInterval, p.review)
	p.every(time.Duration(w.random.Int64N(int64(routing.TickInterval))), routing.TickInterval, func() { p.node.Tick(epoch.Add(w.now)) })
	p.every(age, age, p.repeats.Age)
	p.await(p.node.Greeted, func() { p.ready = true })
	return p
}

// do runs f as the node's caller: now, when the process resumes, or never if it has ended.
func (p *process) do(f func()) {
	switch {
	case p.exited:
	case p.paused:
		p.deferred = append(p.deferred, f)
	default:
		p.touch()
		f()
	}
}

func (p *process) after(wait time.Duration, f func()) { p.world.after(wait, func() { p.do(f) }) }

func (p *process) every(first, interval time.Duration, f func()) {
	var repeat func()
	repeat = func() {
		f()
		p.after(interval, repeat)
	}
	p.after(first, repeat)
}

// await calls then, outside any call of the node's, once a condition holds.
func (p *process) await(holds func() bool, then func()) {
	p.awaiting = append(p.awaiting, func() bool {
		done := holds()
		if done {
			p.after(0, then)
		}
		return done
	})
}

// touch has the node flushed at the end of the clock's step.
func (p *process) touch() {
	if !p.unflushed {
		p.unflushed, p.world.unflushed = true, append(p.world.unflushed, p)
	}
}

func (p *process) flush() {
	if p.unflushed = false; p.exited || p.paused {
		return
	}
	if p.node.Flush() {
		p.after(resolution, func() {})
	}
	p.awaiting = slices.DeleteFunc(p.awaiting, func(done func() bool) bool { return done() })
}

func (p *process) Transmit(link routing.Boot, packet *routing.Packet) {
	e := p.links[link]
	if tap := p.world.plan.Tap; tap != nil && e != nil {
		packet = tap(p.broker, e.far.process.broker, packet)
	}
	if e != nil && packet != nil {
		e.transmit(packet)
	}
}

func (p *process) pause() {
	p.paused = true
	p.pauses++
	pause := p.pauses
	p.world.after(clientTimeout, func() {
		if p.paused && p.pauses == pause {
			p.dismissPublishers()
		}
	})
}

func (p *process) resume() {
	deferred := p.deferred
	p.paused, p.deferred = false, nil
	p.touch()
	for _, f := range deferred {
		p.do(f)
	}
}

// drain moves the clients away, waits for what is unanswered, says goodbye and ends.
func (p *process) drain() {
	if p.draining {
		return
	}
	w := p.world
	p.draining = true
	p.dismissPublishers()
	for _, sub := range p.subscriptions {
		sub.subscriber.homeDraining(sub)
	}
	limit := w.now + drainLimit
	p.await(func() bool {
		busy := slices.ContainsFunc(p.streams, (*stream).busy) ||
			slices.ContainsFunc(p.subscriptions, func(sub *subscription) bool { return !sub.ended })
		return !busy && p.node.Idle() || w.now >= limit
	}, func() {
		p.node.Leave()
		p.node.Flush()
		sent := w.now
		for _, e := range p.links {
			sent = max(sent, e.urgent.arrived)
		}
		p.after(sent-w.now, p.exit)
	})
}

func (p *process) exit() {
	p.exited, p.paused, p.world.running[p.broker] = true, false, nil
	p.world.record.Brokers[p.broker].Stopped = p.world.moment()
	for _, e := range p.ends() {
		e.close()
	}
	p.dismissPublishers()
	for _, s := range p.world.subscribers {
		s.homeEnded(p)
	}
	p.world.spreadNews()
}

func (p *process) dismissPublishers() {
	for _, c := range p.world.publishers {
		if c.stream != nil && c.stream.process == p {
			c.reconnect()
		}
	}
}

// connect gives a client the first broker from this one on that is up, once it takes clients.
func (w *world) connect(broker int, connected func(*process)) {
	for i := range w.running {
		if p := w.running[(broker+i)%len(w.running)]; p != nil && !p.draining && !p.paused {
			if p.ready {
				connected(p)
				return
			}
			break
		}
	}
	w.after(clientRetry, func() { w.connect(broker, connected) })
}
