package lang

import (
	"fmt"
	"math"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/siftbus/siftbus/event"
)

// compiler turns expr's tree into Nodes and terms. It refuses a filter by panicking with an *Error.
type compiler struct {
	source
	uses     uses          // what the term being compiled has read so far
	loop     *loop         // the innermost loop whose body is being compiled
	fields   []*event.Path // every field read so far
	opaques  []ast.Node    // the syntax of each Opaque node
	folding  *scope        // where constants are computed
	warnings []string

	visits, depth, nesting, instructions int // counted against limits
}

// uses is the set of things that a term's value depends on. A constant has none.
type uses uint8

const (
	usesEvent uses = 1 << iota
	usesItem
	usesAccumulator
)

// term is a compiled expression: a computation if run is set, a field if path is, or else a constant.
type term struct {
	run      func(*scope) value
	path     *event.Path
	constant value
	uses     uses

	isField    bool // it names a part of the event, if not by a fixed path
	notBoolean bool // it can never be a condition
}

func (t *term) eval(s *scope) value {
	switch {
	case t.run != nil:
		return t.run(s)
	case t.path != nil:
		return value{Value: s.reader.Get(t.path)}
	}
	return t.constant
}

func literal(v value) *term {
	return &term{constant: v, notBoolean: v.Kind() != event.Bool && !v.isUnknown()}
}

// visit counts a visit to n. The tree shares nodes, as in 1 < x < 2, so its size does not bound a walk.
func (c *compiler) visit(n ast.Node) {
	if at := n.Location(); at.To-at.From > 8 { // a long name or string is read again at each visit
		c.visits += (at.To - at.From) / 8
	}
	if c.visits++; c.visits > 1000+4*len(c.text) {
		c.refuse(n, "chained comparisons and ?: are nested so that the filter costs too much", "write a < x && x < b in place of a < x < b")
	}
}

// nest counts a level of an operator that nests without brackets. The caller undoes it.
func (c *compiler) nest(n ast.Node) {
	if c.nesting++; c.nesting > maxNesting {
		c.refuse(n, tooDeep, "")
	}
}

// term compiles n, and computes it now if it is constant.
func (c *compiler) term(n ast.Node) *term {
	c.visit(n)
	if c.depth++; c.depth > maxChain {
		c.refuse(n, fmt.Sprintf("the filter is over the limit of %d operations in a chain", maxChain), "")
	}
	outer := c.uses
	c.uses = 0
	t := c.build(n)
	t.uses = c.uses
	c.uses |= outer
	c.depth--
	if t.uses == 0 && t.run != nil {
		t.constant, t.run = c.fold(n, t.run), nil
		t.notBoolean = t.notBoolean || literal(t.constant).notBoolean
	}
	return t
}

func (c *compiler) terms(nodes []ast.Node) []*term {
	terms := make([]*term, len(nodes))
	for i, n := range nodes {
		terms[i] = c.term(n)
	}
	return terms
}

// fold computes a constant. All the constants of a filter share one budget.
func (c *compiler) fold(n ast.Node, run func(*scope) value) value {
	if c.folding == nil {
		c.folding = openScope(new(event.Reader), len(c.text))
		c.folding.room = constantRoom + roomPerByte*len(c.text)
		c.folding.work = constantWork + roomPerByte*len(c.text)
	}
	v := run(c.folding)
	if c.folding.exceeded {
		c.refuse(n, "computing this constant costs too much", "write its value")
	}
	if v.isUnknown() && len(c.warnings) == 0 {
		c.warn("%s cannot be computed, so it is always unknown", quote(c.textOf(n)))
	}
	return v
}

func (c *compiler) build(n ast.Node) *term {
	if isCondition(n) {
		return c.condition(n).term()
	}
	switch n := n.(type) {
	case *ast.NilNode:
		return literal(value{})
	case *ast.BoolNode:
		return literal(wrap(n.Value))
	case *ast.IntegerNode:
		return literal(integer(n.Value))
	case *ast.FloatNode:
		return literal(value{Value: c.number(n)})
	case *ast.StringNode:
		return literal(value{Value: event.StringValue(n.Value)})
	case *ast.BytesNode:
		return literal(wrap(n.Value))
	case *ast.IdentifierNode, *ast.MemberNode, *ast.ChainNode:
		return c.field(n)
	case *ast.PointerNode:
		return c.pointer(n)
	case *ast.SliceNode:
		return c.slice(n)
	case *ast.ArrayNode:
		return arrayOf(c.terms(n.Nodes))
	case *ast.MapNode:
		return c.object(n)
	case *ast.UnaryNode:
		return c.sign(n)
	case *ast.BinaryNode:
		return c.binary(n)
	case *ast.ConditionalNode:
		return c.choice(n)
	case *ast.BuiltinNode:
		return c.function(n)
	case *ast.CallNode:
		return c.method(n)
	case *ast.SequenceNode:
		c.warn("only what follows the last ; counts; join conditions with && or ||")
		return c.terms(n.Nodes)[len(n.Nodes)-1]
	case *ast.VariableDeclaratorNode:
		c.refuseAt(c.token(c.tokenAt(n.Location().From)-1).From,
			"let is not allowed, since it can make a short filter very costly", "write the value where it is used")
	}
	c.refuse(n, "this is not allowed in a filter", "")
	return nil
}

// number reads a large literal again, because expr has rounded it and it may be whole.
func (c *compiler) number(n *ast.FloatNode) event.Value {
	if math.Abs(n.Value) < 0x1p53 {
		return event.FloatValue(n.Value)
	}
	return event.NumberValue(strings.ReplaceAll(c.token(c.tokenAt(n.Location().From)).Value, "_", ""))
}

// choice compiles a ? b : c and if a { b } else { c }.
func (c *compiler) choice(n *ast.ConditionalNode) *term {
	c.nest(n)
	condition, yes, no := c.condition(n.Cond), c.term(n.Exp1), c.term(n.Exp2)
	c.nesting--
	return &term{notBoolean: yes.notBoolean && no.notBoolean, run: func(s *scope) value {
		switch condition.eval(s.reader, s) {
		case True:
			return yes.eval(s)
		case False:
			return no.eval(s)
		default:
			return unknown
		}
	}}
}

func arrayOf(items []*term) *term {
	return &term{notBoolean: true, run: func(s *scope) value {
		array, ok := s.boxAll(items)
		if !ok {
			return unknown
		}
		return value{other: array}
	}}
}

func (c *compiler) object(n *ast.MapNode) *term {
	var keysAndValues []*term
	for _, pair := range n.Pairs {
		pair := pair.(*ast.PairNode)
		keysAndValues = append(keysAndValues, c.term(pair.Key), c.term(pair.Value))
	}
	return &term{notBoolean: true, run: func(s *scope) value {
		parts, ok := s.boxAll(keysAndValues)
		object := make(map[string]any, len(parts)/2)
		// Backward, because in expr the first of two equal keys in a literal counts.
		for i := len(parts) - 2; ok && i >= 0; i -= 2 {
			var key string
			key, ok = parts[i].(string)
			object[key] = parts[i+1]
		}
		if !ok {
			return unknown
		}
		return value{other: object}
	}}
}
