package durable

import (
	"cmp"
	"slices"
	"time"

	"github.com/siftbus/siftbus/internal/wait"
)

// A subscription that is behind the main reader waits until its connection has room, and then rides
// with a catch-up reader, which those at nearby positions share. Each partition is handed to the
// main reader when it gets there.
const (
	maxCatchUpReaders = 4 // for one topic
	// nearby is how many records a rider would sooner wait through than have read again.
	nearby = 500_000
	// turn is how long a reader keeps its place while others wait for one.
	turn = 2 * time.Second
	// patience is the most that a shared reader waits, in all, for connections that have no room.
	patience = 500 * time.Millisecond

	// Subscriptions tend to come in a crowd, as after a broker's death. The larger it is so far,
	// the longer a lull it takes to start a reader.
	lullPerArrival = time.Millisecond
	longestLull    = 250 * time.Millisecond
	longestGather  = 2 * time.Second
	planEvery      = 2 * time.Millisecond
)

type catchUp struct {
	waiting     map[*subscription]time.Time // since when
	catchingUp  []*reader
	crowd       int
	lastArrival time.Time
}

// arrive has a new subscription wait.
func (t *topic) arrive(s *subscription) {
	if time.Since(t.lastArrival) > 2*longestLull {
		t.crowd = 0
	}
	t.crowd, t.lastArrival = t.crowd+1, time.Now()
	t.wait(s)
}

func (t *topic) wait(s *subscription) {
	t.dismount(s)
	if _, already := t.waiting[s]; !already {
		t.waiting[s] = time.Now()
	}
	t.fell.Ring()
}

// dismount takes a subscription off its catch-up reader, which ends with its last rider.
func (t *topic) dismount(s *subscription) {
	r := s.riding
	if r == nil {
		return
	}
	for p, at := range s.places {
		if at.reader == r {
			s.places[p] = place{from: s.next(p)}
		}
	}
	s.riding = nil
	if r.remove(s); len(r.riders) == 0 {
		r.cancel()
		t.catchingUp = slices.DeleteFunc(t.catchingUp, func(other *reader) bool { return other == r })
	}
}

// joinMain gives the main reader the partitions in which it has not passed a waiting subscription,
// and reports whether that is all of them.
func (t *topic) joinMain(s *subscription) (all bool) {
	all = true
	for p := range s.places {
		if at := &s.places[p]; at.reader == nil && at.from >= t.main.next[p] {
			at.reader = t.main
		} else if at.reader == nil {
			all = false
		}
	}
	return all
}

// handOver gives a partition to the main reader, if r has reached it.
func (t *topic) handOver(r *reader, partition int) {
	if r.next[partition] < t.main.next[partition] {
		return
	}
	for s := range r.riders {
		if s.places[partition].reader == r {
			s.places[partition] = place{s.next(partition), t.main}
		}
		if !slices.ContainsFunc(s.places, func(at place) bool { return at.reader == r }) {
			t.dismount(s)
		}
	}
	r.next[partition] = notRead
	r.client.PauseFetchPartitions(map[string][]int32{t.name: {int32(partition)}})
}

func (t *topic) planCatchUp() {
	for {
		select {
		case <-t.fell:
		case <-t.store.ctx.Done():
			return
		}
		for waiting := 1; waiting > 0 && wait.For(t.store.ctx, planEvery+time.Duration(waiting)*cursorCost/10); {
			t.mu.Lock()
			stalled := t.plan()
			waiting = len(t.waiting)
			t.mu.Unlock()
			if stalled {
				wait.For(t.store.ctx, 10*planEvery)
			}
		}
	}
}

// plan finds readers for the waiting subscriptions, and reports whether none of them has room.
func (t *topic) plan() (stalled bool) {
	var ready []*subscription
	for s := range t.waiting {
		if s.connection.sink.Crowded() != nil {
			stalled = true
		} else if t.joinMain(s) {
			delete(t.waiting, s)
		} else if !slices.ContainsFunc(t.catchingUp, func(r *reader) bool { return t.board(s, r) }) {
			ready = append(ready, s)
		}
	}
	if len(ready) == 0 {
		return stalled
	}
	first := slices.MinFunc(ready, func(a, b *subscription) int { return t.waiting[a].Compare(t.waiting[b]) })
	lull := min(time.Duration(t.crowd)*lullPerArrival, longestLull)
	if time.Since(t.lastArrival) < lull && time.Since(t.waiting[first]) < longestGather {
		return false
	}
	if len(t.catchingUp) >= maxCatchUpReaders {
		oldest := t.catchingUp[0]
		if time.Since(oldest.began) < turn {
			return false
		}
		for s := range oldest.riders {
			t.wait(s)
		}
	}
	t.startReader(first, ready)
	return false
}

// startReader starts one for a subscription, and for those of the others that are near it.
func (t *topic) startReader(first *subscription, others []*subscription) {
	riders := slices.DeleteFunc(others, func(s *subscription) bool {
		var distance int64
		for p := range s.places {
			distance += max(s.next(p)-first.next(p), first.next(p)-s.next(p))
		}
		return distance > nearby
	})
	r := t.newReader(slices.Repeat([]int64{notRead}, len(first.places)))
	for _, s := range riders {
		for p, at := range s.places {
			if at.reader == nil && (r.next[p] == notRead || at.from < r.next[p]) {
				r.next[p] = at.from
			}
		}
		t.mount(s, r)
	}
	t.catchingUp = append(t.catchingUp, r)
	r.start()
}

// board puts a subscription on a reader that is about to come by, and reports whether r is one.
func (t *topic) board(s *subscription, r *reader) bool {
	var distance int64
	for p, at := range s.places {
		if at.reader != nil {
			continue
		}
		if !r.reads(p) || r.next[p] > at.from {
			return false
		}
		distance += at.from - r.next[p]
	}
	if distance <= nearby {
		t.mount(s, r)
	}
	return distance <= nearby
}

func (t *topic) mount(s *subscription, r *reader) {
	for p, at := range s.places {
		s.places[p].reader = cmp.Or(at.reader, r)
	}
	delete(t.waiting, s)
	s.riding = r
	r.add(s)
}

// awaitRoom paces a catch-up reader to the connections that its slice is for: for as long as it
// takes while it serves only one, and otherwise until its patience is used up.
func (r *reader) awaitRoom() {
	var last *connection
	for _, s := range r.matches {
		if s.connection == last {
			continue
		}
		last = s.connection
		for room := last.sink.Crowded(); room != nil; room = last.sink.Crowded() {
			r.topic.mu.Lock()
			shared, riding := len(r.connections) > 1, r.connections[last] > 0
			r.topic.mu.Unlock()
			if shared && r.waited >= patience || r.ctx.Err() != nil {
				return
			}
			if !riding {
				break
			}
			began := time.Now()
			select {
			case <-room:
			case <-time.After(patience / 10):
			}
			if shared {
				r.waited += time.Since(began)
			}
		}
	}
}
