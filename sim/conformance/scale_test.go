package conformance

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/routing"
	"github.com/siftbus/siftbus/sim/network"
)

var scale = flag.Int("brokers", 200, "how many brokers BenchmarkOverlay simulates")

// BenchmarkOverlay simulates 10,000 subscriptions and 10,000 events on 100 topics.
func BenchmarkOverlay(b *testing.B) {
	const count, topics, publishers = 10_000, 100, 10
	r, s := rand.New(rand.NewPCG(1, 1)), newScript(zones(*scale, 3), nil)
	within := func(d time.Duration) time.Duration { return time.Duration(r.Int64N(int64(d))) }
	for range count {
		x, topic := r.IntN(1000), r.IntN(topics)
		s.Subscriptions = append(s.Subscriptions, network.Subscription{
			Home: r.IntN(*scale), Filter: on(fmt.Sprint("t", topic), fmt.Sprintf("x in %d..%d", x, x+20)), From: within(time.Second),
		})
		e := event.Event{Topic: fmt.Sprint("t", topic), Body: fmt.Appendf(nil, `{"x": %d}`, r.IntN(1000))}
		s.Events = append(s.Events, network.Event{Event: e, At: 2*time.Second + within(2*time.Second), Publisher: topic % publishers})
	}
	for _, strategy := range routing.Strategies() {
		b.Run(strategy, func(b *testing.B) {
			for b.Loop() {
				o := runLossless(b, s.WithPolicy(routing.Uniform(strategy)))
				b.ReportMetric(float64(o.Formation.Control.Messages+o.Formation.Acks.Messages), "formation-packets")
				b.ReportMetric(float64(o.Traffic.Control.Messages+o.Traffic.Acks.Messages), "control-packets")
				b.ReportMetric(float64(o.Traffic.Events.Messages), "event-messages")
			}
		})
	}
}
