package bridge

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/siftbus/siftbus/bridge/kafka"
	"github.com/siftbus/siftbus/client"
	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter"
	"github.com/siftbus/siftbus/internal/wait"
)

const (
	// importWindow is how many bytes a rule reads past the oldest record that is not acknowledged.
	// It is half of what a broker keeps for another by default, so that waiting loses nothing.
	importWindow = 32 << 20
	// recordOverhead is what a record costs in memory beside its bytes.
	recordOverhead = 256
	pollRecords    = 2048
)

// importer publishes a Kafka topic. One goroutine reads and publishes without waiting for answers;
// another follows it, publishes again what must be, and marks the offsets that may be committed.
type importer struct {
	*ledger
	bridge  *Bridge
	rule    Import
	filter  *filter.Filter
	hop     hop
	overlay *connection
	group   *group
	window  *semaphore.Weighted
	batches chan *batch
}

// batch is consecutive records of one partition.
type batch struct {
	partition *partition
	last      *kgo.Record
	size      int64
	answers   sync.WaitGroup
	settled   chan struct{}

	mu    sync.Mutex    // until the answers are in
	again []*kgo.Record // those that have to be published again
	due   time.Time     // when they may be
	err   error         // why the rule cannot go on
}

func (b *Bridge) newImporter(rule Import) *importer {
	return &importer{
		ledger: b.monitor.newLedger("import", rule.From, rule.to()), bridge: b, rule: rule,
		filter: filter.MustCompile(rule.Filter), hop: newHop(b.places.inKafka(rule.From), b.places.inOverlay(rule.to())),
		window: semaphore.NewWeighted(importWindow), batches: make(chan *batch, importWindow/recordOverhead),
	}
}

func (m *importer) run(ctx context.Context, works func()) (err error) {
	if m.overlay, err = m.bridge.dial(ctx, client.WithWindow(importWindow)); err != nil {
		return err
	}
	defer m.overlay.Abort()
	if err := m.overlay.Advertise(ctx, m.rule.to(), m.rule.Filter); err != nil {
		return err
	}
	if m.group, err = m.bridge.joinGroup(ctx, m.rule, m.ledger, works); err != nil {
		return err
	}
	defer m.group.leave()

	halves, ctx := errgroup.WithContext(ctx)
	drain, cancel := draining(ctx)
	defer cancel()
	context.AfterFunc(drain, m.overlay.Abort) // which answers whatever is still waited for
	halves.Go(func() error {
		defer close(m.batches)
		return unlessStopped(ctx, m.read(ctx, drain))
	})
	halves.Go(func() error { return m.settle(drain) })
	return halves.Wait()
}

func (m *importer) read(ctx, drain context.Context) error {
	var reader event.Reader
	for {
		runs, err := m.group.poll(ctx)
		if err != nil {
			return err
		}
		for _, run := range runs {
			b := &batch{partition: run.partition, last: run.records[len(run.records)-1], size: sizeOf(run.records), settled: make(chan struct{})}
			if err := m.window.Acquire(ctx, b.size); err != nil {
				return err
			}
			if !m.group.begin(b) {
				m.window.Release(b.size)
				continue
			}
			m.publish(drain, b, run.records, &reader)
			m.batches <- b
		}
	}
}

func sizeOf(records []*kgo.Record) int64 {
	size := 0
	for _, r := range records {
		size += recordOverhead + len(r.Key) + len(r.Value)
		for _, h := range r.Headers {
			size += len(h.Key) + len(h.Value)
		}
	}
	return int64(min(size, importWindow))
}

func (m *importer) publish(ctx context.Context, b *batch, records []*kgo.Record, reader *event.Reader) {
	var e event.Event
	for _, r := range records {
		if r.Attrs.IsControl() {
			continue
		}
		kafka.ReadRecord(&e, r, reader)
		e.Topic = m.rule.to()
		switch {
		case !m.filter.Matches(reader):
			m.filtered.Inc()
		case !m.hop.take(&e):
			m.noteLoop(m.hop.to)
		default:
			e.ID.Given = idOf(r)
			answer := func(receipt client.Receipt, err error) { m.answer(b, r, receipt, err) }
			b.answers.Add(1)
			if err := m.overlay.PublishAsync(ctx, e, answer, client.AckComplete); err != nil {
				answer(client.Receipt{}, err)
			}
		}
	}
}

// idOf is the same whichever bridge reads the record, and however often.
func idOf(r *kgo.Record) string { return fmt.Sprintf("%s:%d:%d", r.Topic, r.Partition, r.Offset) }

func (m *importer) answer(b *batch, r *kgo.Record, receipt client.Receipt, err error) {
	defer b.answers.Done()
	if err == nil && len(receipt.Skipped) == 0 {
		m.forwarded.Inc()
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case err == nil:
		err = fmt.Errorf("%s did not get it", strings.Join(receipt.Skipped, ", "))
		fallthrough
	case errors.Is(err, client.ErrUnavailable), errors.Is(err, client.ErrRate):
		m.retried.Inc()
		m.noteTrouble("publishing a record again", err)
		b.again, b.due = append(b.again, r), time.Now().Add(retryPause)
	case errors.Is(err, client.ErrBadEvent), errors.Is(err, client.ErrLimit):
		m.noteRefusal(idOf(r), err)
	default: // it is not this record's fault, so every other would be left out too
		b.err = err
	}
}

// settle takes the batches in order, so that only a finished prefix of a partition is ever marked.
func (m *importer) settle(drain context.Context) error {
	var reader event.Reader
	for b := range m.batches {
		for b.answers.Wait(); len(b.again) > 0 && b.err == nil && m.group.holds(b.partition); b.answers.Wait() {
			again := b.again
			b.again = nil
			wait.For(drain, time.Until(b.due))
			m.publish(drain, b, again, &reader)
		}
		switch {
		case b.err != nil && drain.Err() != nil:
			m.log.Warn("stopping before every record was acknowledged; the rest will be imported again")
			return nil
		case b.err != nil:
			return b.err
		}
		m.group.finish(b)
		m.window.Release(b.size)
	}
	return nil
}
