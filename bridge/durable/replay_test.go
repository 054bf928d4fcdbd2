package durable_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/siftbus/siftbus/bridge/kafkatest"
	. "github.com/siftbus/siftbus/broker/brokertest"
	"github.com/siftbus/siftbus/broker/config"
	"github.com/siftbus/siftbus/client"
	"github.com/siftbus/siftbus/proto/cursor"
)

var earliest = client.From("earliest")

func TestReplaysGoOnLiveWithNoHole(t *testing.T) {
	w := newWorld(t)
	b := w.start("a")
	c, publisher := Dial(t, b), Dial(t, b)
	w.publish(publisher, 0, 5000)
	fresh := Subscribe(t, c, w.topic, "")
	var replays []*client.Subscription
	for n := 5000; n < 10_000; n++ {
		must(t, publisher.PublishAsync(t.Context(), keyed(w.topic, n, 1), nil))
		if n%1000 == 0 {
			replays = append(replays, Subscribe(t, c, w.topic, "k == 3", earliest))
		}
	}
	for _, s := range replays {
		expect(t, s, span(3, 10_000, 10))
	}
	expect(t, fresh, span(5000, 10_000, 1))
	Eventually(t, "all are on the main reader", func() bool { return metric(t, b, "kafka_subscriptions_behind") == 0 })
	w.publish(publisher, 10_000, 10_100)
	for _, s := range replays {
		expect(t, s, span(10_003, 10_100, 10))
	}

	listing, err := c.Subscriptions(Context(t), w.topic, 0)
	must(t, err)
	if s := listing.Subscriptions[0]; listing.Total != 6 || s.Matched != 1010 || s.Sampled == 0 {
		t.Errorf("got the listing %v", listing)
	}
}

func TestStartsAtATime(t *testing.T) {
	w := newWorld(t)
	c, now := Dial(t, w.start("a")), time.Now()
	for n := range 120 {
		e := keyed(w.topic, n, 1)
		e.Time = now.Add(time.Duration(n-120) * time.Hour)
		must(t, c.PublishAsync(t.Context(), e, nil))
	}
	must(t, c.Flush(Context(t)))
	expect(t, Subscribe(t, c, w.topic, "", client.From("10h30m")), span(110, 120, 1))
	expect(t, Subscribe(t, c, w.topic, "", client.From(now.Add(-50*time.Hour-time.Minute).Format(time.RFC3339))), span(70, 120, 1))
}

func TestACursorResumesAnywhereAndMovesWhenNothingMatches(t *testing.T) {
	w := newWorld(t)
	a, b := Dial(t, w.start("a")), Dial(t, w.start("b"))
	first := Subscribe(t, a, w.topic, "k == 0")
	atStart := first.Cursor()
	w.publish(a, 0, 1000)
	got := read(t, first, 37)
	second := Subscribe(t, b, w.topic, "k == 0", client.Resume(first.Cursor()), earliest)
	same(t, append(got, read(t, second, 63)...), span(0, 1000, 10))
	Eventually(t, "the cursor passes every record", func() bool {
		at, err := cursor.Parse(second.Cursor())
		must(t, err)
		var sum int64
		for _, next := range at.Next {
			sum += next
		}
		return sum == 1000
	})
	expect(t, Subscribe(t, b, w.topic, "", client.Resume(atStart)), span(0, 1000, 1))
}

func TestACursorThatKafkaHasPassedGivesAGapAndThenWhatRemains(t *testing.T) {
	w := newWorld(t)
	c := Dial(t, w.start("a"))
	saved := Subscribe(t, c, w.topic, "").Cursor()
	member := Subscribe(t, c, w.topic, "", client.Group(w.group))
	must(t, member.Leave(Context(t)))
	w.publish(c, 0, 120)
	w.trim()
	w.publish(c, 120, 240)

	s := Subscribe(t, c, w.topic, "", client.Resume(saved))
	if s.Cursor() != saved {
		t.Errorf("the cursor has moved to %s before the gap was read", s.Cursor())
	}
	if gap := AwaitNotice(t, s, client.Gap); !strings.Contains(gap.Message, "120 records") {
		t.Errorf("got %v", gap)
	}
	expect(t, s, span(120, 240, 1))
	_ = AwaitNotice(t, Subscribe(t, c, w.topic, "", client.Group(w.group)), client.Gap)
}

func TestATopicThatIsMadeAgainGivesAGap(t *testing.T) {
	w := newWorld(t)
	c := Dial(t, w.start("a"))
	open := Subscribe(t, c, w.topic, "")
	w.publish(c, 0, 60)
	expect(t, open, span(0, 60, 1))
	saved := open.Cursor()
	w.deleteTopic()
	resumed := Subscribe(t, c, w.topic, "", client.Resume(saved))
	w.publish(c, 60, 180)
	for _, s := range []*client.Subscription{open, resumed} {
		_ = AwaitNotice(t, s, client.Gap)
		expect(t, s, span(60, 180, 1))
	}
}

func TestTheClientResumesByItself(t *testing.T) {
	w := newWorld(t)
	a, b, last := w.start("a"), w.start("b"), w.start("c")
	c, publisher := Dial(t, a, b, last), Dial(t, last)
	plain, wildcard := Subscribe(t, c, w.topic, ""), Subscribe(t, c, ">", "n == 0")
	var handled tally
	Subscribe(t, c, w.topic, "", client.Handler(func(e client.Event, _ error) { handled.add("", number(e.Body)) }))
	w.publish(publisher, 0, 1000)
	expect(t, wildcard, []int{0})
	a.Drain()
	_ = AwaitNotice(t, wildcard, client.Gap)
	w.publish(publisher, 1000, 2000)
	b.Close()
	w.publish(publisher, 2000, 3000)
	expect(t, plain, span(0, 3000, 1))
	handled.await(t, span(0, 3000, 1))
	same(t, handled.all(), span(0, 3000, 1))
}

func TestSetFilterLeavesNoHoleAndNoRepeat(t *testing.T) {
	w := newWorld(t)
	w.start("a")
	c := Dial(t, w.Start("relay"))
	w.publish(c, 0, 3000)
	s := Subscribe(t, c, w.topic, "k == 1", earliest)
	for n := 3000; n < 6000; n++ {
		must(t, c.PublishAsync(t.Context(), keyed(w.topic, n, 1), nil))
		if n%100 == 0 {
			must(t, s.SetFilter(Context(t), fmt.Sprint("k == 1 && n != -", n)))
		}
	}
	if err := s.SetFilter(Context(t), "k =="); !errors.Is(err, client.ErrBadFilter) {
		t.Errorf("got %v", err)
	}
	expect(t, s, span(1, 6000, 10))
	must(t, s.SetFilter(Context(t), "k == 2 && n > 6000"))
	w.publish(c, 6000, 6100)
	expect(t, s, span(6002, 6100, 10))
}

// More is published than the broker's queue, the stream's window and the client's backlog hold.
func TestASlowSubscriberLosesNothingAndSlowsNobody(t *testing.T) {
	const count, size = 4000, 25_000
	w := newWorld(t, func(c *config.Config) { c.Limits.Queue = 64 << 10 })
	b := w.start("a")
	sole, shared := Subscribe(t, Dial(t, b), w.topic, "k < 3"), Dial(t, b)
	unread, quick := Subscribe(t, shared, w.topic, ""), Subscribe(t, shared, w.topic, "k == 9")
	live := Subscribe(t, shared, "live", "")
	w.publishSized(Dial(t, b), 0, count, size)
	expect(t, quick, span(9, count, 10))
	Publish(t, Dial(t, b), "live", 0, 10)
	Expect(t, live, 0, 10, 1)
	if metric(t, b, "kafka_subscriptions_behind") == 0 {
		t.Error("the unread subscription has not fallen behind")
	}
	expect(t, unread, span(0, count, 1))
	expect(t, sole, slices.DeleteFunc(span(0, count, 1), func(n int) bool { return n%10 >= 3 }))
}

func TestOnlyCommittedRecordsAreRead(t *testing.T) {
	w := newWorld(t)
	b := w.start("a")
	c := Dial(t, b)
	fresh := Subscribe(t, c, w.topic, "")
	producer, err := kgo.NewClient(kgo.SeedBrokers(w.kafka.Settings.Brokers...), kgo.TransactionalID(kafkatest.Name("transaction")))
	must(t, err)
	defer producer.Close()
	for i, end := range []kgo.TransactionEndTry{kgo.TryCommit, kgo.TryAbort, kgo.TryCommit, kgo.TryAbort} {
		must(t, producer.BeginTransaction())
		var records []*kgo.Record
		for _, n := range span(i*100, i*100+100, 1) {
			records = append(records, record(w.topic, n))
		}
		must(t, producer.ProduceSync(Context(t), records...).FirstErr())
		must(t, producer.EndTransaction(Context(t), end))
	}
	want := append(span(0, 100, 1), span(200, 300, 1)...)
	replay := Subscribe(t, c, w.topic, "", earliest)
	var handled tally
	w.work(c, "", handled.as(""), earliest)
	expect(t, fresh, want)
	expect(t, replay, want)
	handled.await(t, want)
	Eventually(t, "the replay is past the last markers", func() bool { return metric(t, b, "kafka_subscriptions_behind") == 0 })
	Eventually(t, "so is the group", func() bool { return w.kafka.Committed(w.group) == w.kafka.Length(w.topic) })
	w.publish(c, 400, 460)
	expect(t, fresh, span(400, 460, 1))
	expect(t, replay, span(400, 460, 1))
}

func TestWildcardsTakeInDurableTopicsOldAndNew(t *testing.T) {
	w := newWorld(t)
	w.topic = w.kafka.Topic(6) // a wildcard waits only 2 s for one to be created
	c := Dial(t, w.Start("first"))
	older, named := Subscribe(t, c, "*", "k == 1"), Subscribe(t, c, w.topic, "k == 1")
	publisher := Dial(t, w.start("with-kafka"))
	newer := Subscribe(t, publisher, ">", "k == 1")
	w.publish(publisher, 0, 100)
	Publish(t, publisher, "live", 100, 200)
	expect(t, older, span(1, 200, 10))
	expect(t, newer, span(1, 200, 10))
	expect(t, named, span(1, 100, 10))
	// Earlier records that are still unread in some partition may rightly be judged by the new filter.
	must(t, newer.SetFilter(Context(t), "k == 2 && n >= 200"))
	w.publish(publisher, 200, 300)
	expect(t, newer, span(202, 300, 10))
	if newer.Cursor() != "" {
		t.Errorf("a wildcard has the cursor %s", newer.Cursor())
	}
}

func TestWhatCannotWorkIsRefused(t *testing.T) {
	w := newWorld(t)
	b := w.start("a")
	c := Dial(t, b)
	s := Subscribe(t, c, w.topic, "")
	for _, option := range []client.SubscribeOption{earliest, client.Resume(s.Cursor()), client.Group("g")} {
		refused(t, c, client.ErrBadRequest, "live", "", option)
		refused(t, c, client.ErrBadRequest, ">", "", option)
	}
	for _, option := range []client.SubscribeOption{
		client.From("yesterday"), client.Resume("v9:" + s.Cursor()[3:]), client.Resume(strings.Replace(s.Cursor(), w.topic, "other", 1)),
		client.Group(">"), client.Group("\xff"), client.Latest(),
	} {
		refused(t, c, client.ErrBadRequest, w.topic, "", option)
	}
	refused(t, c, client.ErrBadRequest, w.topic, "", client.Group("g"), client.Resume(s.Cursor()))
	if got := b.Status().Subscriptions; got != 1 {
		t.Errorf("the broker counts %d subscriptions", got)
	}
}
