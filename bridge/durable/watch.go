package durable

import (
	"context"
	"errors"
	"slices"
	"time"

	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

// watchEvery is how soon new partitions are noticed, and a main reader that nobody needs is ended.
const watchEvery = 3 * time.Second

// admitAndWatch gives new subscriptions their positions, as many as have gathered for each look at
// the topic, and follows changes to the topic itself.
func (t *topic) admitAndWatch() {
	for tick := time.Tick(watchEvery); ; {
		select {
		case <-t.arrived:
			t.admit()
		case <-tick:
			t.watch()
		case <-t.store.ctx.Done():
			return
		}
	}
}

func (t *topic) watch() {
	t.mu.Lock()
	if t.main != nil && len(t.main.riders) == 0 {
		t.main.cancel()
		t.main = nil
	}
	idle := t.main == nil && len(t.members) == 0
	t.mu.Unlock()
	if idle {
		return
	}
	ctx, cancel := context.WithTimeout(t.store.reach.Load(), time.Second)
	defer cancel()
	if l, err := t.look(ctx, false); err == nil { // otherwise, the next look will do
		t.mu.Lock()
		defer t.mu.Unlock()
		t.follow(l)
	}
}

// follow takes in new partitions, and starts over if the topic is a new one with the old name.
func (t *topic) follow(l *layout) {
	isNew := t.ends != nil && l.id != t.id
	if isNew || len(l.ends) >= len(t.ends) {
		t.id, t.ends = l.id, slices.Clone(l.ends)
	}
	if isNew {
		t.exists.Store(false)
	}
	for m := range t.members { // each has looked at the topic for itself
		if id := m.topicID.Load(); id != nil && *id != l.id && m.ctx.Err() == nil {
			m.notify(&pb.Notice{Kind: pb.NoticeKind_NOTICE_KIND_GAP, Message: recreated})
			m.stop(errors.New(recreated))
		}
	}
	old := t.main
	if old == nil {
		return
	}
	if isNew {
		old.cancel()
		t.main = t.newReader(make([]int64, len(t.ends)))
		for s := range old.riders {
			t.dismount(s)
			delete(t.waiting, s)
			s.places = slices.Repeat([]place{{reader: t.main}}, len(t.ends))
			t.main.add(s)
			s.notify(pb.NoticeKind_NOTICE_KIND_GAP, recreated)
		}
		t.main.start()
	}
	for len(t.main.next) < len(t.ends) {
		t.main.addPartition()
		for s := range t.main.riders {
			s.places = append(s.places, place{reader: t.main})
		}
	}
}
