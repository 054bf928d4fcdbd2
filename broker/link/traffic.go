package link

import (
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	peerv1 "github.com/siftbus/siftbus/proto/siftbus/peer/v1"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

// traffic is what has crossed the links to the brokers of one name.
type traffic struct {
	sent, received flow
	roundTrip      atomic.Int64
}

// maxNames bounds the counts that are kept for brokers to which there is no link any more.
const maxNames = 1024

func (m *Manager) trafficOf(name string) *traffic {
	if m.traffic[name] == nil {
		if len(m.traffic) >= maxNames+len(m.links) {
			up := m.namesUp()
			maps.DeleteFunc(m.traffic, func(name string, _ *traffic) bool { return !up[name] })
		}
		m.traffic[name] = &traffic{}
	}
	return m.traffic[name]
}

func (m *Manager) namesUp() map[string]bool {
	up := map[string]bool{}
	for _, l := range m.links {
		up[l.peer.Name] = true
	}
	return up
}

// Links describes, by name, the links that are or have been up.
func (m *Manager) Links() (links []*pb.Link) {
	m.mu.Lock()
	defer m.mu.Unlock()
	up := m.namesUp()
	for _, name := range slices.Sorted(maps.Keys(m.traffic)) {
		t := m.traffic[name]
		links = append(links, &pb.Link{
			Peer: name, Up: up[name], RoundTripMs: float64(t.roundTrip.Load()) / float64(time.Millisecond),
			EventsSent: t.sent.events.Load(), BytesSent: t.sent.bytes.Load(),
			EventsReceived: t.received.events.Load(), BytesReceived: t.received.bytes.Load(),
		})
	}
	return links
}

type flow struct{ events, bytes atomic.Uint64 }

func (f *flow) add(frame *peerv1.Frame) {
	f.bytes.Add(uint64(proto.Size(frame)))
	for _, p := range frame.Packets {
		f.events.Add(uint64(p.GetBatch().GetCount()))
	}
}
