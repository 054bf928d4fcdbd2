package lang

import (
	"index/suffixarray"
	"reflect"
	"sync"

	"github.com/siftbus/siftbus/event"
)

// What is plainly too costly is refused when a filter is compiled. A budget catches the rest,
// such as a replace whose three arguments all come from the event: what would overrun it is
// unknown. It depends only on the sizes of the event and the filter, so all brokers agree.
const (
	baseWork    = 1 << 25 // bytes that any evaluation may read or write,
	workPerByte = 8       // and this many more for each byte of the event times each of the filter
	baseRoom    = 1 << 20 // bytes of computed values that any evaluation may hold at once,
	roomPerByte = 64      // and this many more for each byte of the event and of the filter
	itemWeight  = 16      // what an item or a member counts for, beside its text

	constantWork = 1 << 20  // in place of baseWork for a filter's constants
	constantRoom = 16 << 10 // in place of baseRoom for a filter's constants, which stay in memory
)

// scope is the state of one evaluation.
type scope struct {
	reader *event.Reader
	frame
	memos map[*memo]*remembered

	work     int  // what is left
	room     int  // the limit on held
	held     int  // the size of the computed values in use
	exceeded bool // something was unknown for want of work or room
}

// frame is the state of the innermost loop.
type frame struct {
	current     value
	index       int
	accumulator value
}

var scopes = sync.Pool{New: func() any { return new(scope) }}

func openScope(r *event.Reader, filterLength int) *scope {
	// The topic and the time count as a fixed amount, so that only the event's contents matter.
	eventSize := itemWeight
	if e := r.Event(); e != nil {
		eventSize += len(e.Body) + len(e.Key)
		for _, h := range e.Headers {
			eventSize += len(h.Name) + len(h.Value) + 1
		}
	}
	s := scopes.Get().(*scope)
	s.reader = r
	s.work = baseWork + workPerByte*eventSize*filterLength
	s.room = baseRoom + roomPerByte*(eventSize+filterLength)
	return s
}

func (s *scope) close() {
	*s = scope{}
	scopes.Put(s)
}

// spend takes n from the work that is left, and reports whether there was that much.
func (s *scope) spend(n int) bool {
	s.work -= n
	s.exceeded = s.exceeded || s.work < 0
	return s.work >= 0
}

// hold is spend for n bytes that stay in memory.
func (s *scope) hold(n int) bool {
	s.held += n
	s.exceeded = s.exceeded || s.held > s.room
	return s.spend(n) && s.held <= s.room
}

// box returns v as a Go value and pays for it. It fails if v is unknown or over the budget.
func (s *scope) box(v value) (any, bool) {
	if v.isUnknown() || !s.hold(0) {
		return nil, false
	}
	x := s.native(v)
	return x, s.hold(weigh(x, 0))
}

func (s *scope) boxAll(terms []*term) (values []any, ok bool) {
	values = make([]any, len(terms))
	for i, t := range terms {
		if values[i], ok = s.box(t.eval(s)); !ok {
			return nil, false
		}
	}
	return values, true
}

// keep pays for a computed Go value and returns it as a value.
func (s *scope) keep(x any) value {
	if !s.hold(weigh(x, 0)) {
		return unknown
	}
	return wrap(x)
}

// try runs a piece of expr, which fails by an error or a panic. The result is then unknown.
func (s *scope) try(run func() (any, error)) (result value) {
	defer func() {
		if recover() != nil {
			result = unknown
		}
	}()
	x, err := run()
	if err != nil {
		return unknown
	}
	return s.keep(x)
}

// weigh returns the size of x for the budget. Depth counts, as it does for toJSON and flatten.
func weigh(x any, depth int) int {
	weight := itemWeight + depth
	switch x := x.(type) {
	case string:
		weight += len(x)
	case []byte:
		weight += itemWeight * len(x)
	case []string:
		for _, item := range x {
			weight += itemWeight + len(item)
		}
	case []any:
		for _, item := range x {
			weight += weigh(item, depth+1)
		}
	default:
		if object := reflect.ValueOf(x); object.Kind() == reflect.Map {
			for key, member := range object.Seq2() {
				weight += weigh(key.Interface(), 0) + weigh(member.Interface(), depth+1)
			}
		}
	}
	return weight
}

// memo names a result that is computed once in an evaluation. Its address is its identity.
type memo struct{ _ byte }

type remembered struct {
	value    value
	set      valueSet           // of an array that a loop searches
	searches int                // of a text, so far
	suffixes *suffixarray.Index // of a text that has been searched often
}

// recall returns what compute gave the first time that it was called for m.
func (s *scope) recall(m *memo, compute func() remembered) *remembered {
	if s.memos[m] == nil {
		held := s.held
		result := compute()
		s.room, s.held = s.room-(s.held-held), held // it stays to the end
		if s.memos == nil {
			s.memos = map[*memo]*remembered{}
		}
		s.memos[m] = &result
	}
	return s.memos[m]
}

// hoist makes the term being compiled run only once if it is in a loop but the same for every
// item, such as max(b) in any(a, # > max(b)).
func (c *compiler) hoist(run func(*scope) value) func(*scope) value {
	if c.loop == nil || c.uses != usesEvent {
		return run
	}
	m := new(memo)
	return func(s *scope) value {
		return s.recall(m, func() remembered { return remembered{value: run(s)} }).value
	}
}
