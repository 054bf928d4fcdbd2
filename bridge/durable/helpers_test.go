package durable_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/siftbus/siftbus/bridge/kafkatest"
	"github.com/siftbus/siftbus/broker"
	. "github.com/siftbus/siftbus/broker/brokertest"
	"github.com/siftbus/siftbus/broker/config"
	"github.com/siftbus/siftbus/client"
)

// world is an overlay with one durable topic, which does not exist yet.
type world struct {
	*Overlay
	t            *testing.T
	kafka        *kafkatest.Cluster
	topic, group string
}

func newWorld(t *testing.T, common ...Option) *world {
	t.Parallel()
	return worldOn(t, kafkatest.New(t), common...)
}

func worldOn(t *testing.T, kafka *kafkatest.Cluster, common ...Option) *world {
	return &world{Overlay: New(t, common...), t: t, kafka: kafka, topic: kafkatest.Name("topic"), group: kafkatest.Name("group")}
}

func (w *world) withKafka(c *config.Config) {
	c.Durable, c.Kafka.Settings = []string{w.topic}, w.kafka.Settings
	c.Kafka.Groups.CommitEvery = config.Duration(50 * time.Millisecond)
}

// briefSessions is only for the tests that wait one out: kfake ends the session of a member that
// is waiting to join, as on a busy machine, and then never answers it.
func briefSessions(c *config.Config) {
	c.Kafka.Groups.SessionTimeout = config.Duration(3 * time.Second)
	if kafkatest.Real() {
		c.Kafka.Groups.SessionTimeout = config.Duration(6 * time.Second)
	}
}

func (w *world) start(name string, options ...Option) *broker.Broker {
	return w.Start(name, append([]Option{w.withKafka}, options...)...)
}

func (w *world) admin() *kadm.Client { return kadm.NewClient(w.kafka.Client()) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const keys = 60

// keyed is the event numbered n, whose body is padded to about a size.
func keyed(topic string, n, size int) client.Event {
	body := fmt.Appendf(nil, `{"n":%d,"k":%d,"pad":"%0*d"}`, n, n%10, size, 0)
	return client.Event{Topic: topic, Key: fmt.Append(nil, "key-", n%keys), Body: body}
}

func (w *world) publish(c *client.Client, first, end int) {
	w.t.Helper()
	w.publishSized(c, first, end, 1)
}

func (w *world) publishSized(c *client.Client, first, end, size int) {
	w.t.Helper()
	for n := first; n < end; n++ {
		must(w.t, c.PublishAsync(w.t.Context(), keyed(w.topic, n, size), nil))
	}
	must(w.t, c.Flush(Context(w.t)))
}

// trim deletes what the topic holds, as retention would.
func (w *world) trim() {
	admin := w.admin()
	ends, err := admin.ListEndOffsets(Context(w.t), w.topic)
	must(w.t, err)
	deleted, err := admin.DeleteRecords(Context(w.t), ends.Offsets())
	must(w.t, errors.Join(err, deleted.Error()))
}

func (w *world) deleteTopic() {
	_, err := w.admin().DeleteTopic(Context(w.t), w.topic)
	must(w.t, err)
	Eventually(w.t, "the topic is gone", func() bool {
		topics, err := w.admin().ListTopics(Context(w.t))
		return err == nil && !topics.Has(w.topic)
	})
}

func (w *world) stored() (numbers []int) {
	for _, record := range w.kafka.Consume(w.topic, int(w.kafka.Length(w.topic))) {
		numbers = append(numbers, number(record.Value))
	}
	slices.Sort(numbers)
	return numbers
}

func record(topic string, n int) *kgo.Record {
	e := keyed(topic, n, 1)
	return &kgo.Record{Topic: topic, Key: e.Key, Value: e.Body}
}

// number reads the field n, with which every body here begins. It is -1 for any other body.
func number(body []byte) int {
	digits, _, _ := bytes.Cut(bytes.TrimPrefix(body, []byte(`{"n":`)), []byte(","))
	if n, err := strconv.Atoi(string(digits)); err == nil {
		return n
	}
	return -1
}

func span(first, end, step int) (numbers []int) {
	for n := first; n < end; n += step {
		numbers = append(numbers, n)
	}
	return numbers
}

// read returns the numbers of the next events, sorted. A gap, or a key out of order, fails the test.
func read(t *testing.T, s *client.Subscription, count int) (numbers []int) {
	t.Helper()
	ctx, last := Context(t), map[string]int{}
	for len(numbers) < count {
		e, err := s.Next(ctx)
		if notice, ok := errors.AsType[*client.Notice](err); ok && notice.Kind != client.Gap {
			continue
		} else if err != nil {
			t.Fatalf("after %d of %d events: %v", len(numbers), count, err)
		}
		n := number(e.Body)
		if before, seen := last[string(e.Key)]; seen && n < before && e.Key != nil {
			t.Fatalf("event %d came after %d, which has its key", n, before)
		}
		last[string(e.Key)], numbers = n, append(numbers, n)
	}
	slices.Sort(numbers)
	return numbers
}

// expect reads each of these events once.
func expect(t *testing.T, s *client.Subscription, want []int) {
	t.Helper()
	same(t, read(t, s, len(want)), want)
}

func same(t *testing.T, got, want []int) {
	t.Helper()
	slices.Sort(got)
	for i := range max(len(got), len(want)) {
		if i >= len(got) || i >= len(want) || got[i] != want[i] {
			t.Fatalf("got %d events, want %d; from the first difference, got %v, want %v",
				len(got), len(want), got[i:min(i+5, len(got))], want[i:min(i+5, len(want))])
		}
	}
}

func refused(t *testing.T, c *client.Client, want error, topic, filter string, options ...client.SubscribeOption) {
	t.Helper()
	if _, err := c.Subscribe(Context(t), topic, filter, options...); !errors.Is(err, want) {
		t.Errorf("subscribing to %s %q: got %v, want %v", topic, filter, err, want)
	}
}

// metric is the value of one that has at most one series.
func metric(t *testing.T, b *broker.Broker, name string) int {
	t.Helper()
	response, err := http.Get("http://" + b.HTTPAddress() + "/metrics")
	must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(t, err)
	found := regexp.MustCompile(`(?m)^siftbus_` + name + `(?:\{.*\})? (\S+)$`).FindSubmatch(text)
	if found == nil {
		t.Fatalf("no metric %s", name)
	}
	value, err := strconv.ParseFloat(string(found[1]), 64)
	must(t, err)
	return int(value)
}

// tally is what some handlers have handled.
type tally struct {
	mu      sync.Mutex
	numbers []int
	by      map[string]int
}

func (y *tally) add(who string, n int) {
	y.mu.Lock()
	defer y.mu.Unlock()
	if y.by == nil {
		y.by = map[string]int{}
	}
	y.numbers, y.by[who] = append(y.numbers, n), y.by[who]+1
}

func (y *tally) all() []int {
	y.mu.Lock()
	defer y.mu.Unlock()
	return slices.Clone(y.numbers)
}

func (y *tally) of(who string) int {
	y.mu.Lock()
	defer y.mu.Unlock()
	return y.by[who]
}

func distinct(numbers []int) []int { return slices.Compact(slices.Sorted(slices.Values(numbers))) }

func (y *tally) await(t *testing.T, want []int) {
	t.Helper()
	Eventually(t, fmt.Sprint(len(want), " events are handled"), func() bool { return len(distinct(y.all())) >= len(want) })
	same(t, distinct(y.all()), want)
}

// work has a new member of the group handle events until the test ends.
func (w *world) work(c *client.Client, filter string, handle func(context.Context, int) error, options ...client.SubscribeOption) *client.Subscription {
	w.t.Helper()
	s := Subscribe(w.t, c, w.topic, filter, append(options, client.Group(w.group))...)
	done := make(chan error)
	go func() {
		done <- s.Consume(w.t.Context(), func(ctx context.Context, e client.Event) error { return handle(ctx, number(e.Body)) })
	}()
	w.t.Cleanup(func() { must(w.t, <-done) })
	return s
}

func (y *tally) as(who string) func(context.Context, int) error {
	return func(_ context.Context, n int) error { y.add(who, n); return nil }
}

// awaitShares waits until the group's members have these numbers of partitions.
func (w *world) awaitShares(c *client.Client, want ...int) {
	w.t.Helper()
	Eventually(w.t, fmt.Sprint("the members have partitions ", want), func() bool {
		listing, _ := c.Groups(w.t.Context(), w.group)
		var got []int
		for _, group := range listing.GetGroups() {
			for _, m := range group.Members {
				got = append(got, len(m.Partitions))
			}
		}
		slices.SortFunc(got, func(a, b int) int { return cmp.Compare(b, a) })
		return slices.Equal(got, want)
	})
}

func (w *world) awaitCommitted(want int) {
	w.t.Helper()
	Eventually(w.t, fmt.Sprint(want, " records are committed"), func() bool { return w.kafka.Committed(w.group) == int64(want) })
}
