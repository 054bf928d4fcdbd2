package link

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/siftbus/siftbus/internal/wait"
	peerv1 "github.com/siftbus/siftbus/proto/siftbus/peer/v1"
	"github.com/siftbus/siftbus/proto/wire"
	"github.com/siftbus/siftbus/routing"
)

const (
	pingInterval = 250 * time.Millisecond
	// Urgent packets are bounded by their senders' windows, so only a broken peer reaches this.
	maxUrgentBytes = 256 << 20
)

var (
	errSilent  = errors.New("the peer has gone silent")
	errClogged = errors.New("the peer is not reading")
)

// frames is either end of the Link call.
type frames interface {
	Send(*peerv1.Frame) error
	Recv() (*peerv1.Frame, error)
}

type link struct {
	stream  frames
	peer    routing.Member
	dialer  routing.Boot
	traffic *traffic
	ctx     context.Context
	close   context.CancelCauseFunc
	began   time.Time
	queued  wait.Bell

	silentPings atomic.Int32 // counted, not timed, so that a pause of our own is not held against the peer
	reading     atomic.Bool  // a frame is being handled, so the silence is ours
	lastPong    atomic.Int64
	ponged      wait.Bell

	mu             sync.Mutex
	urgent, events packets
	pingDue        bool
	pong           int64
}

type packets struct {
	waiting []*routing.Packet
	bytes   int
}

func newLink(ctx context.Context, stream frames, peer routing.Member, dialer routing.Boot) *link {
	l := &link{
		stream: stream, peer: peer, dialer: dialer, began: time.Now(), pingDue: true,
		queued: wait.NewBell(), ponged: wait.NewBell(),
	}
	l.ctx, l.close = context.WithCancelCause(ctx)
	return l
}

// run returns when the link has ended. Its reader and writer end with the stream.
func (l *link) run(router Router) error {
	go func() { l.close(l.read(router)) }()
	go func() { l.close(l.write()) }()
	tick := time.NewTicker(pingInterval)
	defer tick.Stop()
	for {
		select {
		case <-l.ctx.Done():
			return context.Cause(l.ctx)
		case <-tick.C:
			l.ping()
			if !l.reading.Load() && time.Duration(l.silentPings.Add(1))*pingInterval >= routing.LinkTimeout {
				return errSilent
			}
		}
	}
}

func (l *link) clock() int64 { return int64(time.Since(l.began)) + 1 }

func (l *link) ping() { l.update(func() { l.pingDue = true }) }

func (l *link) update(change func()) {
	l.mu.Lock()
	change()
	l.mu.Unlock()
	l.queued.Ring()
}

func (l *link) enqueue(p *routing.Packet) {
	l.update(func() {
		queue := &l.events
		if p.Urgent() {
			queue = &l.urgent
		}
		switch {
		case l.urgent.bytes > maxUrgentBytes:
			l.close(errClogged)
		case p.Urgent() || l.events.bytes < routing.LinkQueue:
			queue.waiting, queue.bytes = append(queue.waiting, p), queue.bytes+p.Size()
		}
	})
}

// flush waits for the answer to a ping, which follows the urgent packets that are queued now.
func (l *link) flush(ctx context.Context) {
	asked := l.clock()
	l.ping()
	for l.lastPong.Load() < asked {
		select {
		case <-l.ponged:
		case <-l.ctx.Done():
			return
		case <-ctx.Done():
			return
		}
	}
}

// write sends at once when the line is idle, and whatever has gathered when it is busy.
func (l *link) write() error {
	var packets []*routing.Packet
	for {
		frame := &peerv1.Frame{}
		if packets = l.next(frame, packets[:0]); len(packets) == 0 && frame.Ping == 0 && frame.Pong == 0 {
			select {
			case <-l.queued:
				continue
			case <-l.ctx.Done():
				return nil
			}
		}
		for _, p := range packets {
			frame.Packets = append(frame.Packets, encodePacket(p))
		}
		clear(packets)
		l.traffic.sent.add(frame)
		if err := l.stream.Send(frame); err != nil {
			return err
		}
	}
}

func (l *link) next(frame *peerv1.Frame, next []*routing.Packet) []*routing.Packet {
	l.mu.Lock()
	defer l.mu.Unlock()
	size := 0
	for _, queue := range []*packets{&l.urgent, &l.events} {
		for len(queue.waiting) > 0 && size < wire.BatchBytes {
			p := queue.waiting[0]
			queue.waiting[0], queue.waiting, queue.bytes = nil, queue.waiting[1:], queue.bytes-p.Size()
			next, size = append(next, p), size+p.Size()
		}
	}
	if l.pingDue && len(l.urgent.waiting) == 0 {
		frame.Ping, l.pingDue = l.clock(), false
	}
	frame.Pong, l.pong = l.pong, 0
	return next
}

// read never waits for a subscriber: the node only queues what it is given.
func (l *link) read(router Router) error {
	for {
		frame, err := l.stream.Recv()
		if err != nil {
			return err
		}
		l.reading.Store(true)
		if err := l.handle(frame, router); err != nil {
			return err
		}
		l.silentPings.Store(0)
		l.reading.Store(false)
	}
}

func (l *link) handle(frame *peerv1.Frame, router Router) error {
	l.traffic.received.add(frame)
	if frame.Pong != 0 {
		l.traffic.roundTrip.Store(l.clock() - frame.Pong)
		l.lastPong.Store(frame.Pong)
		l.ponged.Ring()
	}
	for _, message := range frame.Packets {
		p, err := decodePacket(message)
		if err == nil {
			router.Do(func(n *routing.Node) { err = n.Receive(l.peer.Boot, p) })
		}
		if err != nil {
			return err
		}
	}
	if frame.Ping != 0 {
		l.update(func() { l.pong = frame.Ping })
	}
	return nil
}
