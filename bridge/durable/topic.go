package durable

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/siftbus/siftbus/bridge/durable/feed"
	"github.com/siftbus/siftbus/filter"
	"github.com/siftbus/siftbus/internal/wait"
	"github.com/siftbus/siftbus/proto/cursor"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

// topic is one durable topic and everyone here who reads it.
type topic struct {
	store         *Store
	name          string
	producer      *kgo.Client
	exists        atomic.Bool
	producing     atomic.Pointer[[16]byte] // the id of the topic that the producer knows
	counts        counters
	started       sync.Once
	arrived, fell wait.Bell

	// mu guards what follows, and all the state of its connections, subscriptions and readers.
	// Fetching and matching run outside it.
	mu          sync.Mutex
	id          [16]byte
	ends        []int64
	connections map[*connection]struct{}
	members     map[*member]struct{}
	arrivals    []*subscription // waiting for their first position
	main        *reader         // nil while nobody subscribes
	moved       bool            // since cursors were last sent
	catchUp
}

func newTopic(s *Store, name string) *topic {
	return &topic{
		store: s, name: name, producer: s.producers[s.settings.of(name).Acks], arrived: wait.NewBell(), fell: wait.NewBell(),
		connections: map[*connection]struct{}{}, members: map[*member]struct{}{},
		catchUp: catchUp{waiting: map[*subscription]time.Time{}},
	}
}

// subscription has a place in each partition. It has been sent every match before that, and none
// after. While it follows a reader there, the reader's progress is its own, so that a record which
// does not match costs it nothing.
type subscription struct {
	connection *connection
	id         uint64
	filter     *filter.Filter
	matched    *atomic.Uint64
	asked      *pb.Subscription // until it is confirmed
	places     []place
	riding     *reader // its catch-up reader, if any
}

type place struct {
	from   int64   // nothing before this is sent
	reader *reader // nil while it waits for one
}

func (s *subscription) next(partition int) int64 {
	at := s.places[partition]
	if at.reader == nil {
		return at.from
	}
	return max(at.from, at.reader.next[partition])
}

func (s *subscription) cursor() string {
	next := make([]int64, len(s.places))
	for p := range next {
		next[p] = s.next(p)
	}
	t := s.connection.topic
	return cursor.Cursor{Topic: t.name, TopicID: t.id, Next: next}.String()
}

func (s *subscription) notify(kind pb.NoticeKind, message string) {
	s.connection.sink.Notify(&pb.Notice{Kind: kind, Subscriptions: []uint64{s.id}, Message: message, Cursor: s.cursor()})
}

// connection is the topic's side of a feed.Feed.
type connection struct {
	topic         *topic
	client        feed.Client
	sink          feed.Sink
	subscriptions map[uint64]*subscription
	members       map[uint64]*member
	stage
}

func (t *topic) open(client feed.Client, sink feed.Sink) *connection {
	t.started.Do(func() {
		t.store.spawn(t.admitAndWatch)
		t.store.spawn(t.planCatchUp)
		t.store.spawn(t.sendCursors)
	})
	c := &connection{topic: t, client: client, sink: sink, subscriptions: map[uint64]*subscription{}, members: map[uint64]*member{}}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.connections[c] = struct{}{}
	return c
}

func (c *connection) Subscribe(requests []feed.Request) {
	t := c.topic
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, r := range requests {
		switch s := c.subscriptions[r.Id]; {
		case r.Group != "":
			c.join(r)
		case s == nil:
			s = &subscription{connection: c, id: r.Id, filter: r.Compiled, matched: r.Matched, asked: r.Subscription}
			c.subscriptions[s.id], t.arrivals = s, append(t.arrivals, s)
			t.arrived.Ring()
		default:
			t.change(s, r)
		}
	}
}

func (t *topic) change(s *subscription, to feed.Request) {
	if s.filter, s.matched = to.Compiled, to.Matched; s.asked != nil {
		return
	}
	t.main.add(s)
	if s.riding != nil {
		s.riding.add(s)
	}
	s.notify(pb.NoticeKind_NOTICE_KIND_SUBSCRIBED, "")
}

func (c *connection) Unsubscribe(id uint64) {
	t := c.topic
	t.mu.Lock()
	defer t.mu.Unlock()
	if m := c.members[id]; m != nil {
		delete(c.members, id)
		m.stop(errLeft)
	}
	if s := c.subscriptions[id]; s != nil {
		delete(c.subscriptions, id)
		if s.asked == nil {
			t.dismount(s)
			delete(t.waiting, s)
			t.main.remove(s)
			clear(s.places) // a reader may have matched it already
		}
	}
}

func (c *connection) Acknowledge(ack *pb.Acknowledgement) {
	c.topic.mu.Lock()
	m := c.members[ack.Subscription]
	c.topic.mu.Unlock()
	if m != nil {
		m.acknowledge(ack)
	}
}

func (c *connection) Close() {
	c.topic.mu.Lock()
	delete(c.topic.connections, c)
	ids := slices.AppendSeq(slices.Collect(maps.Keys(c.subscriptions)), maps.Keys(c.members))
	c.topic.mu.Unlock()
	for _, id := range ids {
		c.Unsubscribe(id)
	}
}

func (t *topic) tellReach(cause error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for c := range t.connections {
		ids := slices.Collect(maps.Keys(c.members))
		for id, s := range c.subscriptions {
			if s.asked == nil {
				ids = append(ids, id)
			}
		}
		if len(ids) > 0 {
			c.sink.Notify(feed.Reach(ids, cause))
		}
	}
}

// Cursors go out by the clock, and less often the more there are, so that they take a small and
// fixed share of the time however busy the topic is.
const (
	cursorsEvery = 200 * time.Millisecond
	cursorCost   = 100 * time.Microsecond
)

func (t *topic) sendCursors() {
	for count := 0; wait.For(t.store.ctx, max(cursorsEvery, time.Duration(count)*cursorCost)); {
		t.mu.Lock()
		if count = 0; t.moved && t.main != nil {
			count, t.moved = len(t.main.riders), false
			ofMain := cursor.Cursor{Topic: t.name, TopicID: t.id, Next: t.main.next}.String()
			for c := range t.connections {
				c.sendCursors(ofMain)
			}
		}
		t.mu.Unlock()
	}
}

func (c *connection) sendCursors(ofMain string) {
	t := c.topic
	if c.sink.Full() {
		t.moved = true
		return
	}
	byCursor := map[string][]uint64{}
	for id, s := range c.subscriptions {
		if s.asked != nil {
			continue
		}
		text := ofMain
		for p, next := range t.main.next {
			if s.next(p) != next {
				text = s.cursor()
				break
			}
		}
		byCursor[text] = append(byCursor[text], id)
	}
	for text, ids := range byCursor {
		c.sink.Notify(&pb.Notice{Kind: pb.NoticeKind_NOTICE_KIND_PROGRESS, Subscriptions: ids, Cursor: text})
	}
}
