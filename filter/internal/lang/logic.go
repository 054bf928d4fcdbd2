package lang

import (
	"slices"

	"github.com/expr-lang/expr/ast"

	"github.com/siftbus/siftbus/event"
)

// opaque is the working part of an Opaque node.
type opaque struct {
	run    func(*scope) Truth
	fields []*event.Path
	syntax int // its index in compiler.opaques
}

func constant(t Truth) Node { return Node{Kind: Const, Truth: t} }

// eval returns n's answer. Only Opaque nodes need s.
func (n *Node) eval(r *event.Reader, s *scope) Truth {
	switch n.Kind {
	case Test:
		return n.Op.test(r, r.Get(n.Path), n.Values)
	case And, Or:
		decisive := truthOf(n.Kind == Or)
		result := decisive.Not()
		for i := 0; i < len(n.Children) && result != decisive; i++ {
			result = combine(decisive, result, n.Children[i].eval(r, s))
		}
		return result
	case Not:
		return n.Children[0].eval(r, s).Not()
	case Opaque:
		held := s.held
		truth := n.opaque.run(s)
		s.held = held
		return truth
	default:
		return n.Truth
	}
}

// term returns n as a value.
func (n Node) term() *term {
	return &term{run: func(s *scope) value { return n.eval(s.reader, s).value() }}
}

// combine is a || b if decisive is True, and a && b if it is False.
func combine(decisive, a, b Truth) Truth {
	if a == decisive || b == decisive.Not() {
		return a
	}
	return b
}

// booleanTruth reads a value as a condition.
func booleanTruth(v event.Value) Truth {
	if v.Kind() != event.Bool {
		return Unknown
	}
	return truthOf(v.Bool())
}

// junction tells whether n is an And or an Or.
func junction(n ast.Node) (kind Kind, ok bool) {
	if n, isBinary := n.(*ast.BinaryNode); isBinary {
		switch n.Operator {
		case "&&", "and":
			return And, true
		case "||", "or":
			return Or, true
		}
	}
	return 0, false
}

func isNegation(n ast.Node) bool {
	unary, ok := n.(*ast.UnaryNode)
	return ok && (unary.Operator == "!" || unary.Operator == "not")
}

// isCondition reports whether n is logic or a comparison.
func isCondition(n ast.Node) bool {
	_, isJunction := junction(n)
	return isJunction || isNegation(n) || isComparison(n)
}

// condition compiles n where true or false is needed.
func (c *compiler) condition(n ast.Node) Node {
	c.visit(n)
	if kind, ok := junction(n); ok {
		return c.junction(kind, n)
	}
	firstField := len(c.fields)
	var node Node
	switch {
	case isNegation(n) && n.Location() == n.(*ast.UnaryNode).Node.Location(): // x not in y, and the like
		node = c.comparison(n.(*ast.UnaryNode).Node.(*ast.BinaryNode), true)
	case isNegation(n):
		c.nest(n)
		node = negate(c.condition(n.(*ast.UnaryNode).Node))
		c.nesting--
		return node
	case isComparison(n):
		node = c.comparison(n.(*ast.BinaryNode), false)
	default:
		node = c.boolean(n)
	}
	if node.Kind != Opaque {
		return node
	}
	node.opaque.fields, node.opaque.syntax = c.fields[firstField:], len(c.opaques)
	c.opaques = append(c.opaques, n)
	if len(node.Children) > 0 { // what the condition implies goes beside it
		implied := node.Children
		node.Children = nil
		return Node{Kind: And, Children: append(implied, node)}
	}
	return node
}

// boolean compiles a value that stands as a condition.
func (c *compiler) boolean(n ast.Node) Node {
	t := c.term(n)
	if t.notBoolean {
		c.refuse(n, quote(c.textOf(n))+" can never be true or false", "compare it with something, as in x > 0 or x == \"a\"")
	}
	if t.path != nil {
		return Node{Kind: Test, Op: IsTrue, Path: t.path}
	}
	return c.opaque(n, t.uses, func(s *scope) Truth { return booleanTruth(t.eval(s).Value) })
}

// opaque returns the node for a condition that is not a Test.
func (c *compiler) opaque(n ast.Node, uses uses, run func(*scope) Truth) Node {
	if uses == 0 {
		return constant(booleanTruth(c.fold(n, func(s *scope) value { return run(s).value() }).Value))
	}
	return Node{Kind: Opaque, opaque: &opaque{run: run}}
}

// junction compiles a run of && or of ||, without recursion, since it may be very long.
func (c *compiler) junction(kind Kind, n ast.Node) Node {
	operands := make([]ast.Node, 0, 8)
	for next, ok := kind, true; ok && next == kind; next, ok = junction(n) {
		binary := n.(*ast.BinaryNode)
		n, operands = binary.Left, append(operands, binary.Right)
	}
	operands = append(operands, n)

	decisive := truthOf(kind == Or)
	constants := decisive.Not()
	children := make([]Node, 0, len(operands))
	for _, operand := range slices.Backward(operands) {
		switch child := c.condition(operand); child.Kind {
		case Const:
			constants = combine(decisive, constants, child.Truth)
		case kind:
			children = append(children, child.Children...)
		default:
			children = append(children, child)
		}
	}
	switch {
	case constants == decisive || len(children) == 0:
		return constant(constants)
	case constants == Unknown:
		children = append(children, constant(Unknown))
	case len(children) == 1:
		return children[0]
	}
	return Node{Kind: kind, Children: children}
}

func negate(n Node) Node {
	switch n.Kind {
	case Const:
		return constant(n.Truth.Not())
	case Not:
		return n.Children[0]
	}
	return Node{Kind: Not, Children: []Node{n}}
}

// describeOpaques gives the Opaque nodes under n their text, and reports whether there are any.
func (c *compiler) describeOpaques(n *Node) (found bool) {
	if n.Kind == Opaque {
		n.Source, found = c.textOf(c.opaques[n.opaque.syntax]), true
	}
	for i := range n.Children {
		found = c.describeOpaques(&n.Children[i]) || found
	}
	return found
}
