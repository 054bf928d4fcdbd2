package bridge_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/siftbus/siftbus/bridge"
	"github.com/siftbus/siftbus/bridge/kafka"
	"github.com/siftbus/siftbus/bridge/kafkatest"
	"github.com/siftbus/siftbus/broker/brokertest"
)

func TestSASLOverTLSFromAPrivateAuthority(t *testing.T) {
	t.Parallel()
	k, b := kafkatest.Secure(t), brokertest.New(t).Start("a")
	c := brokertest.Dial(t, b)
	s := brokertest.Subscribe(t, c, "in", "")
	for _, mechanism := range kafkatest.Mechanisms {
		topic := kafkatest.Name("secure")
		config := configure(k, bridge.Export{From: "out", To: topic}, bridge.Import{From: topic, To: "in"})
		config.Kafka.SASL.Mechanism, config.Kafka.Partitions = mechanism, 1
		d := start(t, config, b.Address())
		brokertest.Publish(t, c, "out", 0, 10)
		brokertest.Expect(t, s, 0, 10, 1)
		must(t, d.stop())
	}

	refusals := map[string]func(*kafka.Settings){
		"unknown authority": func(s *kafka.Settings) { s.TLS = kafka.TLS{Enabled: true} },
	}
	if kafkatest.Real() { // kfake only hangs up
		refusals["SASL_AUTHENTICATION_FAILED"] = func(s *kafka.Settings) { s.SASL.Password = "wrong" }
	}
	for want, spoil := range refusals {
		config := configure(k, bridge.Export{From: "out"})
		spoil(&config.Kafka.Settings)
		if err := launch(t, config, b.Address()).outcome(); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
