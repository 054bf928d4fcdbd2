package bridge_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/siftbus/siftbus/bridge"
	"github.com/siftbus/siftbus/bridge/kafkatest"
	"github.com/siftbus/siftbus/broker/auth"
	"github.com/siftbus/siftbus/broker/brokertest"
	"github.com/siftbus/siftbus/broker/config"
	"github.com/siftbus/siftbus/client"
	"github.com/siftbus/siftbus/internal/yamlfile"
)

func TestImportKeepsTheEnvelopeAndAccountsForEveryRecord(t *testing.T) {
	t.Parallel()
	k := kafkatest.New(t)
	b := brokertest.New(t).Start("a", func(c *config.Config) { c.Limits.EventSize = 1 << 10 })
	rule := bridge.Import{From: k.Topic(1), To: "in", Filter: `$key != "unwanted" && $topic == "in"`}
	then := time.UnixMilli(time.Now().Add(-time.Hour).UnixMilli())
	k.Produce(
		&kgo.Record{Topic: rule.From, Key: []byte("k"), Value: []byte(`{"a": 1.0}`), Timestamp: then, Headers: []kgo.RecordHeader{{Key: "h", Value: []byte("v")}}},
		&kgo.Record{Topic: rule.From, Key: []byte("unwanted"), Value: []byte(`{}`)},
		&kgo.Record{Topic: rule.From, Value: make([]byte, 2<<10)},
		&kgo.Record{Topic: rule.From, Key: []byte("tombstone")},
	)
	s := brokertest.Subscribe(t, brokertest.Dial(t, b), "in", "")
	d := start(t, configure(k, rule), b.Address())

	e, err := s.Next(brokertest.Context(t))
	must(t, err)
	if h, _ := e.Header("h"); string(e.Key) != "k" || string(e.Body) != `{"a": 1.0}` || e.Raw || !e.Time.Equal(then) || string(h) != "v" || e.ID.String() != rule.From+":0:0" {
		t.Errorf("got %+v", e)
	}
	e, err = s.Next(brokertest.Context(t))
	must(t, err)
	if string(e.Key) != "tombstone" || !e.Raw || e.Body != nil {
		t.Errorf("got %+v", e)
	}
	awaitCommitted(t, k, rule, 4)
	d.awaitCount("forwarded", 2)
	d.awaitCount("filtered", 1)
	d.awaitCount("refused", 1)
	if !strings.Contains(d.logged(), rule.From+":0:2") {
		t.Error("the log does not name the record that was refused")
	}
}

func TestRestartRepeatsAndSkipsNothingAndTellsOfDeletedRecords(t *testing.T) {
	t.Parallel()
	k, b := kafkatest.New(t), brokertest.New(t).Start("a")
	rule := bridge.Import{From: k.Topic(1), To: "in", Start: "latest"}
	s := brokertest.Subscribe(t, brokertest.Dial(t, b), "in", "")
	k.Produce(numbered(rule.From, 0, 10)...)
	must(t, start(t, configure(k, rule), b.Address()).stop())

	k.Produce(numbered(rule.From, 10, 500)...)
	d := start(t, configure(k, rule), b.Address())
	brokertest.Expect(t, s, 10, 500, 1)
	must(t, d.stop())
	if got := committed(k, rule); got != 500 {
		t.Fatalf("it stopped with %d records committed", got)
	}

	k.Produce(numbered(rule.From, 500, 600)...)
	var before kadm.Offsets
	before.AddOffset(rule.From, 0, 530, -1)
	deleted, err := kadm.NewClient(k.Client()).DeleteRecords(t.Context(), before)
	must(t, errors.Join(err, deleted.Error()))
	d = start(t, configure(k, rule), b.Address())
	brokertest.Expect(t, s, 530, 600, 1)
	d.awaitCount("lost", 30)
}

func TestLateAcknowledgementLeavesTheOffsetAlone(t *testing.T) {
	t.Parallel()
	k, b := kafkatest.New(t), brokertest.New(t).Start("a")
	rule, v := bridge.Import{From: k.Topic(2), To: "in"}, newValve(t, b.Address())
	s := brokertest.Subscribe(t, brokertest.Dial(t, b), "in", "")
	first := start(t, configure(k, rule), v.address)

	open := v.hold(t)
	k.Produce(numbered(rule.From, 0, 20)...)
	for range 20 {
		_, err := s.Next(brokertest.Context(t))
		must(t, err)
	}
	second := start(t, configure(k, rule), b.Address())
	brokertest.Eventually(t, "a partition has moved", func() bool { return second.count("forwarded") > 0 })
	k.Produce(numbered(rule.From, 20, 40)...)
	admin := kadm.NewClient(k.Client())
	ends, err := admin.ListEndOffsets(t.Context(), rule.From)
	must(t, err)
	var moved int64 // the records of the partition that the second bridge has taken
	brokertest.Eventually(t, "one partition is committed to its end", func() bool {
		moved = committed(k, rule)
		return moved == ends[rule.From][0].Offset || moved == ends[rule.From][1].Offset
	})
	second.awaitCount("forwarded", int(moved))

	open()
	awaitCommitted(t, k, rule, 40)
	if first.count("forwarded") <= 40-int(moved) {
		t.Fatal("the first bridge had no late acknowledgement")
	}
	// The second stays, so that a wrong commit by the first is the last word on its partition.
	must(t, first.stop())
	if got := committed(k, rule); got != 40 {
		t.Errorf("the offsets add up to %d", got)
	}
}

func TestCommitWaitsForAnUnreachableHome(t *testing.T) {
	t.Parallel()
	k := kafkatest.New(t)
	// Under flooding the home wants every event, even if its subscribers go a moment before it does.
	overlay := brokertest.New(t, brokertest.Strategy("flooding"), func(c *config.Config) { c.Timing.Forget = yamlfile.Duration(time.Hour) })
	entry, home := overlay.Start("entry"), overlay.Start("home")
	rule := bridge.Import{From: k.Topic(1), To: "in"}
	near := brokertest.Subscribe(t, brokertest.Dial(t, entry), "in", "")
	d := start(t, configure(k, rule), entry.Address())
	home.Close()
	_ = brokertest.AwaitNotice(t, near, client.Unreachable)

	// Those that can be reached are not held up. A rule beside it shows that commits had their turn.
	k.Produce(numbered(rule.From, 0, 100)...)
	brokertest.Expect(t, near, 0, 100, 1)
	witness := bridge.Import{From: rule.From, To: "in", Filter: "false"}
	start(t, configure(k, witness), entry.Address())
	awaitCommitted(t, k, witness, 100)
	if got := committed(k, rule); got != 0 || d.count("forwarded") != 0 {
		t.Fatalf("%d records were committed that a home lacks", got)
	}
	overlay.Restart(home)
	awaitCommitted(t, k, rule, 100)
}

func TestRecordThatSkippedAHomeIsPublishedAgain(t *testing.T) {
	t.Parallel()
	k := kafkatest.New(t)
	overlay := brokertest.New(t, brokertest.Strategy("flooding"), func(c *config.Config) { c.Limits.Queue = 64 << 10 })
	entry, home := overlay.Start("entry"), overlay.Start("home")
	rule := bridge.Import{From: k.Topic(1), To: "in"}
	d := start(t, configure(k, rule), entry.Address())
	home.Close()

	const count = 40 // several times what the entry keeps for the home
	for range count {
		k.Produce(&kgo.Record{Topic: rule.From, Value: make([]byte, 8<<10)})
	}
	brokertest.Eventually(t, "a record is to be published again", func() bool { return d.count("retried") > 0 })
	if got := committed(k, rule); got != 0 {
		t.Fatalf("%d records were committed that a home lacks", got)
	}
	overlay.Restart(home)
	awaitCommitted(t, k, rule, count)
	d.awaitCount("forwarded", count)
}

const token = "a-token-of-some-length"

func withToken(claims auth.Claims) brokertest.Option {
	return func(c *config.Config) { c.Tokens = []config.Token{{Name: "bridge", Token: token, Claims: claims}} }
}

func TestRecordsOverATokensRateAreTriedAgain(t *testing.T) {
	t.Parallel()
	k, b := kafkatest.New(t), brokertest.New(t).Start("a", withToken(auth.Claims{Publish: []string{"in"}, MaxRate: 100}))
	rule := bridge.Import{From: k.Topic(1), To: "in"}
	k.Produce(numbered(rule.From, 0, 150)...)
	d := start(t, configure(k, rule), b.Address(), client.WithToken(token))
	awaitCommitted(t, k, rule, 150)
	if d.awaitCount("forwarded", 150); d.count("retried") == 0 {
		t.Error("the rate was never passed")
	}
}

func TestRuleThatIsDeniedEndsTheBridgeAndCommitsNothing(t *testing.T) {
	t.Parallel()
	k, b := kafkatest.New(t), brokertest.New(t).Start("a", withToken(auth.Claims{Publish: []string{"in"}}))
	topic := k.Topic(1)
	k.Produce(numbered(topic, 0, 5)...)
	rule := bridge.Import{From: topic, To: "other"}
	for _, denied := range []any{rule, bridge.Export{From: "in", To: topic}} {
		err := launch(t, configure(k, denied), b.Address(), client.WithToken(token)).outcome()
		if !errors.Is(err, client.ErrDenied) || !strings.Contains(fmt.Sprint(err), topic) {
			t.Errorf("%+v: got %v", denied, err)
		}
	}
	if got := committed(k, rule); got != 0 {
		t.Errorf("%d records were committed", got)
	}
}
