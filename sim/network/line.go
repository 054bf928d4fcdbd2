package network

import (
	"cmp"
	"time"

	"github.com/siftbus/siftbus/routing"
)

// line is the way from one broker to another, which outlasts their links and their runs.
type line struct {
	Wire
	cut     bool
	slower  time.Duration
	stuck   []*end // those whose packets wait for it to heal
	linked  bool
	traffic Traffic
}

func (w *world) line(from, to int) *line {
	l := w.lines[[2]int{from, to}]
	if l == nil {
		l = &line{Wire: DefaultWire}
		if w.plan.Wire != nil {
			l.Wire = w.plan.Wire(from, to)
		}
		w.lines[[2]int{from, to}] = l
	}
	return l
}

func (w *world) wire(l *line) Wire {
	if !w.formed {
		return Wire{Delay: resolution}
	}
	return Wire{Delay: l.Delay + l.slower, Bandwidth: l.Bandwidth, Queue: cmp.Or(l.Queue, routing.LinkQueue)}
}

// open reports whether two brokers can hear each other.
func (w *world) open(a, b int) bool {
	there, back := w.lines[[2]int{a, b}], w.lines[[2]int{b, a}]
	return (there == nil || !there.cut) && (back == nil || !back.cut)
}

func (w *world) roundTrip(a, b int) time.Duration {
	return w.wire(w.line(a, b)).Delay + w.wire(w.line(b, a)).Delay
}

func (l *line) heal() {
	stuck := l.stuck
	l.cut, l.slower, l.stuck = false, 0, nil
	for _, e := range stuck {
		held := e.held
		e.held = nil
		for _, packet := range held {
			e.arrive(packet, 0)
		}
	}
}

// end is one broker's end of a link. As on TCP, packets are never lost while the link lasts: those
// on a line that is cut wait until it heals, or one of the ends gives up.
type end struct {
	process *process
	far     *end
	line    *line
	dialed  bool

	urgent, events queue
	held           []*routing.Packet
	silence        time.Duration
	closed         bool
	closedAt       time.Duration
	broken         bool // what is on the wire is lost too
}

// queue says when the last packet of one urgency will have left, and arrived.
type queue struct{ left, arrived time.Duration }

// These cross a link as urgent packets do, and are not counted.
var ping, hangUp = &routing.Packet{}, &routing.Packet{}

func (e *end) transmit(packet *routing.Packet) {
	w := e.process.world
	wire, size := w.wire(e.line), packet.Size()
	if wire.Bandwidth > 0 && !packet.Urgent() && (e.events.left-w.now).Seconds()*wire.Bandwidth >= float64(wire.Queue) {
		return
	}
	if w.formed {
		e.line.traffic.count(packet, size)
	} else {
		w.record.Formation.count(packet, size)
	}
	e.send(packet, size)
}

// send works out when a packet arrives. An urgent one waits only for others that are urgent, and
// its time on the wire is charged to the events that come after it.
func (e *end) send(packet *routing.Packet, size int) {
	w := e.process.world
	wire, busy := w.wire(e.line), time.Duration(0)
	if wire.Bandwidth > 0 {
		busy = time.Duration(float64(size) / wire.Bandwidth * float64(time.Second))
	}
	q := &e.events
	q.left = max(q.left, w.now) + busy
	if packet.Urgent() {
		q = &e.urgent
		q.left = max(q.left, w.now) + busy
	}
	q.arrived = max(q.arrived, e.urgent.arrived, q.left+wire.Delay)
	w.add(q.arrived, task{from: e, packet: packet, left: q.left})
}

// arrive takes a packet that this end sent to the far one.
func (e *end) arrive(packet *routing.Packet, left time.Duration) {
	switch far := e.far; {
	case far.closed || packet != hangUp && (e.broken || e.closed && left > e.closedAt):
	case e.line.cut:
		if e.held = append(e.held, packet); len(e.held) == 1 {
			e.line.stuck = append(e.line.stuck, e)
		}
	case far.process.paused:
		far.process.do(func() { far.receive(packet) })
	default:
		far.receive(packet)
	}
}

func (e *end) receive(packet *routing.Packet) {
	switch e.silence = 0; {
	case e.closed || packet == ping:
	case packet == hangUp:
		e.process.dropLink(e)
	default:
		if e.process.touch(); e.process.node.Receive(e.far.process.Boot, packet) != nil {
			e.process.dropLink(e)
		}
	}
}

// close loses what has not yet left, and tells the far end.
func (e *end) close() {
	e.closed, e.closedAt = true, e.process.world.now
	e.send(hangUp, 0)
}

func (e *end) reset() {
	for _, side := range []*end{e, e.far} {
		side.broken = true
		side.process.do(func() { side.process.dropLink(side) })
	}
}
