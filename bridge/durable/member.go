package durable

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/siftbus/siftbus/bridge/durable/feed"
	"github.com/siftbus/siftbus/internal/wait"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

// member is one subscription in a group, and one member of the Kafka consumer group of that name.
// It keeps polling however slow its subscriber is, so only a broker's death looks like one to Kafka.
type member struct {
	feed.Request
	connection *connection
	topic      *topic
	settings   GroupSettings
	ctx        context.Context
	stop       context.CancelCauseFunc
	changed    wait.Bell
	topicID    atomic.Pointer[[16]byte] // nil until it has looked
	client     *kgo.Client
	confirmed  atomic.Bool

	committing sync.Mutex // so that an older position is never committed over a newer one
	commitErr  error      // of the last commit, under that lock

	mu sync.Mutex
	tasks
}

var errLeft = errors.New("the member has left")

// join runs under the topic's lock.
func (c *connection) join(request feed.Request) {
	t, s := c.topic, c.topic.store
	if limit := s.settings.Groups.Members; s.members.Add(1) > int64(limit) {
		s.members.Add(-1)
		c.sink.Notify(feed.Failure(request.Id, false, &pb.Error{
			Code: pb.ErrorCode_ERROR_CODE_LIMIT, Message: fmt.Sprintf("over the limit of %d members of groups a broker", limit),
		}))
		return
	}
	m := &member{Request: request, connection: c, topic: t, settings: s.settings.Groups, changed: wait.NewBell()}
	m.partitions = map[int32]*partition{}
	m.ctx, m.stop = context.WithCancelCause(s.ctx)
	c.members[m.Id], t.members[m] = m, struct{}{}
	s.spawn(func() {
		m.stop(m.run())
		t.mu.Lock()
		defer t.mu.Unlock()
		if delete(t.members, m); c.members[m.Id] == m {
			delete(c.members, m.Id)
		}
		s.members.Add(-1)
		m.sayWhy(context.Cause(m.ctx))
	})
}

func (m *member) notify(notice *pb.Notice) {
	notice.Subscriptions = []uint64{m.Id}
	m.connection.sink.Notify(notice)
}

func (m *member) sayWhy(cause error) {
	switch s := m.topic.store; {
	case errors.Is(cause, errLeft) && m.commitErr == nil:
		m.notify(&pb.Notice{Kind: pb.NoticeKind_NOTICE_KIND_LEFT})
	case errors.Is(cause, errLeft):
		m.notify(feed.Failure(m.Id, true, s.describe(fmt.Errorf("the last acknowledgements were not committed: %w", m.commitErr))))
	case errors.Is(cause, kerr.InconsistentGroupProtocol):
		m.notify(feed.Failure(m.Id, m.confirmed.Load(), &pb.Error{
			Code:    pb.ErrorCode_ERROR_CODE_BAD_REQUEST,
			Message: fmt.Sprintf("the group %q has members with another topic or filter, and has one filter at a time", m.Group),
		}))
	default:
		m.notify(feed.Failure(m.Id, m.confirmed.Load(), s.describe(cause)))
	}
}

// oneFilter names the balancer after what the member reads. Kafka takes into a group only those
// that share a balancer with its members, so it keeps the group to one filter, across all brokers.
type oneFilter struct {
	kgo.GroupBalancer
	name string
}

func (b oneFilter) ProtocolName() string { return b.name }

func (m *member) balancer() kgo.GroupBalancer {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", m.topic.name, strings.TrimSpace(m.Filter), m.connection.client.GrantFilter))
	return oneFilter{kgo.CooperativeStickyBalancer(), fmt.Sprintf("siftbus-%x", sum[:12])}
}

func (m *member) run() (err error) {
	if err := m.saveStart(); err != nil {
		return err
	}
	session, rebalance := time.Duration(m.settings.SessionTimeout), time.Duration(m.settings.AckTimeout)+30*time.Second
	m.mu.Lock()
	m.client, err = m.topic.store.newClient(consuming(
		kgo.ConsumerGroup(m.Group), kgo.ConsumeTopics(m.topic.name), kgo.Balancers(m.balancer()),
		kgo.SessionTimeout(session), kgo.HeartbeatInterval(250*time.Millisecond), kgo.RebalanceTimeout(rebalance),
		kgo.DisableAutoCommit(), kgo.BlockRebalanceOnPoll(),
		kgo.FetchMaxWait(250*time.Millisecond), // a partition that is resumed waits for the current fetch
		kgo.OnPartitionsAssigned(m.assigned), kgo.AdjustFetchOffsetsFn(m.begin),
		kgo.OnPartitionsRevoked(m.revoked), kgo.OnPartitionsLost(m.lost),
	)...)
	m.mu.Unlock()
	if err != nil {
		return err
	}
	defer time.AfterFunc(2*rebalance, func() {
		if !m.confirmed.Load() {
			m.stop(errors.New("the group did not take the member in time"))
		}
	}).Stop()
	var helpers sync.WaitGroup
	helpers.Go(m.send)
	helpers.Go(func() {
		for wait.For(m.ctx, time.Duration(m.settings.CommitEvery)) {
			m.commit(m.client)
		}
	})
	m.poll()
	helpers.Wait()
	m.commit(m.client)
	m.client.Close()
	return nil
}

func (m *member) poll() {
	d := m.topic.store.newDecoder()
	for m.ctx.Err() == nil {
		m.client.PollFetches(m.ctx).EachPartition(func(fetched kgo.FetchTopicPartition) {
			m.take(&d, fetched.FetchPartition)
			refused := errors.Is(fetched.Err, kerr.InconsistentGroupProtocol)
			if refused || fetched.Err != nil && m.topic.store.describe(fetched.Err).Code != pb.ErrorCode_ERROR_CODE_UNAVAILABLE {
				m.stop(fetched.Err)
			}
		})
		m.client.AllowRebalance()
		d.count(&m.topic.counts)
	}
}

func (m *member) assigned(context.Context, *kgo.Client, map[string][]int32) {
	if m.ctx.Err() == nil && m.confirmed.CompareAndSwap(false, true) {
		m.notify(&pb.Notice{Kind: pb.NoticeKind_NOTICE_KIND_SUBSCRIBED, AckTimeoutMs: uint32(time.Duration(m.settings.AckTimeout).Milliseconds())})
	}
}

// begin learns where the partitions that have been assigned start.
func (m *member) begin(_ context.Context, offsets map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for number, offset := range offsets[m.topic.name] {
		m.forget(number)
		at := offset.EpochOffset().Offset // negative if none is committed
		m.partitions[number] = &partition{number: number, next: at, committed: at, busyKeys: map[string]bool{}}
	}
	return offsets, nil
}

// revoked lets the subscriber finish what it has of the partitions, so that their next owner
// neither repeats it nor overtakes it.
func (m *member) revoked(ctx context.Context, client *kgo.Client, revoked map[string][]int32) {
	if len(revoked[m.topic.name]) == 0 {
		return
	}
	finishing, cancel := context.WithTimeout(m.ctx, time.Duration(m.settings.AckTimeout))
	defer cancel()
	for m.windDown(revoked[m.topic.name]) && wait.For(finishing, 5*time.Millisecond) {
	}
	if m.ctx.Err() == nil { // a member that has stopped commits before it leaves
		m.commit(client)
	}
	m.lost(ctx, client, revoked)
}

func (m *member) lost(_ context.Context, _ *kgo.Client, lost map[string][]int32) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, number := range lost[m.topic.name] {
		m.forget(number)
	}
}
