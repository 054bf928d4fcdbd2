package bridge

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/siftbus/siftbus/bridge/kafka"
	"github.com/siftbus/siftbus/client"
	"github.com/siftbus/siftbus/event"
)

// exporter stores a subscription in Kafka. While Kafka is down it waits, and once its buffer is
// full it stops reading. The broker then keeps what it can, and tells of the rest as a gap.
type exporter struct {
	*ledger
	bridge       *Bridge
	rule         Export
	kafka        *kgo.Client
	subscription *client.Subscription
	hop          hop // that of the latest topic
	topic        string
	unstored     atomic.Int64 // records that Kafka has neither taken nor refused

	mu        sync.Mutex
	failed    []export           // to be tried again, one by one
	interrupt context.CancelFunc // has the reader see to those
}

type export struct {
	id     event.ID
	record *kgo.Record
}

func (b *Bridge) newExporter(rule Export) *exporter {
	return &exporter{ledger: b.monitor.newLedger("export", rule.From, rule.to()), bridge: b, rule: rule}
}

func (x *exporter) run(ctx context.Context, works func()) (err error) {
	drain, cancel := draining(ctx)
	defer cancel()
	if x.kafka, err = x.bridge.newKafkaClient(); err != nil {
		return err
	}
	defer x.kafka.Close()
	overlay, err := x.bridge.dial(ctx)
	if err != nil {
		return err
	}
	defer overlay.Abort()
	if x.subscription, err = overlay.Subscribe(ctx, x.rule.From, x.rule.Filter); err != nil {
		return err
	}
	works()

	// The broker confirms a new filter behind the events that it has queued under the old one.
	reading, stopReading := context.WithCancel(drain)
	defer stopReading()
	handedOver := make(chan bool, 1)
	defer context.AfterFunc(ctx, func() {
		handedOver <- !overlay.down.Load() && x.subscription.SetFilter(drain, "false") == nil
		stopReading()
	})()
	for err == nil && drain.Err() == nil && (reading.Err() == nil || x.subscription.Ready()) {
		err = x.forward(reading, drain)
		x.retryFailed(drain)
	}
	_ = x.kafka.Flush(drain) // what it leaves is counted below
	x.retryFailed(drain)
	if unstored := x.unstored.Load(); unstored > 0 {
		x.noteGap(uint64(unstored), "the bridge stopped before Kafka had taken them")
		return fmt.Errorf("at least %d events may not have reached Kafka", unstored)
	}
	if err == nil && (!<-handedOver || x.subscription.Ready()) {
		x.noteGap(0, "the bridge stopped before a broker had handed over all that it held")
	}
	return err
}

// forward produces events until one has failed, or reading has ended and none is left.
func (x *exporter) forward(reading, drain context.Context) error {
	reading, interrupt := context.WithCancel(reading)
	defer interrupt()
	for x.noneFailed(interrupt) && drain.Err() == nil {
		wait := reading
		if x.subscription.Ready() {
			wait = drain
		}
		e, err := x.subscription.Next(wait)
		notice, isNotice := errors.AsType[*client.Notice](err)
		switch {
		case err == nil:
			x.produce(drain, &e)
		case isNotice && notice.Kind == client.Gap:
			x.noteGap(notice.Lost, notice.Error())
		case isNotice:
			x.log.Warn(string(notice.Kind), "notice", notice.Error())
		default:
			return unlessStopped(wait, err)
		}
	}
	return nil
}

// noneFailed reports whether no record has failed, and has the next that does call interrupt.
func (x *exporter) noneFailed(interrupt context.CancelFunc) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.interrupt = interrupt
	return len(x.failed) == 0
}

func (x *exporter) produce(drain context.Context, e *event.Event) {
	if e.Topic != x.topic {
		x.topic, x.hop = e.Topic, newHop(x.bridge.places.inOverlay(e.Topic), x.bridge.places.inKafka(x.rule.to()))
	}
	if !x.hop.take(e) {
		x.noteLoop(x.hop.to)
		return
	}
	e.Topic = x.rule.to()
	out := export{e.ID, kafka.NewRecord(e)}
	x.unstored.Add(1)
	x.kafka.Produce(drain, out.record, func(_ *kgo.Record, err error) {
		if err == nil {
			x.conclude(out, nil)
			return
		}
		x.mu.Lock()
		defer x.mu.Unlock()
		x.failed = append(x.failed, out)
		x.interrupt()
	})
}

// retryFailed gives each failed record a batch of its own. When Kafka refuses one record, all that
// wait for the same partition fail with it, and only the one at fault should be left out.
func (x *exporter) retryFailed(drain context.Context) {
	if x.noneFailed(func() {}) || x.kafka.Flush(drain) != nil {
		return
	}
	x.mu.Lock()
	failed := x.failed
	x.failed = nil
	x.mu.Unlock()
	for _, out := range failed {
		x.retried.Inc()
		answer := make(chan error, 1)
		x.kafka.Produce(drain, out.record, func(_ *kgo.Record, err error) { answer <- err })
		select {
		case err := <-answer:
			if drain.Err() == nil {
				x.conclude(out, err)
			}
		case <-drain.Done():
			return
		}
	}
}

func (x *exporter) conclude(out export, refusal error) {
	x.unstored.Add(-1)
	if refusal != nil {
		x.noteRefusal(out.id.String(), refusal)
	} else {
		x.forwarded.Inc()
	}
}
