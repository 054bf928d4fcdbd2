package bridge_test

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/siftbus/siftbus/bridge"
	"github.com/siftbus/siftbus/bridge/kafkatest"
	"github.com/siftbus/siftbus/broker/brokertest"
	"github.com/siftbus/siftbus/broker/config"
	"github.com/siftbus/siftbus/client"
)

func publish(t *testing.T, c *client.Client, events ...client.Event) {
	t.Helper()
	for _, e := range events {
		must(t, c.PublishAsync(t.Context(), e, nil))
	}
	must(t, c.Flush(brokertest.Context(t)))
}

func TestExportKeepsTheEnvelopeAndLeavesOutOnlyWhatKafkaRefuses(t *testing.T) {
	t.Parallel()
	k, b := kafkatest.New(t), brokertest.New(t).Start("a")
	rule := bridge.Export{From: "out.*", To: kafkatest.Name("missing"), Filter: `$key == "k"`}
	d := start(t, configure(k, rule), b.Address())
	key, then := []byte("k"), time.UnixMilli(time.Now().Add(-time.Hour).UnixMilli())
	bad := []client.Event{{Topic: "out.a", Key: key, Raw: true, Body: make([]byte, 1_020_000)}}
	if kafkatest.Real() { // which refuses a whole batch for this
		bad = append(bad, client.Event{Topic: "out.a", Key: key, Raw: true, Time: then.AddDate(1, 0, 0)})
	}
	c := brokertest.Dial(t, b)
	publish(t, c, append(bad,
		client.Event{Topic: "out.a", Key: key, Body: []byte(`{"a": 1.0}`), Time: then, Headers: []client.Header{{Name: "h", Value: []byte("v")}}},
		client.Event{Topic: "out.a", Body: []byte(`{}`)},
		client.Event{Topic: "out.b", Key: key, Raw: true},
	)...)

	records := k.Consume(rule.To, 2)
	if r := records[0]; string(r.Key) != "k" || string(r.Value) != `{"a": 1.0}` || !r.Timestamp.Equal(then) || r.Headers[0].Key != "h" || string(r.Headers[0].Value) != "v" {
		t.Errorf("got %+v", r)
	}
	if r := records[1]; r.Value != nil || !bytes.Contains(r.Headers[0].Value, []byte("/out.b ")) {
		t.Errorf("got %+v", r)
	}
	d.awaitCount("refused", len(bad))
	d.awaitCount("forwarded", 2)
}

func expectStored(t *testing.T, k *kafkatest.Cluster, topic string, count int) {
	t.Helper()
	for n, r := range k.Consume(topic, count) {
		if !bytes.Equal(r.Value, brokertest.Numbered("", n).Body) {
			t.Fatalf("record %d is %s", n, r.Value)
		}
	}
	if got := k.Length(topic); got != int64(count) {
		t.Errorf("the topic has %d records, want %d", got, count)
	}
}

func TestStoppingStoresWhatPublishersWereToldHadArrived(t *testing.T) {
	t.Parallel()
	k, b := kafkatest.New(t), brokertest.New(t).Start("a")
	rule, v := bridge.Export{From: "out", To: k.Topic(1)}, newValve(t, b.Address())
	d := start(t, configure(k, rule), v.address)
	open := v.hold(t)
	brokertest.Publish(t, brokertest.Dial(t, b), "out", 0, 20_000)
	d.cancel()
	open()
	must(t, d.stop())
	expectStored(t, k, rule.To, 20_000)
}

func TestFlowResumesAfterKafkaWasDown(t *testing.T) {
	t.Parallel()
	k, b := kafkatest.Alone(t), brokertest.New(t).Start("a")
	in, out := bridge.Import{From: k.Topic(1), To: "in"}, bridge.Export{From: "out", To: k.Topic(1)}
	c := brokertest.Dial(t, b)
	s := brokertest.Subscribe(t, c, "in", "")
	d := start(t, configure(k, in, out), b.Address())
	d.awaitReadiness(http.StatusOK)
	k.Produce(numbered(in.From, 0, 100)...)
	brokertest.Publish(t, c, "out", 0, 100)
	brokertest.Expect(t, s, 0, 100, 1)
	awaitCommitted(t, k, in, 100)

	k.Stop()
	d.awaitReadiness(http.StatusServiceUnavailable)
	late := launch(t, configure(k, bridge.Export{From: "other", To: out.To}), b.Address())
	brokertest.Publish(t, c, "out", 100, 200)
	if kafkatest.Real() {
		time.Sleep(30 * time.Second) // the outage itself, which is to outlast every timeout
	}
	late.awaitReadiness(http.StatusServiceUnavailable)
	if status, _ := d.get("/healthz"); status != http.StatusOK {
		t.Errorf("/healthz answers %d", status)
	}

	k.Start()
	d.awaitReadiness(http.StatusOK)
	must(t, late.outcome())
	k.Produce(numbered(in.From, 100, 200)...)
	brokertest.Expect(t, s, 100, 200, 1)
	awaitCommitted(t, k, in, 200)
	expectStored(t, k, out.To, 200)
}

func TestExportTellsOfWhatItCouldNotHoldWhileKafkaWasDown(t *testing.T) {
	t.Parallel()
	k, b := kafkatest.Alone(t), brokertest.New(t).Start("a", func(c *config.Config) { c.Limits.Queue = 1 << 20 })
	rule := bridge.Export{From: "out", To: k.Topic(1)}
	d := start(t, configure(k, rule), b.Address())
	k.Stop()
	const count = 200
	c, body := brokertest.Dial(t, b), make([]byte, 500<<10)
	for range count {
		publish(t, c, client.Event{Topic: "out", Raw: true, Body: body})
	}
	k.Start()
	brokertest.Eventually(t, "every event is stored or known to be lost", func() bool { return d.count("forwarded")+d.count("lost") == count })
	if stored := int(k.Length(rule.To)); stored != d.count("forwarded") || stored == count || !strings.Contains(d.logged(), "msg=gap") {
		t.Errorf("%d events of %d were stored, and %d lost", stored, count, d.count("lost"))
	}
}

func TestExportTellsOfALostBroker(t *testing.T) {
	t.Parallel()
	k, overlay := kafkatest.New(t), brokertest.New(t)
	b, rule := overlay.Start("a"), bridge.Export{From: "out", To: k.Topic(1)}
	d := start(t, configure(k, rule), b.Address())
	b.Close()
	d.awaitReadiness(http.StatusServiceUnavailable)
	b = overlay.Restart(b)
	d.awaitReadiness(http.StatusOK)
	brokertest.Eventually(t, "it has resumed", func() bool { return strings.Contains(d.logged(), "msg=resumed") })
	brokertest.Publish(t, brokertest.Dial(t, b), "out", 0, 10)
	expectStored(t, k, rule.To, 10)
	if _, metrics := d.get("/metrics"); !strings.Contains(metrics, fmt.Sprintf(`gaps_total{direction="export",from="out",to=%q} 1`, rule.To)) {
		t.Error("the gap was not counted")
	}
	must(t, d.stop())
}

func TestExportGetsTheBacklogThatTheSameBridgeImports(t *testing.T) {
	t.Parallel()
	k, b := kafkatest.New(t), brokertest.New(t).Start("a")
	in, out := bridge.Import{From: k.Topic(1), To: "between"}, bridge.Export{From: "between", To: kafkatest.Name("missing")}
	must(t, k.Client().ProduceSync(t.Context(), numbered(in.From, 0, 100)...).FirstErr())
	start(t, configure(k, in, out), b.Address()).awaitCount("forwarded", 200)
}
