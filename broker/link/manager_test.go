package link

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/siftbus/siftbus/proto/direct"
	peerv1 "github.com/siftbus/siftbus/proto/siftbus/peer/v1"
	"github.com/siftbus/siftbus/routing"
)

// rig is a manager and its node. With no dial options, it can reach nobody by itself.
type rig struct {
	*Manager
	t    *testing.T
	lock sync.Mutex
	node *routing.Node
}

const ownBoot = 5

func newRig(t *testing.T) *rig {
	t.Helper()
	self := routing.Member{Name: "self", Boot: ownBoot}
	r := &rig{t: t, Manager: NewManager(self, func(address string) *direct.Conn { return direct.NewConn(address, direct.Options{}) }, slog.New(slog.DiscardHandler))}
	r.node = routing.NewNode(routing.Config{Member: self, Neighbors: []string{"nobody"}}, host{r.Manager}, time.Now())
	go r.Run(t.Context(), r, func(routing.Boot) {})
	t.Cleanup(func() { time.Sleep(firstRetry) }) // for checkCrashed, on the test's own clock
	return r
}

func (r *rig) Do(f func(*routing.Node)) {
	r.lock.Lock()
	defer r.lock.Unlock()
	f(r.node)
	r.node.Flush()
}

type host struct{ *Manager }

func (host) Accept(*routing.Inbound) {}
func (host) Notify(routing.Notice)   {}
func (host) Reassigned()             {}

// pipe is a stream from a peer that reads everything. As in gRPC, it ends when Accept returns.
type pipe struct {
	grpc.ServerStream
	ctx    context.Context
	frames chan *peerv1.Frame
	ended  chan error
}

func (p *pipe) Send(*peerv1.Frame) error { return p.ctx.Err() }

func (p *pipe) Recv() (*peerv1.Frame, error) {
	select {
	case frame := <-p.frames:
		return frame, nil
	case <-p.ctx.Done():
		return nil, p.ctx.Err()
	}
}

func (r *rig) accept(frames ...*peerv1.Frame) *pipe {
	ctx, cancel := context.WithCancel(context.Background())
	p := &pipe{ctx: ctx, frames: make(chan *peerv1.Frame, len(frames)), ended: make(chan error, 1)}
	for _, frame := range frames {
		p.frames <- frame
	}
	go func() {
		defer cancel()
		p.ended <- r.Accept(r.t.Context(), p)
	}()
	synctest.Wait()
	return p
}

func (r *rig) up() (names []string) {
	for _, l := range r.Links() {
		if l.Up {
			names = append(names, l.Peer)
		}
	}
	return names
}

func hello(name string, boot uint64) *peerv1.Frame {
	return &peerv1.Frame{Hello: &peerv1.Member{Name: name, Boot: boot}}
}

func TestALinkNeedsAHello(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		if err := <-r.accept().ended; status.Code(err) != codes.DeadlineExceeded {
			t.Errorf("silence: %v", err)
		}
		for _, first := range []*peerv1.Frame{{Ping: 1}, hello("", 1), hello("a", 0), hello("a", ownBoot)} {
			if err := <-r.accept(first).ended; status.Code(err) != codes.InvalidArgument {
				t.Errorf("%v: %v", first, err)
			}
		}
	})
}

func TestANewLinkReplacesTheOldAndEndsInSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		old, fresh := r.accept(hello("a", 1)), r.accept(hello("a", 1))
		if err := <-old.ended; !errors.Is(err, errDuplicate) || len(r.up()) != 1 {
			t.Errorf("the old link ended with %v, and %q are up", err, r.up())
		}
		if err := <-fresh.ended; !errors.Is(err, errSilent) || len(r.up()) != 0 {
			t.Errorf("the new link ended with %v, and %q are up", err, r.up())
		}
	})
}

func TestAMalformedPacketEndsOnlyItsLink(t *testing.T) {
	all := &peerv1.Filter{Topic: ">"}
	update := func(u *peerv1.Update) *peerv1.Packet {
		return &peerv1.Packet{Control: &peerv1.Control{Updates: []*peerv1.Update{u}}}
	}
	region := func(r *peerv1.Region) *peerv1.Packet {
		return &peerv1.Packet{Control: &peerv1.Control{Claim: &peerv1.Claim{Regions: []*peerv1.Region{r}}}}
	}
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.accept(hello("sound", 1))
		for name, packet := range map[string]*peerv1.Packet{
			"no such lane":        {Lane: 256},
			"ack of no such lane": {Acks: []*peerv1.Ack{{Lane: 257}}},
			"nameless state":      {States: []*peerv1.State{{}}},
			"cut-off event":       {Lane: 2, Batch: &peerv1.Batch{Events: []byte{10, 9, 1}}},
			"urgent batch":        {Batch: &peerv1.Batch{}},
			"picks of no batch":   {To: []*peerv1.Stamp{{Boot: 1, Picks: []byte{1}}}},
			"no filter":           update(&peerv1.Update{}),
			"bad pattern":         update(&peerv1.Update{Filter: &peerv1.Filter{Topic: "a..b"}}),
			"no such op":          update(&peerv1.Update{Op: 256, Filter: all}),
			"empty region":        region(&peerv1.Region{}),
			"bad field":           region(&peerv1.Region{Filter: all, Cells: &peerv1.Cells{Field: "a +", Hashed: 2}}),
			"no slices":           region(&peerv1.Region{Filter: all, Cells: &peerv1.Cells{Field: "a"}}),
			"too many slices":     region(&peerv1.Region{Filter: all, Cells: &peerv1.Cells{Field: "a", Hashed: 1 << 30}}),
		} {
			err := <-r.accept(hello("broken", 2), &peerv1.Frame{Packets: []*peerv1.Packet{packet}}).ended
			if !errors.Is(err, routing.ErrBadPacket) || !slices.Equal(r.up(), []string{"sound"}) {
				t.Errorf("%s: the link ended with %v, and %q are up", name, err, r.up())
			}
		}
	})
}
