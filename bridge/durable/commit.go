package durable

import (
	"cmp"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// commit saves each partition's position: its first match that is not done, or else its end.
func (m *member) commit(client *kgo.Client) {
	m.committing.Lock()
	defer m.committing.Unlock()
	offsets := map[int32]kgo.EpochOffset{}
	m.mu.Lock()
	for number, p := range m.partitions {
		if at := p.position(); at != p.committed {
			offsets[number] = kgo.EpochOffset{Epoch: -1, Offset: at}
		}
	}
	m.mu.Unlock()
	if m.commitErr = nil; len(offsets) == 0 {
		return
	}
	ctx, cancel := m.topic.store.request()
	defer cancel()
	m.commitErr = retry(ctx, func() (failure error) {
		client.CommitOffsetsSync(ctx, map[string]map[int32]kgo.EpochOffset{m.topic.name: offsets},
			func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, err error) {
				if failure = err; err != nil {
					return
				}
				for _, topic := range response.Topics {
					for _, p := range topic.Partitions {
						failure = cmp.Or(failure, kerr.ErrorForCode(p.ErrorCode))
					}
				}
			})
		if m.ctx.Err() != nil && errors.Is(failure, kerr.RebalanceInProgress) {
			return errStale // there will be no later commit
		}
		return failure
	})
	m.mu.Lock()
	defer m.mu.Unlock()
	for number, offset := range offsets {
		if p := m.partitions[number]; p != nil && m.commitErr == nil {
			p.committed = offset.Offset
		}
	}
}

// saveStart commits the starting position of a new group before anyone joins it, so that what is
// published after the first confirmation is kept for the group whatever happens to its members.
func (m *member) saveStart() error {
	t := m.topic
	ctx, cancel := t.store.request()
	defer cancel()
	l, err := t.look(ctx, true)
	if err != nil {
		return err
	}
	m.topicID.Store(&l.id)
	admin := kadm.NewClient(t.store.admin)
	return retry(ctx, func() error {
		saved, err := admin.FetchOffsets(ctx, m.Group)
		if err = errors.Join(err, saved.Error()); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
			return err
		}
		for _, offset := range saved[t.name] {
			if offset.At >= 0 {
				return nil
			}
		}
		next, err := l.start(ctx, m.Start, time.Now())
		if err != nil {
			return err
		}
		var offsets kadm.Offsets
		for p, offset := range next {
			offsets.AddOffset(t.name, int32(p), offset, -1)
		}
		// A group with members takes no commit from outside. Then the first of them has made it.
		if err = admin.CommitAllOffsets(ctx, m.Group, offsets); errors.Is(err, kerr.UnknownMemberID) || errors.Is(err, kerr.RebalanceInProgress) {
			return nil
		}
		return err
	})
}
