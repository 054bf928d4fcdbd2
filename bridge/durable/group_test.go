package durable_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/siftbus/siftbus/bridge/kafkatest"
	. "github.com/siftbus/siftbus/broker/brokertest"
	"github.com/siftbus/siftbus/broker/config"
	"github.com/siftbus/siftbus/client"
)

func TestMembersOnTwoBrokersShareEventsThroughARestart(t *testing.T) {
	w := newWorld(t)
	a, b := w.start("a"), w.start("b")
	c := Dial(t, a)
	var handled tally
	w.work(Dial(t, a), "", handled.as("a"))
	w.work(Dial(t, b), "", handled.as("b"))
	plain := Subscribe(t, Dial(t, b), w.topic, "")
	w.awaitShares(c, 3, 3)
	w.publish(c, 0, 1000)
	w.awaitCommitted(1000)
	if handled.of("a") == 0 || handled.of("b") == 0 {
		t.Errorf("the members handled %d and %d", handled.of("a"), handled.of("b"))
	}
	b.Drain()
	w.Restart(b, w.withKafka)
	w.awaitShares(c, 3, 3)
	w.publish(c, 1000, 1010)
	w.awaitCommitted(1010)
	same(t, handled.all(), span(0, 1010, 1))
	expect(t, plain, span(0, 1010, 1))
}

func TestCommitsPassWhatDoesNotMatchAndStopAtWhatIsNotAcknowledged(t *testing.T) {
	w := newWorld(t)
	c := Dial(t, w.start("a", func(c *config.Config) { c.Kafka.Partitions = 1 }))
	s := Subscribe(t, c, w.topic, "n in [5000, 5010, 5020]", client.Group(w.group))
	w.publish(c, 0, 5001)
	next := func(want int) client.Event {
		t.Helper()
		e, err := s.Next(Context(t))
		if err != nil || number(e.Body) != want {
			t.Fatalf("got %s, %v; want event %d", e.Body, err, want)
		}
		return e
	}
	s.Ack(next(5000))
	w.awaitCommitted(5001)

	w.publish(c, 5001, 5100)
	next(5010)
	s.Ack(next(5020))
	must(t, s.Leave(Context(t)))
	listing, err := c.Groups(Context(t), w.group)
	if err != nil || listing.Groups[0].Partitions[0].Committed != 5010 || listing.Groups[0].Lag != 90 {
		t.Fatalf("got %v, %v", listing, err)
	}
	if kafkatest.Real() {
		table := run(t, "", "../../scripts/kafka.sh", "tool", "consumer-groups", "--describe", "--group", w.group)
		if !regexp.MustCompile(w.topic + ` +0 +5010 +5100 +90 `).MatchString(table) {
			t.Errorf("Kafka's own tool shows:\n%s", table)
		}
	}
	s = Subscribe(t, c, w.topic, "n in [5000, 5010, 5020]", client.Group(w.group), earliest)
	next(5010)
}

func TestAMemberWithAnotherFilterIsRefused(t *testing.T) {
	w := newWorld(t)
	a, b := Dial(t, w.start("a")), Dial(t, w.start("b"))
	s := Subscribe(t, a, w.topic, "k == 1", client.Group(w.group))
	w.publish(a, 0, 100)
	refused(t, b, client.ErrBadRequest, w.topic, "k == 2", client.Group(w.group))
	if err := s.SetFilter(Context(t), "k == 2"); !errors.Is(err, client.ErrBadRequest) {
		t.Errorf("changing a member's filter: %v", err)
	}
	must(t, s.Leave(Context(t)))
	var handled tally
	s = w.work(b, "k == 1", handled.as(""))
	handled.await(t, span(1, 100, 10))
	must(t, s.Leave(Context(t)))
	Subscribe(t, a, w.topic, "k == 2", client.Group(w.group))
}

func TestASeventhMemberStandsBy(t *testing.T) {
	w := newWorld(t)
	b := w.start("a")
	c := Dial(t, b)
	var handled tally
	var members []*client.Client
	for _, shares := range [][]int{{2, 2, 2}, {1, 1, 1, 1, 1, 1}, {1, 1, 1, 1, 1, 1, 0}} {
		for len(members) < len(shares) {
			members = append(members, Dial(t, b))
			w.work(members[len(members)-1], "", handled.as(strconv.Itoa(len(members))))
		}
		w.awaitShares(c, shares...)
	}
	members[0].Abort()
	w.awaitShares(c, 1, 1, 1, 1, 1, 1)
	w.publish(c, 0, 600)
	if handled.await(t, span(0, 600, 1)); handled.of("7") == 0 {
		t.Error("the seventh member has not taken over")
	}
}

func TestKeysStayInOrderThroughFailuresAndRebalances(t *testing.T) {
	w := newWorld(t)
	b := w.start("a")
	c := Dial(t, b)
	w.publish(c, 0, 3000)
	var handled, failed tally
	joined := make(chan struct{})
	handle := func(_ context.Context, n int) error {
		if n%500 == 7 && failed.of(strconv.Itoa(n)) == 0 {
			failed.add(strconv.Itoa(n), n)
			return errors.New("not this time")
		}
		select { // slow until the second member has joined
		case <-joined:
		case <-time.After(2 * time.Millisecond):
		}
		handled.add("", n)
		return nil
	}
	w.work(Dial(t, b), "", handle, earliest)
	w.work(Dial(t, b), "", handle)
	w.awaitShares(c, 3, 3)
	close(joined)
	handled.await(t, span(0, 3000, 1))
	seen := map[int]bool{}
	for _, n := range handled.all() {
		if !seen[n] && n >= keys && !seen[n-keys] {
			t.Fatalf("event %d was handled before %d, which has its key", n, n-keys)
		}
		seen[n] = true
	}
}

func TestAnEventThatKeepsFailingOrTimingOutIsADeadLetter(t *testing.T) {
	w := newWorld(t)
	b := w.start("a", func(c *config.Config) {
		c.Kafka.Groups.Attempts, c.Kafka.Groups.AckTimeout = 2, config.Duration(time.Second)
	})
	c := Dial(t, b)
	s := Subscribe(t, c, w.topic, "", client.Group(w.group))
	w.publish(c, 0, 120)
	var seen []int
	for len(seen) < 122 {
		e, err := s.Next(Context(t))
		must(t, err)
		switch seen = append(seen, number(e.Body)); number(e.Body) {
		case 1:
			s.Fail(e, errors.New("no such customer"))
		case 2:
		default:
			s.Ack(e)
		}
	}
	w.awaitCommitted(120)
	same(t, seen, slices.Insert(span(0, 120, 1), 2, 1, 2))
	for _, r := range w.kafka.Consume(w.topic+".dead-letters", 2) {
		want := map[int]string{1: "no such customer", 2: "not acknowledged within 1s"}[number(r.Value)]
		if got := fmt.Sprintf("%s", r.Headers); !strings.Contains(got, "{siftbus-reason "+want+"} {siftbus-group "+w.group+"} {siftbus-attempts 2}") {
			t.Errorf("the dead letter %s has the headers %s", r.Value, got)
		}
	}
}

// The handler takes longer than Kafka would wait for a member that had stopped.
func TestASlowHandlerKeepsItsPartitions(t *testing.T) {
	w := newWorld(t, briefSessions)
	settings := w.Config("a", w.withKafka)
	c := Dial(t, w.start("a"))
	var handled tally
	w.work(c, "", func(_ context.Context, n int) error {
		if handled.add("", n); len(handled.all()) == 1 {
			<-time.After(time.Duration(settings.Kafka.Groups.SessionTimeout) * 5 / 4)
		}
		return nil
	})
	member := func() string {
		listing, err := c.Groups(Context(t), w.group)
		must(t, err)
		return listing.Groups[0].Members[0].Id
	}
	before := member()
	w.publish(c, 0, 100)
	w.awaitCommitted(100)
	if same(t, handled.all(), span(0, 100, 1)); member() != before {
		t.Error("the member was put out, and joined again")
	}
}

func TestNewPartitionsArePickedUp(t *testing.T) {
	needReal(t) // for the time that it takes
	w := newWorld(t)
	c := Dial(t, w.start("a", func(c *config.Config) { c.Kafka.Partitions = 2 }))
	var handled tally
	w.work(c, "", handled.as(""))
	plain := Subscribe(t, c, w.topic, "")
	old := plain.Cursor()
	_, err := w.admin().CreatePartitions(Context(t), 4, w.topic)
	must(t, err)
	Eventually(t, "the partitions exist", func() bool {
		ends, err := w.admin().ListEndOffsets(Context(t), w.topic)
		return err == nil && ends.Error() == nil && len(ends[w.topic]) == 6
	})
	for _, n := range span(0, keys, 1) {
		w.kafka.Produce(record(w.topic, n))
	}
	handled.await(t, span(0, keys, 1))
	expect(t, plain, span(0, keys, 1))
	expect(t, Subscribe(t, c, w.topic, "", client.Resume(old)), span(0, keys, 1))
}

func TestAMemberHearsThatItsTopicWasMadeAgain(t *testing.T) {
	w := newWorld(t)
	c := Dial(t, w.start("a"))
	member := Subscribe(t, c, w.topic, "", client.Group(w.group))
	w.deleteTopic()
	w.publish(Dial(t, w.start("b")), 0, 1)
	for ctx := Context(t); ; {
		if _, notice := Next(ctx, t, member); notice != nil && notice.Kind == client.Gap {
			return
		}
	}
}

func TestLeavingDoesNotWaitForAnotherSubscriptionsReader(t *testing.T) {
	w := newWorld(t)
	c := Dial(t, w.start("a"))
	member, unread := Subscribe(t, c, w.topic, "", client.Group(w.group)), Subscribe(t, c, "live", "")
	for n := range 8 {
		_, err := c.Publish(Context(t), keyed("live", n, 256<<10))
		must(t, err)
	}
	must(t, member.Leave(Context(t)))
	expect(t, unread, span(0, 8, 1))
}

func TestAStuckHandlerCostsOnlyItsOwnEvent(t *testing.T) {
	w := newWorld(t)
	c := Dial(t, w.start("a", func(c *config.Config) {
		c.Kafka.Groups.Attempts, c.Kafka.Groups.AckTimeout = 2, config.Duration(time.Second)
	}))
	var handled tally
	w.work(c, "", func(ctx context.Context, n int) error {
		if n == 0 {
			<-t.Context().Done()
			return ctx.Err()
		}
		return handled.as("one")(ctx, n)
	})
	w.publish(c, 0, 6)
	handled.await(t, span(1, 6, 1))
	w.awaitCommitted(6)
	if dead := w.topic + ".dead-letters"; number(w.kafka.Consume(dead, 1)[0].Value) != 0 || w.kafka.Length(dead) != 1 {
		t.Errorf("there are %d dead letters", w.kafka.Length(dead))
	}
}
