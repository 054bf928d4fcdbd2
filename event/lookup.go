package event

import (
	"iter"
)

// Get returns the field at p. It is Nil if p leads nowhere, or to an empty key or a zero time.
func (r *Reader) Get(p *Path) Value {
	if p.source != FromBody {
		return r.envelope(p)
	}
	return r.value(r.locate(p))
}

// NumberText returns the number at p as the body writes it, or "" if there is none.
func (r *Reader) NumberText(p *Path) string {
	if !r.Get(p).IsNumber() {
		return ""
	}
	n := r.locate(p)
	return r.body[n.start:n.end]
}

func (r *Reader) locate(p *Path) *node {
	n := r.find(r.top, p.name)
	for i := range p.rest {
		n = r.follow(r.value(n), p.rest[i])
	}
	return n
}

func (r *Reader) envelope(p *Path) Value {
	switch e := r.event; {
	case e == nil:
	case p.source == FromTopic:
		return StringValue(e.Topic)
	case p.source == FromKey && len(e.Key) > 0:
		return StringValue(view(e.Key))
	case p.source == FromTime && !e.Time.IsZero():
		return TimeValue(e.Time)
	case p.source == FromHeader:
		if value, ok := e.Header(p.name); ok {
			return StringValue(view(value))
		}
	}
	return Value{}
}

// Body returns the whole body as an Object, or Nil if the event is Raw.
func (r *Reader) Body() Value {
	if r.body == "" {
		return Value{}
	}
	return Value{kind: Object, bits: topSpan<<32 | uint64(len(r.top)), text: r.body}
}

// Follow returns the member or item of v at step, or Nil if there is none.
func (r *Reader) Follow(v Value, step Step) Value { return r.value(r.follow(v, step)) }

func (r *Reader) follow(v Value, step Step) *node {
	switch {
	case v.kind == Object && !step.IsIndex:
		return r.find(r.children(v), step.Key)
	case v.kind == Array && step.IsIndex:
		items, i := r.children(v), step.Index
		if i < 0 {
			i += len(items)
		}
		if 0 <= i && i < len(items) {
			return &items[i]
		}
	}
	return nil
}

// HasKey reports whether v is an Object with a member of this name, even a null one.
func (r *Reader) HasKey(v Value, name string) bool {
	return v.kind == Object && r.find(r.children(v), name) != nil
}

// Members yields the members of an Object in order. A repeated name comes again, and its last value counts.
func (r *Reader) Members(v Value) iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		if v.kind != Object {
			return
		}
		members := r.children(v)
		for i := range members {
			if !yield(r.key(&members[i]), r.value(&members[i])) {
				return
			}
		}
	}
}

// Items yields the items of an Array in order.
func (r *Reader) Items(v Value) iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if v.kind != Array {
			return
		}
		items := r.children(v)
		for i := range items {
			if !yield(r.value(&items[i])) {
				return
			}
		}
	}
}

func (r *Reader) children(container Value) []node {
	start := container.bits >> 32
	if start == topSpan {
		return r.top
	}
	return r.nested[start:][:uint32(container.bits)]
}

func (r *Reader) key(n *node) string {
	if n.keyDecoded {
		return view(r.decoded[n.keyStart:n.keyEnd])
	}
	return r.body[n.keyStart:n.keyEnd]
}

// find returns the last of an object's members that has this name, or nil.
func (r *Reader) find(members []node, name string) *node {
	if len(members) > wideObject && r.hash(members) {
		return r.hashed[hashedKey{&members[0], name}]
	}
	for i := len(members) - 1; i >= 0; i-- {
		n := &members[i]
		if int(n.keyEnd-n.keyStart) != len(name) {
			continue
		}
		// Names of one length mostly differ in their last byte, which is cheaper to check than all.
		if key := r.key(n); name == "" || key[len(key)-1] == name[len(name)-1] && key == name {
			return n
		}
	}
	return nil
}

// hash counts a search of a wide object, and reports whether its members are now in r.hashed.
func (r *Reader) hash(members []node) bool {
	first := &members[0]
	if first.searches == searchesBeforeHashing {
		return true
	}
	if first.searches++; first.searches < searchesBeforeHashing {
		return false
	}
	if r.hashed == nil {
		r.hashed = make(map[hashedKey]*node, len(members))
	}
	for i := range members {
		r.hashed[hashedKey{first, r.key(&members[i])}] = &members[i]
	}
	return true
}

// value decodes n, at most once an event.
func (r *Reader) value(n *node) Value {
	if n == nil {
		return Value{}
	}
	switch n.state {
	case rawNumber:
		number := NumberValue(r.body[n.start:n.end])
		n.kind, n.bits, n.state = number.kind, number.bits, ready
		return number
	case rawString:
		start := len(r.decoded)
		r.decoded = appendUnescaped(r.decoded, r.body[n.start:n.end])
		n.bits, n.state = span(start, len(r.decoded)-start), decodedString
		fallthrough
	case decodedString:
		return StringValue(view(r.decoded[n.bits>>32:][:uint32(n.bits)]))
	default:
		if n.kind < String {
			return Value{kind: n.kind, bits: n.bits}
		}
		return Value{kind: n.kind, bits: n.bits, text: r.body[n.start:n.end]}
	}
}
