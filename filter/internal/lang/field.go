package lang

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/vm/runtime"

	"github.com/siftbus/siftbus/event"
)

var envelope = map[string]*event.Path{"$topic": event.TopicPath, "$key": event.KeyPath, "$time": event.TimePath}

// field compiles a name or any other base, and the members and items that are taken from it.
func (c *compiler) field(n ast.Node) *term {
	var properties []ast.Node
	for more := true; more; {
		c.visit(n)
		switch link := n.(type) {
		case *ast.ChainNode: // ?. changes nothing, since every path may lead nowhere
			n = link.Node
		case *ast.MemberNode:
			n, properties = link.Node, append(properties, link.Property)
		default:
			more = false
		}
	}
	if len(properties) > maxChain {
		c.refuse(n, fmt.Sprintf("the path is over the limit of %d steps", maxChain), "")
	}
	slices.Reverse(properties)
	keys := c.terms(properties)
	var base *term
	if name, ok := n.(*ast.IdentifierNode); ok {
		base, keys = c.name(name, keys)
	} else {
		base = c.term(n)
	}
	if len(keys) == 0 {
		return base
	}
	return &term{isField: base.isField, run: func(s *scope) value {
		v := base.eval(s)
		for _, key := range keys {
			v = s.member(v, key.eval(s))
		}
		return v
	}}
}

// name compiles a name with as many of the keys after it as make a fixed path, and returns the others.
func (c *compiler) name(n *ast.IdentifierNode, keys []*term) (*term, []*term) {
	name := n.Value
	if name == "null" {
		return literal(value{}), keys
	}
	for _, constant := range [...]string{"true", "false", "nil", "null"} {
		if strings.EqualFold(name, constant) {
			c.refuse(n, "unknown constant "+name, fmt.Sprintf("write %s in lower case, or $env[%q] for a field of that name", constant, name))
		}
	}
	c.uses |= usesEvent
	steps := fixedSteps(keys)
	named := len(steps) > 0 && !steps[0].IsIndex
	var path *event.Path
	switch {
	case envelope[name] != nil:
		path = envelope[name]
	case name == "$headers" && named:
		path, keys = event.HeaderPath(steps[0].Key), keys[1:]
	case name == "$headers":
		return &term{isField: true, notBoolean: true, run: c.hoist((*scope).headers)}, keys
	case name == "$env" && named:
		path, keys = event.BodyPath(steps[0].Key, steps[1:]...), keys[len(steps):]
	case name == "$env":
		return &term{isField: true, notBoolean: true, run: func(s *scope) value { return value{Value: s.reader.Body()} }}, keys
	default:
		if name[0] == '$' {
			c.warn("%s is read from the body; the envelope has only $topic, $key, $time and $headers", shorten(name))
		}
		path, keys = event.BodyPath(name, steps...), keys[len(steps):]
	}
	c.fields = append(c.fields, path)
	return &term{path: path, isField: true, notBoolean: path.Source() != event.FromBody}, keys
}

// fixedSteps returns the leading keys that are constant strings and integers.
func fixedSteps(keys []*term) (steps []event.Step) {
	for _, key := range keys {
		switch key.constant.Kind() {
		case event.String:
			steps = append(steps, event.Step{Key: key.constant.Text()})
		case event.Int:
			steps = append(steps, event.Step{Index: key.constant.index(), IsIndex: true})
		default:
			return steps
		}
	}
	return steps
}

// headers returns $headers as an object.
func (s *scope) headers() value {
	headers := map[string]any{}
	if e := s.reader.Event(); e != nil {
		for _, h := range e.Headers {
			headers[h.Name] = string(h.Value)
		}
	}
	return s.keep(headers)
}

// member returns from[key], or nil if there is none.
func (s *scope) member(from, key value) value {
	if from.isUnknown() || key.isUnknown() {
		return unknown
	}
	if length, ok := from.arrayLength(); ok && key.IsNumber() {
		i := key.index()
		if i < 0 {
			i += length
		}
		if 0 <= i && i < length {
			return s.item(from, i)
		}
	}
	v, _ := s.lookup(from, key)
	return v
}

// slice compiles x[from:to], of an array or of the bytes of a string.
func (c *compiler) slice(n *ast.SliceNode) *term {
	whole, from, to := c.term(n.Node), literal(integer(0)), literal(integer(math.MaxInt))
	// expr cuts in place. So an array of the event is copied for it once, even in a loop, and
	// after that only the cuts are paid for.
	uncut := c.hoist(func(s *scope) value {
		v := whole.eval(s)
		if v.Kind() != event.Array {
			return v
		}
		if array, ok := s.box(v); ok {
			return wrap(array)
		}
		return unknown
	})
	if n.From != nil {
		from = c.term(n.From)
	}
	if n.To != nil {
		to = c.term(n.To)
	}
	optional := n.Optional
	return &term{notBoolean: true, run: c.hoist(func(s *scope) value {
		v, start, end := uncut(s), from.eval(s), to.eval(s)
		if optional && v.isNil() {
			return v
		}
		if v.isUnknown() || v.isObject() || !start.IsNumber() || !end.IsNumber() {
			return unknown
		}
		return s.try(func() (any, error) { return runtime.Slice(s.native(v), start.index(), end.index()), nil })
	})}
}
