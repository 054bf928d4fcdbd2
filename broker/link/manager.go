// Package link keeps the gRPC streams between brokers: it dials those that routing wants, accepts
// any, notices within moments when one dies, and moves packets over them.
package link

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/siftbus/siftbus/internal/wait"
	"github.com/siftbus/siftbus/proto/direct"
	peerv1 "github.com/siftbus/siftbus/proto/siftbus/peer/v1"
	"github.com/siftbus/siftbus/routing"
)

// Router gives its caller the node, one caller at a time.
type Router interface{ Do(func(*routing.Node)) }

const (
	firstRetry = 20 * time.Millisecond
	lastRetry  = 300 * time.Millisecond
)

// Manager holds one broker's links.
type Manager struct {
	self    routing.Member
	connect func(address string) *direct.Conn
	log     *slog.Logger
	review  wait.Bell
	running sync.WaitGroup

	open   chan struct{} // closed once Run has set what follows
	ctx    context.Context
	router Router
	ended  func(routing.Boot)

	// mu is taken inside the router's lock, never around it.
	mu      sync.Mutex
	links   map[routing.Boot]*link
	dialing map[routing.Boot]bool
	wanted  map[routing.Boot]time.Time // when each was last wanted
	traffic map[string]*traffic        // by the peer's name
}

// NewManager returns a manager with no links. It connects anew for each try, since gRPC would
// otherwise back off for minutes.
func NewManager(self routing.Member, connect func(address string) *direct.Conn, log *slog.Logger) *Manager {
	return &Manager{
		self: self, connect: connect, log: log, review: wait.NewBell(), open: make(chan struct{}),
		links: map[routing.Boot]*link{}, dialing: map[routing.Boot]bool{},
		wanted: map[routing.Boot]time.Time{}, traffic: map[string]*traffic{},
	}
}

// Run keeps the links that the router wants until ctx is done. It calls ended for a member that
// is no longer at its address.
func (m *Manager) Run(ctx context.Context, router Router, ended func(routing.Boot)) {
	m.ctx, m.router, m.ended = ctx, router, ended
	close(m.open)
	tick := time.NewTicker(routing.ReviewInterval)
	defer tick.Stop()
	for ctx.Err() == nil {
		m.dialWanted(ctx)
		select {
		case <-tick.C:
		case <-m.review:
		case <-ctx.Done():
		}
	}
	m.running.Wait()
}

// Review has the manager look at once at which links are wanted.
func (m *Manager) Review() { m.review.Ring() }

func (m *Manager) dialWanted(ctx context.Context) {
	var wanted []routing.Member
	m.router.Do(func(n *routing.Node) { wanted = n.Wanted() })
	now := time.Now()
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, member := range wanted {
		m.wanted[member.Boot] = now
		if m.links[member.Boot] == nil && !m.dialing[member.Boot] {
			m.dialing[member.Boot] = true
			m.running.Go(func() { m.keepDialing(ctx, member) })
		}
	}
	for boot, last := range m.wanted {
		if now.Sub(last) > routing.Linger {
			delete(m.wanted, boot)
			if l := m.links[boot]; l != nil && l.dialer == m.self.Boot {
				l.close(errUnwanted)
			}
		}
	}
}

var (
	errUnwanted  = errors.New("the link is no longer wanted")
	errDuplicate = errors.New("there is already a link")
)

// keepDialing runs a link to a member for as long as one is wanted and there is no other.
func (m *Manager) keepDialing(ctx context.Context, member routing.Member) {
	var lastError string
	for retry := firstRetry; m.stillNeeded(ctx, member.Boot); retry = min(2*retry, lastRetry) {
		linked, err := m.dial(ctx, member)
		if linked {
			retry = firstRetry
		} else if isRejection(err) && err.Error() != lastError {
			lastError = err.Error()
			m.log.Warn("cannot link to a broker", "peer", member.Name, "address", member.Address, "error", err)
		}
		wait.For(ctx, retry/2+rand.N(retry/2))
	}
}

func (m *Manager) stillNeeded(ctx context.Context, boot routing.Boot) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if ctx.Err() == nil && m.links[boot] == nil && time.Since(m.wanted[boot]) < 3*routing.ReviewInterval {
		return true
	}
	delete(m.dialing, boot)
	return false
}

// Accept runs a link that another broker has dialed, until it ends.
func (m *Manager) Accept(ctx context.Context, stream grpc.BidiStreamingServer[peerv1.Frame, peerv1.Frame]) error {
	select {
	case <-m.open:
	case <-ctx.Done():
		return ctx.Err()
	}
	peer, err := m.greet(ctx, stream)
	if err != nil {
		return err
	}
	return m.run(ctx, stream, peer, peer.Boot)
}

// run makes a stream the link to a peer.
func (m *Manager) run(ctx context.Context, stream frames, peer routing.Member, dialer routing.Boot) error {
	l := newLink(ctx, stream, peer, dialer)
	defer l.close(nil)
	added := false
	m.router.Do(func(n *routing.Node) {
		if added = m.add(l); added {
			n.LinkUp(peer)
		}
	})
	if !added {
		return errDuplicate
	}
	m.log.Debug("link up", "peer", peer.Name)
	err := l.run(m.router)
	removed := false
	m.router.Do(func(n *routing.Node) {
		if removed = m.remove(l); removed {
			n.LinkDown(peer.Boot)
		}
	})
	if errors.Is(err, routing.ErrBadPacket) {
		m.log.Warn("ended a link that carried a malformed packet", "peer", peer.Name, "error", err)
	}
	if removed {
		m.log.Debug("link down", "peer", peer.Name, "cause", err)
		m.Review()
		go m.checkCrashed(peer)
	}
	return err
}

// add settles which link stays when both ends dial at once: the one from the lower boot id.
func (m *Manager) add(l *link) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if old := m.links[l.peer.Boot]; old != nil {
		if old.dialer < l.dialer {
			return false
		}
		old.close(errDuplicate)
	}
	m.links[l.peer.Boot], l.traffic = l, m.trafficOf(l.peer.Name)
	return true
}

func (m *Manager) remove(l *link) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	current := m.links[l.peer.Boot] == l
	if current {
		delete(m.links, l.peer.Boot)
	}
	return current
}

// Transmit queues a packet on a link, if it is up.
func (m *Manager) Transmit(to routing.Boot, p *routing.Packet) {
	m.mu.Lock()
	l := m.links[to]
	m.mu.Unlock()
	if l != nil {
		l.enqueue(p)
	}
}

// Flush waits until the peers have received what is queued for them now, or ctx is done.
func (m *Manager) Flush(ctx context.Context) {
	var flushed sync.WaitGroup
	m.mu.Lock()
	for _, l := range m.links {
		flushed.Go(func() { l.flush(ctx) })
	}
	m.mu.Unlock()
	flushed.Wait()
}
