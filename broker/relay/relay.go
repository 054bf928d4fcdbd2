// Package relay is the durable topics of a broker that has no Kafka. It passes publishes and
// subscriptions to the nearest broker that has, so filters run there and only matches come back.
package relay

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"google.golang.org/grpc/status"

	"github.com/siftbus/siftbus/internal/wait"
	"github.com/siftbus/siftbus/proto/direct"
	peerv1 "github.com/siftbus/siftbus/proto/siftbus/peer/v1"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
	"github.com/siftbus/siftbus/routing"
)

// Relay is safe for many goroutines.
type Relay struct {
	ctx     context.Context
	nearest func() (routing.Member, bool)
	connect func(address string) *direct.Conn
	started sync.Once
	appends appender

	mu      sync.Mutex
	target  *target // nil while there is none
	since   time.Time
	changed chan struct{}
}

// target is the nearest broker with Kafka. Its context ends when it no longer is.
type target struct {
	routing.Member
	ctx    context.Context
	cancel context.CancelFunc
}

const (
	lookEvery = 100 * time.Millisecond
	// patience is how long work waits for some broker with Kafka before it fails.
	patience = routing.Patience
	// callTimeout leaves the other broker time to give its own answer when Kafka is slow.
	callTimeout = 25 * time.Second
)

var errNone = errors.New("no broker with Kafka is in reach")

// New returns a relay that works until ctx ends.
func New(ctx context.Context, nearest func() (routing.Member, bool), connect func(string) *direct.Conn) *Relay {
	r := &Relay{ctx: ctx, nearest: nearest, connect: connect, changed: make(chan struct{})}
	r.appends.room.L = &r.appends.mu
	return r
}

func (r *Relay) look() {
	member, found := r.nearest()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.target == nil && !found || r.target != nil && found && r.target.Boot == member.Boot {
		return
	}
	if r.target != nil {
		r.target.cancel()
	}
	if r.target, r.since = nil, time.Now(); found {
		r.target = &target{Member: member}
		r.target.ctx, r.target.cancel = context.WithCancel(r.ctx)
	}
	close(r.changed)
	r.changed = make(chan struct{})
}

// find returns the target. If there has been none for a while it fails at once.
func (r *Relay) find() (*target, error) {
	r.started.Do(func() {
		r.since = time.Now()
		r.look()
		go func() {
			for wait.For(r.ctx, lookEvery) {
				r.look()
			}
		}()
	})
	for {
		r.mu.Lock()
		t, left, changed := r.target, patience-time.Since(r.since), r.changed
		r.mu.Unlock()
		if t != nil {
			return t, nil
		}
		select {
		case <-changed:
		case <-time.After(left):
			return nil, errNone
		case <-r.ctx.Done():
			return nil, errNone
		}
	}
}

// dial returns a connection to the target, which the caller closes.
func (r *Relay) dial() (*target, *direct.Conn, error) {
	t, err := r.find()
	if err != nil {
		return nil, nil, err
	}
	return t, r.connect(t.Address), nil
}

func (t *target) failure(err error) error {
	if t.ctx.Err() != nil {
		return fmt.Errorf("broker %s, which has Kafka, is no longer the nearest in reach", t.Name)
	}
	return fmt.Errorf("broker %s, which has Kafka: %s", t.Name, status.Convert(err).Message())
}

// Groups describes the groups on durable topics.
func (r *Relay) Groups(ctx context.Context, name string, _ []string) ([]*pb.Group, error) {
	t, conn, err := r.dial()
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	answer, err := peerv1.NewPeerServiceClient(conn).Groups(ctx, &peerv1.GroupsRequest{Name: name})
	if err != nil {
		return nil, t.failure(err)
	}
	return answer.Groups, nil
}
