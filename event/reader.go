package event

import (
	"errors"
	"fmt"
	"math"
	"unsafe"
)

// DefaultMaxDepth is how deeply a body may nest unless a Reader says otherwise.
const DefaultMaxDepth = 200

// Every error from Read is a *BodyError that wraps one of these.
var (
	ErrJSON  = errors.New("invalid JSON")
	ErrUTF8  = errors.New("invalid UTF-8")
	ErrDepth = errors.New("nested too deeply")
)

// BodyError says where a body was refused, and why.
type BodyError struct {
	Offset int   // of the byte at fault, or the body's length if it ends too soon
	Err    error // ErrJSON, ErrUTF8 or ErrDepth
	detail string
}

func (e *BodyError) Error() string {
	return fmt.Sprintf("%v at byte %d: %s", e.Err, e.Offset, e.detail)
}

func (e *BodyError) Unwrap() error { return e.Err }

const (
	// An object of more than wideObject members is hashed once it has been searched
	// searchesBeforeHashing times, which is about when the searches have cost as much.
	wideObject            = 32
	searchesBeforeHashing = 16

	// keptNodes is the room that a Reader keeps once a huge event is followed by a small one.
	keptNodes = 1 << 14
)

// Reader checks an event's body in one pass, noting where each value is, and then finds fields
// without reading the body again. Numbers and escapes are decoded when first asked for.
//
// The zero Reader is ready to use. Reusing it for the next event allocates nothing. It is for one
// goroutine at a time, and the event must not change while its fields are in use.
type Reader struct {
	MaxDepth int // levels of objects and arrays, the body included; 0 means DefaultMaxDepth

	event   *Event
	body    string
	top     []node // the body's own members; during a scan, those of every open container
	nested  []node // the members of all other containers, each container's side by side
	decoded []byte // keys and strings whose escapes have been read
	hashed  map[hashedKey]*node

	// These are the scan's own, and are kept here to leave it the processor's registers.
	padded []byte
	parent int // the innermost open container in top; its bits hold the one around it
	depth  int
	keys   uint
	known  [32]knownKey
}

// node is a member of an object or an item of an array.
type node struct {
	keyStart, keyEnd uint32 // in the body, or in decoded if keyDecoded
	start, end       uint32 // in the body; a string's quotes are left out
	bits             uint64 // as in Value; for a string that has been decoded, its span in decoded
	kind             Kind
	state            state
	keyDecoded       bool
	searches         uint8 // on an object's first member, how often the object has been searched
}

// state says how far a node's value has been decoded.
type state uint8

const (
	ready state = iota
	rawNumber
	rawString
	decodedString
)

type hashedKey struct {
	object *node // its first member
	name   string
}

// A span packs the start and length of a run of nodes or bytes. topSpan starts that of Reader.top.
const topSpan = math.MaxUint32

func span(start, length int) uint64 { return uint64(start)<<32 | uint64(length) }

// view returns b as a string that shares its memory.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Read makes e the current event. Unless e is Raw, its body must be one JSON object in valid UTF-8.
// A Raw event has no fields in its body, and neither has one that was refused.
func (r *Reader) Read(e *Event) error {
	if cap(r.top)+cap(r.nested)+cap(r.padded)/32 > keptNodes && len(e.Body) < keptNodes/4 {
		*r = Reader{MaxDepth: r.MaxDepth}
	}
	if len(r.hashed) > 0 {
		clear(r.hashed)
	}
	r.event, r.body = e, ""
	r.top, r.nested, r.decoded = r.top[:0], r.nested[:0], r.decoded[:0]
	if e.Raw {
		return nil
	}
	err := r.scan(view(e.Body))
	if err != nil {
		r.body, r.top = "", r.top[:0]
	}
	return err
}

// Event returns the event that was read last.
func (r *Reader) Event() *Event { return r.event }
