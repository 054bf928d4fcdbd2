package relay

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/siftbus/siftbus/bridge/durable/feed"
	"github.com/siftbus/siftbus/internal/wait"
	"github.com/siftbus/siftbus/proto/cursor"
	peerv1 "github.com/siftbus/siftbus/proto/siftbus/peer/v1"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
	"github.com/siftbus/siftbus/proto/wire"
)

// follower is a feed that is carried by a stream to the target. It keeps each subscription's
// cursor, and resumes there on the next stream, so its client notices no change of broker.
type follower struct {
	relay  *Relay
	client feed.Client
	sink   feed.Sink
	ctx    context.Context
	close  context.CancelFunc
	toSend wait.Bell

	mu            sync.Mutex
	subscriptions map[uint64]*subscription
	leaving       map[uint64]bool // members of groups that wait for NOTICE_KIND_LEFT
	toAsk         []*subscription
	outbox        *pb.SubscribeRequest // acknowledgements and ends
}

type subscription struct {
	inForce, wanted *feed.Request // what has been confirmed, and what waits for its answer
	asked           *feed.Request // what the current stream has yet to answer
	since           time.Time     // when it was first wanted
	cursor          cursor.Cursor
	broken, told    bool // it is not on the current stream; its client knows of the delay
}

const (
	retryAfter = time.Second
	// maxAcks bounds those that wait to be sent. Past it, their events come again.
	maxAcks = 1 << 16
)

// Follow returns a feed with no subscriptions yet.
func (r *Relay) Follow(_ string, client feed.Client, sink feed.Sink) feed.Feed {
	f := &follower{
		relay: r, client: client, sink: sink, toSend: wait.NewBell(),
		subscriptions: map[uint64]*subscription{}, leaving: map[uint64]bool{}, outbox: &pb.SubscribeRequest{},
	}
	f.ctx, f.close = context.WithCancel(r.ctx)
	go func() {
		for again := true; again; again = wait.For(f.ctx, lookEvery) {
			f.restart(f.converse())
		}
	}()
	return f
}

func (f *follower) Close() { f.close() }

// change runs edit under the lock, and has what it leaves to send sent.
func (f *follower) change(edit func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	edit()
	if len(f.toAsk)+len(f.outbox.Acknowledge)+len(f.outbox.Unsubscribe) > 0 {
		f.toSend.Ring()
	}
}

func (f *follower) Subscribe(requests []feed.Request) {
	f.change(func() {
		for _, r := range requests {
			s := cmp.Or(f.subscriptions[r.Id], &subscription{since: time.Now()})
			f.subscriptions[r.Id], s.wanted, f.toAsk = s, &r, append(f.toAsk, s)
		}
	})
}

func (f *follower) Unsubscribe(id uint64) {
	f.change(func() {
		if s := f.subscriptions[id]; s != nil {
			if s.inForce != nil && s.inForce.Group != "" {
				if f.leaving[id] = true; s.broken {
					f.abandon(id, errNone)
				}
			}
			delete(f.subscriptions, id)
			*s, f.outbox.Unsubscribe = subscription{}, append(f.outbox.Unsubscribe, id)
		}
	})
}

func (f *follower) abandon(id uint64, cause error) {
	delete(f.leaving, id)
	f.sink.Notify(feed.Failure(id, true, feed.Unavailable(cause)))
}

func (f *follower) Acknowledge(ack *pb.Acknowledgement) {
	f.change(func() {
		if len(f.outbox.Acknowledge) < maxAcks {
			f.outbox.Acknowledge = append(f.outbox.Acknowledge, ack)
		}
	})
}

// converse runs one stream, and returns why it ended.
func (f *follower) converse() error {
	t, conn, err := f.relay.dial()
	if err != nil {
		return err
	}
	defer conn.Close()
	var sender sync.WaitGroup
	defer sender.Wait()
	ctx, cancel := context.WithCancel(f.ctx)
	defer cancel()
	defer context.AfterFunc(t.ctx, cancel)()
	stream, err := peerv1.NewPeerServiceClient(conn).Follow(ctx)
	if err == nil {
		err = stream.Send(&peerv1.FollowRequest{Client: f.client.Name, GrantFilter: f.client.GrantFilter})
	}
	if err == nil {
		sender.Go(func() { f.send(ctx, stream) })
	}
	for err == nil {
		err = f.receive(ctx, stream)
	}
	return t.failure(err)
}

func (f *follower) send(ctx context.Context, stream grpc.ClientStream) {
	for {
		var request *pb.SubscribeRequest
		f.change(func() { request = f.nextRequest() })
		if proto.Size(request) > 0 && stream.SendMsg(&peerv1.FollowRequest{Request: request}) != nil {
			return
		}
		select {
		case <-f.toSend:
		case <-ctx.Done():
			return
		}
	}
}

// nextRequest asks one thing at a time of each subscription, since answers name only its id.
func (f *follower) nextRequest() *pb.SubscribeRequest {
	request := f.outbox
	if f.outbox = (&pb.SubscribeRequest{}); len(request.Unsubscribe) > 0 {
		return request // an id that has been ended may be wanted anew
	}
	for size := 0; len(f.toAsk) > 0 && size < wire.BatchBytes; f.toAsk[0], f.toAsk = nil, f.toAsk[1:] {
		s := f.toAsk[0]
		if s.asked != nil {
			continue
		}
		if s.asked = s.wanted; s.broken {
			s.asked = s.inForce
		}
		if s.asked != nil {
			asked := proto.CloneOf(s.asked.Subscription)
			asked.Cursor = cmp.Or(s.cursor.String(), asked.Cursor)
			request.Subscribe, size = append(request.Subscribe, asked), size+proto.Size(asked)
		}
	}
	return request
}

// restart readies the subscriptions for the next stream, and refuses those that have waited too long.
func (f *follower) restart(cause error) {
	f.change(func() {
		f.toAsk, f.outbox = nil, &pb.SubscribeRequest{}
		for id := range f.leaving {
			f.abandon(id, cause)
		}
		var delayed []uint64
		for id, s := range f.subscriptions {
			hopeless := errors.Is(cause, errNone) || time.Since(s.since) > patience
			switch {
			case s.inForce == nil && hopeless:
				delete(f.subscriptions, id)
				f.sink.Notify(feed.Failure(id, false, feed.Unavailable(cause)))
				continue
			case s.inForce == nil:
			case !s.broken:
				s.broken, s.since = true, time.Now()
			case hopeless && !s.told:
				s.told, delayed = true, append(delayed, id)
			}
			s.asked, f.toAsk = nil, append(f.toAsk, s)
		}
		if len(delayed) > 0 {
			f.sink.Notify(feed.Reach(delayed, cause))
		}
	})
}
