package link

import (
	"context"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	peerv1 "github.com/siftbus/siftbus/proto/siftbus/peer/v1"
	"github.com/siftbus/siftbus/routing"
)

const handshakeTimeout = 2 * time.Second

// dial opens a link and runs it until it ends.
func (m *Manager) dial(ctx context.Context, member routing.Member) (linked bool, err error) {
	conn := m.connect(member.Address)
	defer conn.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	timeout := time.AfterFunc(handshakeTimeout, cancel)
	var peer routing.Member
	stream, err := peerv1.NewPeerServiceClient(conn).Link(ctx)
	if err == nil {
		peer, err = m.greet(ctx, stream)
	}
	timeout.Stop()
	if conn.Refused() || err == nil && peer.Boot != member.Boot {
		m.refused(member.Boot)
	}
	if err != nil {
		return false, err
	}
	// Another run of the broker may have its address now, and is worth a link before gossip says so.
	if peer.Boot != member.Boot && (peer.Name != member.Name || m.linkedTo(peer.Boot)) {
		return false, errDuplicate
	}
	return true, m.run(ctx, stream, peer, m.self.Boot)
}

func (m *Manager) refused(boot routing.Boot) {
	m.router.Do(func(n *routing.Node) { n.Refused(boot) })
	m.ended(boot)
}

func (m *Manager) linkedTo(boot routing.Boot) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.links[boot] != nil
}

// isRejection tells a fault in the set-up, which an operator must hear of, from a broker that is down.
func isRejection(err error) bool {
	code := status.Code(err)
	return code == codes.Unauthenticated || code == codes.PermissionDenied || code == codes.Unimplemented ||
		err != nil && strings.Contains(err.Error(), "tls:")
}

// greet exchanges the hellos with which a link starts. If it fails, the caller must end the stream.
func (m *Manager) greet(ctx context.Context, stream frames) (routing.Member, error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	// Nothing interrupts a server's Recv but its handler's return, so that cannot wait in it.
	var peer routing.Member
	done := make(chan error, 1)
	go func() {
		var err error
		peer, err = m.exchangeHellos(stream)
		done <- err
	}()
	select {
	case err := <-done:
		return peer, err
	case <-ctx.Done():
		return routing.Member{}, status.FromContextError(ctx.Err()).Err()
	}
}

func (m *Manager) exchangeHellos(stream frames) (routing.Member, error) {
	// If sending fails, receiving tells why.
	_ = stream.Send(&peerv1.Frame{Hello: EncodeMember(m.self)})
	frame, err := stream.Recv()
	if err != nil {
		return routing.Member{}, err
	}
	peer := decodeMember(frame.Hello)
	if peer.Boot == 0 || peer.Boot == m.self.Boot || peer.Name == "" {
		return peer, status.Error(codes.InvalidArgument, "a link starts with a hello from another broker")
	}
	return peer, nil
}

// Presence is what asking at a member's address shows.
type Presence int

const (
	Unknown Presence = iota // no answer
	Present
	Absent // the host answered, and the member is not there
)

// Find asks whether a member is at its address.
func (m *Manager) Find(ctx context.Context, member routing.Member) Presence {
	conn := m.connect(member.Address)
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	answer, err := peerv1.NewPeerServiceClient(conn).Identify(ctx, &peerv1.IdentifyRequest{})
	switch {
	case err == nil && decodeMember(answer.Member).Boot == member.Boot:
		return Present
	case err == nil || conn.Refused():
		return Absent
	}
	return Unknown
}

// checkCrashed finds out whether a link ended because the peer's process did. A dying process
// closes its listener a moment after its connections, hence the few tries.
func (m *Manager) checkCrashed(peer routing.Member) {
	ctx, cancel := context.WithTimeout(m.ctx, 500*time.Millisecond)
	defer cancel()
	for ctx.Err() == nil {
		switch m.Find(ctx, peer) {
		case Present:
			return
		case Absent:
			m.refused(peer.Boot)
			return
		case Unknown:
			time.Sleep(firstRetry)
		}
	}
}
