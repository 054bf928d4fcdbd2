// Package filter compiles conditions on JSON events, and finds which of a million an event meets.
//
// [Compile] turns text such as `city == "Oslo" && pm25 > 35` into a [Filter]. An [Index] matches an
// event against many filters at once. [Covers], [Overlaps] and [Frontier] compare filters with each
// other, for routing. All of them work on a filter's normal form, which normal.go explains; tree.go
// explains the index.
package filter

import (
	"slices"
	"sync"
	"sync/atomic"
	"unique"
	"unsafe"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter/internal/lang"
	"github.com/siftbus/siftbus/filter/internal/order"
)

// Error says why Compile refused a filter, and where.
type Error = lang.Error

// Truth is the answer of a filter, in three-valued logic.
type Truth = lang.Truth

// The three answers. Only True is a match.
const (
	False   = lang.False
	True    = lang.True
	Unknown = lang.Unknown
)

// Filter is a condition on events, limited to the topics of a pattern.
// It never changes, so goroutines and indexes may share it.
type Filter struct {
	rest  atomic.Pointer[intricate] // nil if the tests say it all, as they do for most filters
	topic unique.Handle[string]

	// A slice and a string, taken apart because 16 bytes count when there are a million filters.
	firstTest          *test
	firstByte          *byte
	testCount, textLen uint32
}

func (f *Filter) tests() []test { return unsafe.Slice(f.firstTest, f.testCount) }

// intricate is the full normal form, for a filter that is more than one exact row.
type intricate struct {
	terms    []term
	programs []*lang.Program // all must be true; left out until needed if every term is exact
	partial  bool            // the filter's text leaves out some of its programs
}

var allTopics = unique.Make(event.AllTopics)

// Compile returns the filter that text spells, on all topics. Empty text matches every event.
// The error is an [*Error].
func Compile(text string) (*Filter, error) {
	program, err := lang.Parse(text)
	if err != nil {
		return nil, err
	}
	return newFilter(text, allTopics, []*lang.Program{program}, false), nil
}

// MustCompile is Compile for text that is known to be right. It panics on an error.
func MustCompile(text string) *Filter {
	f, err := Compile(text)
	if err != nil {
		panic(err)
	}
	return f
}

func newFilter(text string, topic unique.Handle[string], programs []*lang.Program, partial bool) *Filter {
	shape := programs[0].Shape()
	for _, p := range programs[1:] {
		shape = lang.Node{Kind: lang.And, Children: []lang.Node{shape, p.Shape()}}
	}
	terms, _ := normalize(shape, True)
	rows, exact := 0, true
	for i := range terms {
		t := &terms[i]
		t.chooseSpread(len(terms))
		t.firstRow = int32(rows)
		rows, exact = rows+t.rows(), exact && t.exact
	}
	if exact && !partial {
		if rows == 1 {
			return pack(text, topic, terms[0].tests, nil)
		}
		programs = nil
	}
	return pack(text, topic, nil, &intricate{slices.Clone(terms), programs, partial})
}

// pack puts a few tests in one block with their Filter, which saves the index a trip to memory.
func pack(text string, topic unique.Handle[string], tests []test, rest *intricate) (f *Filter) {
	var room []test
	switch len(tests) {
	case 1:
		block := new(withTests[[1]test])
		f, room = &block.filter, block.tests[:]
	case 2:
		block := new(withTests[[2]test])
		f, room = &block.filter, block.tests[:]
	case 3:
		block := new(withTests[[3]test])
		f, room = &block.filter, block.tests[:]
	default:
		f, room = new(Filter), make([]test, len(tests))
	}
	f.firstTest, f.testCount = unsafe.SliceData(room), uint32(copy(room, tests))
	f.firstByte, f.textLen, f.topic = unsafe.StringData(text), uint32(len(text)), topic
	f.rest.Store(rest)
	return f
}

type withTests[T any] struct {
	filter Filter
	tests  T
}

// On returns the same condition for the topics that match a pattern, in place of f's own.
func (f *Filter) On(topicPattern string) (*Filter, error) {
	if err := event.CheckPattern(topicPattern); err != nil {
		return nil, err
	}
	return f.on(unique.Make(topicPattern)), nil
}

func (f *Filter) on(topic unique.Handle[string]) *Filter {
	return pack(f.Text(), topic, f.tests(), f.rest.Load())
}

// Topic returns the filter's topic pattern.
func (f *Filter) Topic() string { return f.topic.Value() }

// Text returns the text that the filter was compiled from. With Topic, it is all that another
// process needs to make the same filter.
func (f *Filter) Text() string { return unsafe.String(f.firstByte, f.textLen) }

// Match reports whether a JSON object matches. The event has no topic, so it matches no filter that
// On has limited to some.
func (f *Filter) Match(body []byte) (bool, error) { return f.MatchEvent(&event.Event{Body: body}) }

// MatchEvent reports whether e matches, or why its body cannot be read.
func (f *Filter) MatchEvent(e *event.Event) (matched bool, err error) {
	err = read(*e, func(r *event.Reader) { matched = f.Matches(r) })
	return matched, err
}

// Matches reports whether the event that r has read matches.
func (f *Filter) Matches(r *event.Reader) bool {
	if rest := f.rest.Load(); rest != nil && rest.programs != nil {
		return f.Eval(r) == True
	}
	// With no program every term is exact.
	fails := func(t test) bool { return !t.passes(order.Of(r.Get(t.field.path))) }
	return f.hasTopic(r) && slices.ContainsFunc(f.terms(new([1]term)), func(t term) bool { return !slices.ContainsFunc(t.tests, fails) })
}

// Eval returns the filter's answer for the event that r has read. On another topic it is False.
// To tell False from Unknown it needs the filter's program, which then stays in memory. Where
// only True matters, use Matches.
func (f *Filter) Eval(r *event.Reader) Truth {
	if !f.hasTopic(r) {
		return False
	}
	rest := f.rest.Load()
	if rest == nil || rest.programs == nil {
		// A filter that is only ever indexed never pays for the memory of its program.
		rest = &intricate{terms: slices.Clone(f.terms(new([1]term))), programs: f.programs()}
		f.rest.Store(rest)
	}
	return rest.eval(r)
}

func (rest *intricate) eval(r *event.Reader) Truth {
	all := True
	for _, p := range rest.programs {
		switch p.Eval(r) {
		case False:
			return False
		case Unknown:
			all = Unknown
		}
	}
	return all
}

func (f *Filter) hasTopic(r *event.Reader) bool {
	return f.topic == allTopics || event.PatternCovers(f.Topic(), topicOf(r))
}

// terms returns the normal form. It may use room, so that the caller need not allocate.
func (f *Filter) terms(room *[1]term) []term {
	if rest := f.rest.Load(); rest != nil {
		return rest.terms
	}
	room[0] = term{tests: f.tests(), exact: true}
	return room[:]
}

func (f *Filter) rows() int {
	terms := f.terms(new([1]term))
	if len(terms) == 0 {
		return 0
	}
	last := &terms[len(terms)-1]
	return int(last.firstRow) + last.rows()
}

// outline returns f, or if its lists give it more than so many rows, a copy with one for each term.
func (f *Filter) outline(rows int) *Filter {
	if f.rows() <= max(rows, len(f.terms(new([1]term)))) {
		return f
	}
	rest := *f.rest.Load()
	rest.terms = slices.Clone(rest.terms)
	for i := range rest.terms {
		rest.terms[i].pieces, rest.terms[i].firstRow = nil, int32(i)
	}
	return pack(f.Text(), f.topic, nil, &rest)
}

func (f *Filter) programs() []*lang.Program {
	if rest := f.rest.Load(); rest != nil && rest.programs != nil {
		return rest.programs
	}
	program, err := lang.Parse(f.Text())
	if err != nil {
		panic(err) // it was parsed before
	}
	return []*lang.Program{program}
}

func (f *Filter) isPartial() bool {
	rest := f.rest.Load()
	return rest != nil && rest.partial
}

type reading struct {
	event  event.Event
	reader event.Reader
}

var readings = sync.Pool{New: func() any { return new(reading) }}

// read lends use a Reader that has read e.
func read(e event.Event, use func(*event.Reader)) error {
	r := readings.Get().(*reading)
	defer readings.Put(r)
	r.event = e
	if err := r.reader.Read(&r.event); err != nil {
		return err
	}
	use(&r.reader)
	return nil
}
