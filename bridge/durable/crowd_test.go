package durable_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/siftbus/siftbus/bridge/kafkatest"
	. "github.com/siftbus/siftbus/broker/brokertest"
	"github.com/siftbus/siftbus/client"
)

func TestACrowdReadsTheTopicOnceAndResumesInAFewReads(t *testing.T) {
	customers := 2000
	if kafkatest.Real() {
		customers = 10_000
	}
	w := newWorld(t)
	a, b := w.start("a"), w.start("b")
	publisher := Dial(t, b)
	got := make([]atomic.Int32, 3*customers)
	var total atomic.Int32
	var wrong atomic.Value
	var subscribing sync.WaitGroup
	const connections = 20
	for first := range connections {
		c := Dial(t, a, b)
		subscribing.Go(func() {
			for i := first; i < customers; i += connections {
				filter := fmt.Sprintf("n in [%d, %d, %d]", i, i+customers, i+2*customers)
				_, err := c.Subscribe(t.Context(), w.topic, filter, client.Handler(func(e client.Event, err error) {
					if n := number(e.Body); err != nil || n%customers != i || got[n].Add(1) > 1 {
						wrong.CompareAndSwap(nil, fmt.Sprintf("customer %d got event %d, %v", i, n, err))
					}
					total.Add(1)
				}))
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	subscribing.Wait()
	await := func(rounds int) {
		t.Helper()
		Eventually(t, "every customer has its event", func() bool { return int(total.Load()) >= rounds*customers })
		if first := wrong.Load(); first != nil {
			t.Fatal(first)
		}
	}

	w.publish(publisher, 0, customers)
	await(1)
	if fetched := metric(t, a, "kafka_fetched_records_total"); fetched != customers {
		t.Errorf("%d filters fetched %d records of %d", customers, fetched, customers)
	}

	// One that starts from the beginning and never reads holds up none of them.
	Subscribe(t, Dial(t, a), w.topic, "", earliest)
	w.publishSized(publisher, customers, 2*customers, 1000)
	await(2)

	a.Close()
	w.publish(publisher, 2*customers, 3*customers)
	await(3)
	reads := float64(metric(t, b, "kafka_fetched_records_total")) / float64(3*customers)
	if t.Logf("resuming read the topic %.1f times", reads); reads > 5 {
		t.Error("that is not a few")
	}
}

func TestStalledReplaysHoldFewReadersAndGiveThemUp(t *testing.T) {
	const count, size = 600, 25_000
	w := newWorld(t)
	b := w.start("a")
	w.publishSized(Dial(t, b), 0, count, size)
	var stalled []*client.Subscription
	for range 5 {
		stalled = append(stalled, Subscribe(t, Dial(t, b), w.topic, "", earliest))
		Eventually(t, "the replay has begun", stalled[len(stalled)-1].Ready)
		if readers := metric(t, b, "kafka_catch_up_readers"); readers > 4 {
			t.Fatalf("there are %d readers", readers)
		}
	}
	expect(t, Subscribe(t, Dial(t, b), w.topic, "k == 0", earliest), span(0, count, 10))
	for _, s := range stalled {
		expect(t, s, span(0, count, 1))
	}
}
