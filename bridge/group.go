package bridge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	commitEvery = 250 * time.Millisecond
	// handoverLimit is how long a partition that is to move waits for its acknowledgements.
	// What is not acknowledged by then is imported again by the next owner.
	handoverLimit = time.Second
	commitLimit   = 5 * time.Second
)

// group is an importer's membership of its consumer group.
type group struct {
	*ledger
	kafka *kgo.Client
	end   context.CancelFunc // cuts the client off

	mu   sync.Mutex
	held map[int32]*partition
}

// partition is one spell of holding a partition. If it moves away and comes back, that is another,
// so a late acknowledgement can never move the offset.
type partition struct {
	number int32
	next   int64         // the offset that is due, or negative if that is not known
	latest chan struct{} // closed when the last batch that was begun is settled
}

// run is consecutive records of a partition.
type run struct {
	partition *partition
	records   []*kgo.Record
}

// joinGroup calls joined once Kafka has given this member its share, which may be nothing.
func (b *Bridge) joinGroup(ctx context.Context, rule Import, l *ledger, joined func()) (g *group, err error) {
	name := rule.GroupIn(b.config.Cluster)
	if rule.Start == "latest" {
		if err := b.awaitKafka(ctx, func(ctx context.Context) error { return startAtEnd(ctx, kadm.NewClient(b.admin), name, rule.From) }); err != nil {
			return nil, err
		}
	}
	life, end := context.WithCancel(context.Background())
	g = &group{ledger: l, end: end, held: map[int32]*partition{}}
	joined = sync.OnceFunc(joined)
	session := time.Duration(b.config.Kafka.SessionTimeout)
	g.kafka, err = b.newKafkaClient(
		kgo.WithContext(life),
		kgo.ConsumerGroup(name), kgo.ConsumeTopics(rule.From),
		kgo.ConsumeStartOffset(kgo.NewOffset().AtStart()), kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
		kgo.SessionTimeout(session), kgo.HeartbeatInterval(min(session/5, time.Second)),
		kgo.FetchMaxBytes(importWindow/4), kgo.FetchMaxWait(500*time.Millisecond),
		kgo.KeepControlRecords(), // or the lag after a transaction would never reach 0
		kgo.AutoCommitMarks(), kgo.AutoCommitInterval(commitEvery), kgo.BlockRebalanceOnPoll(),
		kgo.AdjustFetchOffsetsFn(g.resume),
		kgo.OnPartitionsAssigned(func(context.Context, *kgo.Client, map[string][]int32) { joined() }),
		kgo.OnPartitionsRevoked(func(ctx context.Context, c *kgo.Client, moved map[string][]int32) {
			g.handOver(ctx, c, moved[rule.From])
		}),
		kgo.OnPartitionsLost(func(_ context.Context, _ *kgo.Client, lost map[string][]int32) { g.drop(lost[rule.From]) }),
	)
	if err != nil {
		end()
		return nil, err
	}
	l.log.Info("joining", "group", name)
	return g, nil
}

// startAtEnd gives a new group its offsets before it first reads. Then a restart skips nothing, and
// a partition that is added later is read from its beginning.
func startAtEnd(ctx context.Context, admin *kadm.Client, group, topic string) error {
	committed, err := admin.FetchOffsets(ctx, group)
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) || len(committed[topic]) > 0 {
		return err
	}
	ends, err := admin.ListCommittedOffsets(ctx, topic)
	if err = errors.Join(err, ends.Error()); err != nil {
		return err
	}
	if err := admin.CommitAllOffsets(ctx, group, ends.Offsets()); !errors.Is(err, kerr.UnknownMemberID) {
		return err
	}
	return nil // another bridge has just started the group
}

// resume notes where the partitions that have come to this member were left.
func (g *group) resume(_ context.Context, offsets map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, partitions := range offsets {
		for number, offset := range partitions {
			g.held[number] = &partition{number: number, next: offset.EpochOffset().Offset}
		}
	}
	return offsets, nil
}

// poll waits for records. Partitions cannot move until it has noted whose they are.
func (g *group) poll(ctx context.Context) (runs []run, err error) {
	fetches := g.kafka.PollRecords(ctx, pollRecords)
	defer g.kafka.AllowRebalance()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	for _, failure := range fetches.Errors() {
		if endsRule(failure.Err) {
			return nil, failure.Err
		}
		if _, truncated := errors.AsType[*kgo.ErrDataLoss](failure.Err); truncated {
			g.noteGap(0, failure.Err.Error())
		} else {
			g.noteTrouble("cannot read from Kafka; trying again", failure.Err)
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	fetches.EachPartition(func(fetched kgo.FetchTopicPartition) {
		p := g.held[fetched.Partition]
		if p == nil || len(fetched.Records) == 0 {
			return
		}
		if deleted := min(fetched.LogStartOffset, fetched.Records[0].Offset) - p.next; p.next >= 0 && deleted > 0 {
			g.noteGap(uint64(deleted), fmt.Sprintf("Kafka deleted records of partition %d, from offset %d, before they were read", p.number, p.next))
		}
		p.next = fetched.Records[len(fetched.Records)-1].Offset + 1
		runs = append(runs, run{p, fetched.Records})
	})
	return runs, nil
}

// endsRule reports whether Kafka will never let the rule read. The errors of a rebalance are not
// retriable either, but joining again mends them.
func endsRule(err error) bool {
	return slices.ContainsFunc([]error{
		kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.InvalidSessionTimeout,
		kerr.InvalidGroupID, kerr.InconsistentGroupProtocol,
	}, func(refusal error) bool { return errors.Is(err, refusal) })
}

func (g *group) holds(p *partition) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.held[p.number] == p
}

// begin reports whether a batch is still this member's to publish.
func (g *group) begin(b *batch) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	b.partition.latest = b.settled
	return g.held[b.partition.number] == b.partition
}

// finish lets the offset move past a batch, unless its partition has moved.
func (g *group) finish(b *batch) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.held[b.partition.number] == b.partition {
		g.kafka.MarkCommitRecords(b.last)
	}
	close(b.settled)
}

func (g *group) handOver(ctx context.Context, c *kgo.Client, numbers []int32) {
	patience, cancel := context.WithTimeout(ctx, handoverLimit)
	defer cancel()
	for _, settled := range g.unsettled(numbers) {
		select {
		case <-settled:
		case <-patience.Done():
		}
	}
	g.drop(numbers)
	g.commit(ctx, c)
}

func (g *group) unsettled(numbers []int32) (batches []chan struct{}) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, number := range numbers {
		if p := g.held[number]; p != nil && p.latest != nil {
			batches = append(batches, p.latest)
		}
	}
	return batches
}

func (g *group) drop(numbers []int32) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, number := range numbers {
		delete(g.held, number)
	}
}

func (g *group) commit(ctx context.Context, c *kgo.Client) {
	ctx, cancel := context.WithTimeout(ctx, commitLimit)
	defer cancel()
	if err := c.CommitMarkedOffsets(ctx); err != nil {
		g.log.Warn("cannot commit; some records will be imported again", "error", err)
	}
}

// leave commits and hands the partitions on, without waiting long for a Kafka that is down.
func (g *group) leave() {
	defer g.end()
	defer time.AfterFunc(commitLimit, g.end).Stop()
	g.commit(g.kafka.Context(), g.kafka)
	g.kafka.CloseAllowingRebalance()
}
