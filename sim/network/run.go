package network

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/routing"
)

// world is one run.
type world struct {
	clock
	plan   *Plan
	record *Record
	random *rand.Rand
	formed bool
	origin time.Duration // the plan's time zero
	turn   uint64

	configs   []routing.Config
	places    map[string]int
	running   []*process // by broker; nil while it is down
	processes []*process // all that have ever run
	byBoot    map[routing.Boot]*process
	lines     map[[2]int]*line
	unflushed []*process

	publishers  []*publisher
	subscribers []*subscriber

	// Scratch for the one pass that runs at a time.
	event   event.Event
	reader  event.Reader
	sorter  routing.Sorter
	matches []*subscription
}

// Run carries out a plan, which it does not change. It fails only if the plan fails its Check.
func Run(plan Plan) (*Record, error) {
	if err := plan.Check(); err != nil {
		return nil, err
	}
	plan.GossipDelay = cmp.Or(plan.GossipDelay, 5*time.Second)
	w := &world{
		clock: clock{steps: map[time.Duration]*page{}},
		plan:  &plan, random: rand.New(rand.NewPCG(plan.Seed, 0)),
		record: &Record{
			Brokers: make([]BrokerRecord, len(plan.Brokers)),
			Events:  make([]EventRecord, len(plan.Events)),
			Streams: make([][]Entry, len(plan.Subscriptions)),
		},
		places: map[string]int{}, running: make([]*process, len(plan.Brokers)),
		byBoot: map[routing.Boot]*process{}, lines: map[[2]int]*line{},
	}
	w.form()
	w.runUntil(w.origin + w.schedule() + cmp.Or(plan.Settle, 5*time.Second))
	w.finish()
	return w.record, nil
}

func (w *world) runUntil(limit time.Duration) {
	for w.advance(limit) {
		for i := 0; i < len(w.unflushed); i++ {
			w.unflushed[i].flush()
		}
		w.unflushed = w.unflushed[:0]
	}
}

// form starts the brokers, and runs until they have nothing more to say. Meanwhile all lines are
// alike and take next to no time, so news arrives in rounds, a large overlay computes few paths,
// and a long one is not probed while it waits.
func (w *world) form() {
	for i, b := range w.plan.Brokers {
		b.Explicit = len(b.Neighbors) > 0
		w.configs, w.places[b.Name] = append(w.configs, b.Config), i
		if !b.Late {
			w.start(i)
		}
	}
	w.gossip(true)
	const longest = time.Minute
	for before := int64(-1); before != w.record.Formation.Bytes() && w.now < longest; {
		before = w.record.Formation.Bytes()
		w.runUntil(w.now + 2*routing.ReviewInterval)
	}
	w.formed, w.origin = true, w.now
}

// schedule puts the plan on the clock, and returns the time of the last thing in it.
func (w *world) schedule() (last time.Duration) {
	at := func(when time.Duration, call func()) {
		last = max(last, when)
		w.after(when, call)
	}
	for _, change := range w.plan.Changes {
		at(change.At, func() { w.apply(change) })
	}
	for i, plan := range w.plan.Subscriptions {
		s := &subscriber{world: w, place: i, broker: plan.Home}
		w.subscribers = append(w.subscribers, s)
		if at(plan.From, s.connect); plan.Until != 0 {
			at(plan.Until, s.unsubscribe)
		}
	}
	for i, plan := range w.plan.Publishers {
		c := &publisher{world: w, id: uint64(i + 1), plan: plan, broker: plan.Entry}
		w.publishers = append(w.publishers, c)
		if len(plan.Advertise) > 0 {
			if at(plan.From, c.advertise); plan.Until != 0 {
				at(plan.Until, c.withdraw)
			}
		}
	}
	events := w.plan.Events
	for first, end := 0, 0; first < len(events); first = end {
		e := &events[first]
		var awaits []int
		for ; end < len(events) && events[end].At == e.At && events[end].Publisher == e.Publisher; end++ {
			awaits = append(awaits, events[end].Awaits...)
		}
		from, to := first, end
		at(e.At, func() { w.whenConfirmed(awaits, func() { w.publishers[e.Publisher].publish(from, to) }) })
	}
	return last
}

func (w *world) moment() Moment {
	w.turn++
	return Moment{At: w.now - w.origin, Turn: w.turn}
}

// jitter is how long a goroutine takes to be run.
func (w *world) jitter() time.Duration {
	if w.plan.Jitter <= 0 || w.random.IntN(2) == 0 {
		return 0
	}
	return time.Duration(w.random.Int64N(int64(w.plan.Jitter)))
}

func (w *world) finish() {
	r := w.record
	for _, pair := range slices.SortedFunc(maps.Keys(w.lines), func(a, b [2]int) int { return slices.Compare(a[:], b[:]) }) {
		a, b := pair[0], pair[1]
		l := w.lines[pair]
		r.Traffic = r.Traffic.Plus(l.traffic)
		r.Brokers[a].Sent = r.Brokers[a].Sent.Plus(l.traffic)
		r.Brokers[b].Received = r.Brokers[b].Received.Plus(l.traffic)
		if l.linked && a < b {
			r.Links = append(r.Links, LinkRecord{A: a, B: b, AToB: l.traffic, BToA: w.line(b, a).traffic})
		}
	}
	for i, p := range w.running {
		if p == nil {
			continue
		}
		b := &r.Brokers[i]
		b.Running, b.Report = true, p.node.Report()
		members := b.Report.Members
		b.Report.Members = nil
		for _, m := range members {
			if !m.Reachable {
				b.Report.Members = append(b.Report.Members, m)
			}
		}
		b.Peers = len(members) - len(b.Report.Members) - 1
	}
}
