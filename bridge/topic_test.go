package bridge_test

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/siftbus/siftbus/bridge"
	"github.com/siftbus/siftbus/bridge/kafka"
	"github.com/siftbus/siftbus/bridge/kafkatest"
	"github.com/siftbus/siftbus/broker/brokertest"
)

func TestATopicThatIsMadeAgainEndsTheBridgeAndIsReadWholeByTheNext(t *testing.T) {
	t.Parallel()
	k, b, ctx := kafkatest.New(t), brokertest.New(t).Start("a"), brokertest.Context(t)
	rule := bridge.Import{From: k.Topic(1), To: "in"}
	s := brokertest.Subscribe(t, brokertest.Dial(t, b), "in", "")
	importer := start(t, configure(k, rule), b.Address())
	exporter := start(t, configure(k, bridge.Export{From: "out", To: rule.From}), b.Address())
	k.Produce(numbered(rule.From, 0, 10)...)
	awaitCommitted(t, k, rule, 10)

	admin := k.Client()
	_, err := kadm.NewClient(admin).DeleteTopic(ctx, rule.From)
	must(t, err)
	brokertest.Eventually(t, "the topic is gone", func() bool {
		_, err := kafka.Describe(ctx, admin, rule.From)
		return err != nil
	})
	must(t, kafka.EnsureTopic(ctx, admin, rule.From, 1, -1))
	k.Produce(numbered(rule.From, 10, 30)...)
	for _, d := range []*daemon{importer, exporter} {
		brokertest.Eventually(t, "the bridge logs a gap", func() bool { return strings.Contains(d.logged(), "msg=gap") })
		if <-d.ended; d.err == nil || !strings.Contains(d.err.Error(), "made again") {
			t.Errorf("the bridge ended with %v", d.err)
		}
	}
	start(t, configure(k, rule), b.Address())
	brokertest.Expect(t, s, 0, 30, 1)
}
