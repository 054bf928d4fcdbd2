package filter

import (
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter/internal/order"
)

// probe is one event on its way through a tree. It lives on the matcher's stack.
type probe struct {
	reader *event.Reader
	gates  int // how many gates it is behind
	seen   *seen
	slots  [firstSharedSlot + sharedSlots]slot
}

// slot remembers the value of the field that used it last.
type slot struct {
	field *field
	key   order.Key
}

func (p *probe) key(f *field) *order.Key {
	s := &p.slots[f.slot]
	if s.field != f {
		s.read(f, p.reader)
	}
	return &s.key
}

func (s *slot) read(f *field, r *event.Reader) {
	s.field = f
	if f.view == topicWord {
		s.key = order.Key{Head: xxh3.HashString(wordOf(topicOf(r), int(f.word)))}
	} else {
		s.key = order.Of(r.Get(f.path))
	}
}

func topicOf(r *event.Reader) string {
	if e := r.Event(); e != nil {
		return e.Topic
	}
	return ""
}

func (p *probe) passes(tests []test) bool {
	for _, t := range tests {
		if !t.passes(*p.key(t.field)) {
			return false
		}
	}
	return true
}

// matches reports whether the event is in the row's box and the row's filter is true. It says so
// at most once for each entry: the pieces of a term do not overlap, and where terms or gates could
// lead to an entry twice, the probe remembers it.
func (p *probe) matches(r row) bool {
	f := r.filter
	rest := f.rest.Load()
	if rest == nil {
		return p.passes(f.tests()) && f.hasTopic(p.reader) && (p.gates == 0 || p.isNew(r))
	}
	t, piece := rest.locate(r)
	if piece != nil && !piece.Has(*p.key(t.tests[t.spread].field)) {
		return false
	}
	if s := &p.slots[needleSlot]; t.needle != nil && s.field == t.needle.field && !t.needle.passes(s.key) {
		return false
	}
	return p.passes(t.tests) && f.hasTopic(p.reader) &&
		(p.gates == 0 && len(rest.terms) == 1 || p.isNew(r)) &&
		(t.exact || rest.eval(p.reader) == True)
}

// seen is the entries that one event has reached: those marked with the current round.
type seen struct {
	round  uint64
	rounds map[uint64]uint64
}

// maxStaleMarks is how many marks may pile up before they are cleared away.
const maxStaleMarks = 1 << 12

var seenPool = sync.Pool{New: func() any { return &seen{rounds: map[uint64]uint64{}} }}

func (p *probe) isNew(r row) bool {
	if p.seen == nil {
		p.seen = seenPool.Get().(*seen)
		p.seen.round++
	}
	if p.seen.rounds[r.serial()] == p.seen.round {
		return false
	}
	p.seen.rounds[r.serial()] = p.seen.round
	return true
}

func (p *probe) release() {
	if p.seen == nil {
		return
	}
	if len(p.seen.rounds) > maxStaleMarks {
		clear(p.seen.rounds)
	}
	seenPool.Put(p.seen)
}
