package filter

import (
	"runtime"
	"sync"
	"weak"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter/internal/lang"
)

// ParseField returns the path that text, such as `a.b[0]` or `$key`, names in a filter.
func ParseField(text string) (*event.Path, error) { return lang.ParsePath(text) }

// field is something about an event by which filters can be told apart. There is one field for
// each path and view, so fields are compared as pointers.
type field struct {
	slot    uint8 // where a probe keeps the field's value
	view    view
	word    uint8 // which word of the topic
	path    *event.Path
	plain   domain // shared by all tests that need no set
	namings []naming
	gate    *gate
}

// view says how a field gets its value.
type view uint8

const (
	wholeValue view = iota // the value at the path
	topicWord              // the hash of one word of the topic, which is one digit however long the word

	// These are the fields of gates, which gate.go explains.
	eachName   // the name of each member of an object
	eachItem   // each item of the array at the path, or each key of the object
	eachSuffix // the string at the path, from each of its bytes on
	sharedTest

	// These are not in the event at all. They part filters that nothing else does.
	filterText
	entrySerial
)

// The slots of a probe. Fields that share one only cost each other another look-up.
const (
	nameSlot = iota
	needleSlot
	firstSharedSlot
	sharedSlots = 22
)

var (
	textField   = &field{view: filterText}
	serialField = &field{view: entrySerial}
	wordFields  = func() (words [(event.MaxTopicLength + 1) / 2]field) {
		for i := range words {
			words[i] = field{view: topicWord, word: uint8(i), slot: uint8(firstSharedSlot + sharedSlots - 1 - i%sharedSlots)}
		}
		return words
	}()
)

type fieldName struct {
	path string
	view view
}

// fields holds the fields that some filter still uses.
var fields = struct {
	sync.Mutex
	byName map[fieldName]weak.Pointer[field]
	made   uint
}{byName: map[fieldName]weak.Pointer[field]{}}

func fieldOf(path *event.Path, view view) *field {
	name := fieldName{path.String(), view}
	fields.Lock()
	defer fields.Unlock()
	if f := fields.byName[name].Value(); f != nil {
		return f
	}
	f := &field{path: path, view: view, slot: needleSlot}
	f.plain.field = f
	if view == wholeValue {
		f.slot, f.namings = uint8(firstSharedSlot+fields.made%sharedSlots), namingsOf(path)
		fields.made++
	}
	fields.byName[name] = weak.Make(f)
	runtime.AddCleanup(f, forgetField, name)
	return f
}

func forgetField(name fieldName) {
	fields.Lock()
	defer fields.Unlock()
	if fields.byName[name].Value() == nil {
		delete(fields.byName, name)
	}
}
