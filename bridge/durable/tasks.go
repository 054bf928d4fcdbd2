package durable

import (
	"cmp"
	"container/list"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/proto/cursor"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
	"github.com/siftbus/siftbus/proto/wire"
)

// tasks is the matches that a member owes its subscriber, or the subscriber owes an answer for.
// Each partition's are first sent in order, and none while an earlier one with its key is not done.
type tasks struct {
	partitions map[int32]*partition
	unanswered list.List // of *task, in the order sent
	firstSince time.Time // when the first of those became the first
	retries    []*task

	// The answers in this second and the last. A subscriber is sent about what it does in that time,
	// so that a slow one has little in hand when a partition must move.
	answers, answersBefore int
	second                 time.Time
}

type partition struct {
	number          int32
	next, committed int64   // next is the offset to read
	open            []*task // from the first that is not done
	sent            int     // how many of those have been sent
	busyKeys        map[string]bool
	bytes           int
	paused, leaving bool
}

type task struct {
	partition  *partition
	offset     int64
	key        string
	event      event.Pack
	attempts   int
	unanswered *list.Element
	retryAt    time.Time
	done       bool
}

const (
	leastWindow, mostWindow = 16, 4096 // unanswered events
	partitionBytes          = 1 << 20  // past which it is not fetched
	taskOverhead            = 160
	firstBackoff            = 100 * time.Millisecond
	longestBackoff          = 10 * time.Second
	reasonBytes             = 1 << 10
)

func (p *partition) position() int64 {
	if len(p.open) > 0 {
		return p.open[0].offset
	}
	return p.next
}

// take turns the matches among fetched records into tasks.
func (m *member) take(d *decoder, fetched kgo.FetchPartition) {
	var matches []*task
	source := cursor.Source(m.topic.name, *m.topicID.Load(), fetched.Partition)
	for _, record := range fetched.Records {
		if d.read(record) && m.Compiled.Matches(&d.reader) {
			matches = append(matches, &task{offset: record.Offset, key: string(record.Key), event: d.appendEvent(nil, source, record)})
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	p := m.partitions[fetched.Partition]
	if loss, isLoss := errors.AsType[*kgo.ErrDataLoss](fetched.Err); isLoss && p != nil {
		m.notify(&pb.Notice{Kind: pb.NoticeKind_NOTICE_KIND_GAP, Message: truncated(int(p.number))})
		m.forget(p.number)
		m.partitions[p.number] = &partition{number: p.number, next: min(loss.ResetTo, p.position()), committed: p.committed, busyKeys: map[string]bool{}}
		return
	}
	if p == nil || len(fetched.Records) == 0 {
		return
	}
	if p.next >= 0 && fetched.LogStartOffset > p.next {
		m.notify(&pb.Notice{Kind: pb.NoticeKind_NOTICE_KIND_GAP, Message: expiredBefore(fetched.LogStartOffset - p.next)})
	}
	for _, k := range matches {
		k.partition, p.bytes = p, p.bytes+len(k.event)+taskOverhead
	}
	p.open, p.next = append(p.open, matches...), fetched.Records[len(fetched.Records)-1].Offset+1
	m.pauseIf(p, p.bytes > partitionBytes)
	m.changed.Ring()
}

func (m *member) pauseIf(p *partition, full bool) {
	if full == p.paused {
		return
	}
	which := map[string][]int32{m.topic.name: {p.number}}
	if p.paused = full; full {
		m.client.PauseFetchPartitions(which)
	} else {
		m.client.ResumeFetchPartitions(which)
	}
}

// send sends what is due, until the member stops.
func (m *member) send() {
	timeout := time.Duration(m.settings.AckTimeout)
	for tick := time.Tick(firstBackoff / 2); ; {
		select {
		case <-m.changed:
		case <-tick:
		case <-m.ctx.Done():
			return
		}
		m.mu.Lock()
		now := time.Now()
		// Only the first is timed: the others may be waiting behind it, through no fault of theirs.
		if first := m.unanswered.Front(); first != nil && now.Sub(m.firstSince) > timeout {
			m.fail(first.Value.(*task), fmt.Sprintf("not acknowledged within %v", timeout))
		}
		if now.Sub(m.second) > time.Second {
			m.answers, m.answersBefore, m.second = 0, m.answers, now
		}
		if !m.connection.sink.Full() {
			m.sendDue(now)
		}
		m.mu.Unlock()
	}
}

func (m *member) sendDue(now time.Time) {
	var response *[]byte
	count, id := 0, binary.AppendUvarint(nil, m.Id)
	room := func() bool { return response == nil || len(*response) < wire.BatchBytes }
	send := func(k *task) {
		if m.unanswered.Len() == 0 {
			m.firstSince = now
		}
		k.attempts, k.unanswered = k.attempts+1, m.unanswered.PushBack(k)
		response, count = appendDelivery(response, k.event, id), count+1
	}
	m.retries = slices.DeleteFunc(m.retries, func(k *task) bool {
		due := !k.done && !k.partition.leaving && !now.Before(k.retryAt) && room()
		if due {
			send(k)
		}
		return due || k.done
	})
	window := min(leastWindow+max(m.answers, m.answersBefore), mostWindow)
	for before := -1; before < count; {
		before = count
		for _, p := range m.partitions { // one each in turn, so that none starves
			if p.leaving || p.sent == len(p.open) || m.unanswered.Len()+len(m.retries) >= window || !room() {
				continue
			}
			if k := p.open[p.sent]; !p.busyKeys[k.key] {
				p.busyKeys[k.key], p.sent = k.key != "", p.sent+1
				send(k)
			}
		}
	}
	if !room() {
		m.changed.Ring()
	}
	if response != nil {
		m.Matched.Add(uint64(count))
		m.connection.sink.Deliver(response, count)
	}
}

func (m *member) acknowledge(ack *pb.Acknowledgement) {
	m.mu.Lock()
	defer m.mu.Unlock()
	p := m.partitions[ack.Partition]
	if p == nil {
		return
	}
	i, found := slices.BinarySearchFunc(p.open[:p.sent], ack.Offset, func(k *task, offset int64) int { return cmp.Compare(k.offset, offset) })
	switch {
	case !found:
	case ack.Failure == "":
		m.answers++
		m.finish(p.open[i])
	case p.open[i].unanswered != nil:
		m.fail(p.open[i], ack.Failure[:min(len(ack.Failure), reasonBytes)])
	}
}

func (m *member) answered(k *task) {
	if k.unanswered == nil {
		return
	}
	if k.unanswered == m.unanswered.Front() {
		m.firstSince = time.Now()
	}
	m.unanswered.Remove(k.unanswered)
	k.unanswered = nil
	m.changed.Ring()
}

func (m *member) fail(k *task, reason string) {
	m.answered(k)
	if attempts := k.attempts; attempts >= m.settings.Attempts {
		m.topic.store.spawn(func() { m.bury(k, attempts, reason) })
		return
	}
	k.retryAt = time.Now().Add(min(firstBackoff<<min(k.attempts-1, 16), longestBackoff))
	m.retries = append(m.retries, k)
}

func (m *member) finish(k *task) {
	if k.done {
		return
	}
	p := k.partition
	m.answered(k)
	k.done = true
	delete(p.busyKeys, k.key)
	for len(p.open) > 0 && p.open[0].done {
		p.bytes -= len(p.open[0].event) + taskOverhead
		p.open[0], p.open, p.sent = nil, p.open[1:], p.sent-1
	}
	m.pauseIf(p, p.bytes > partitionBytes)
	m.changed.Ring()
}

// windDown sends no more of some partitions, and reports whether any of their events is unanswered.
func (m *member) windDown(numbers []int32) (busy bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, number := range numbers {
		if p := m.partitions[number]; p != nil {
			p.leaving = true
			busy = busy || slices.ContainsFunc(p.open[:p.sent], func(k *task) bool { return k.unanswered != nil })
		}
	}
	return busy
}

// forget drops a partition that is no longer this member's.
func (m *member) forget(number int32) {
	if p := m.partitions[number]; p != nil {
		for _, k := range p.open {
			m.answered(k)
			k.done = true
		}
		m.pauseIf(p, false)
		delete(m.partitions, number)
	}
}
