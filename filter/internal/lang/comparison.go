package lang

import (
	"strings"
	"time"

	"github.com/expr-lang/expr/ast"

	"github.com/siftbus/siftbus/event"
)

var (
	orderings = map[string]Op{"<": Less, "<=": LessOrEqual, ">": Greater, ">=": GreaterOrEqual}
	searches  = map[string]Op{"contains": Contains, "endsWith": Suffix, "matches": Pattern}
	textTests = map[string]func(s *scope, text, part string) Truth{
		"startsWith": func(_ *scope, text, part string) Truth { return truthOf(strings.HasPrefix(text, part)) },
		"endsWith":   func(_ *scope, text, part string) Truth { return truthOf(strings.HasSuffix(text, part)) },
		"contains":   (*scope).search,
	}
)

func isComparison(n ast.Node) bool {
	if n, ok := n.(*ast.BinaryNode); ok {
		switch n.Operator {
		case "==", "!=", "<", "<=", ">", ">=", "in", "startsWith", "endsWith", "contains", "matches":
			return true
		}
	}
	return false
}

func test(field *term, op Op, values ...event.Value) Node {
	return Node{Kind: Test, Op: op, Path: field.path, Values: values}
}

// isScalarConstant reports whether t can be one of a Test's Values.
func (t *term) isScalarConstant() bool { return t.uses == 0 && t.constant.isScalar() }

// comparison compiles n, or its "not" form: a Test if it compares a field with constants.
func (c *compiler) comparison(n *ast.BinaryNode, negated bool) Node {
	left := c.term(n.Left)
	var node Node
	switch n.Operator {
	case "==", "!=":
		node = c.equality(n, left, c.term(n.Right))
	case "in":
		node = c.membership(n, left)
	case "matches":
		c.refuseLooseNot(n)
		right := c.term(n.Right)
		node = describeSearch(c.pattern(n, left, right), n.Operator, left, right)
	case "startsWith", "endsWith", "contains":
		c.refuseLooseNot(n)
		right := c.term(n.Right)
		node = describeSearch(c.textTest(n, left, right), n.Operator, left, right)
	default:
		c.refuseLooseNot(n)
		node = c.ordering(n, orderings[n.Operator], left, c.term(n.Right))
	}
	if !negated && n.Operator != "!=" {
		return node
	}
	if node.Kind != Opaque {
		return negate(node)
	}
	run := node.opaque.run // it stays one node, because its text has the negation in it
	return Node{Kind: Opaque, opaque: &opaque{run: func(s *scope) Truth { return run(s).Not() }}}
}

// describeSearch notes on a node what it searches a field for, so that an index can look for that.
func describeSearch(node Node, operator string, text, part *term) Node {
	if op, ok := searches[operator]; ok && text.path != nil && part.constant.Kind() == event.String {
		node.Op, node.Path, node.Values = op, text.path, []event.Value{part.constant.Value}
	}
	return node
}

// refuseLooseNot catches not x > 5, which expr reads as (not x) > 5. It is for comparisons that
// make no sense of a boolean.
func (c *compiler) refuseLooseNot(n *ast.BinaryNode) {
	if isNegation(n.Left) && n.Left.Location().From < n.Left.(*ast.UnaryNode).Node.Location().From {
		c.refuse(n.Left, "this negates only the left side of "+n.Operator, "put the comparison in parentheses, as in not (x > 5)")
	}
}

func (c *compiler) equality(n *ast.BinaryNode, left, right *term) Node {
	if right.notBoolean {
		c.refuseLooseNot(n)
	}
	switch {
	case left.path != nil && right.isScalarConstant():
		return test(left, Equal, right.constant.Value)
	case right.path != nil && left.isScalarConstant():
		return test(right, Equal, left.constant.Value)
	}
	c.warnOfTwoFields(left, right)
	twoFields := left.isField && right.isField
	return c.opaque(n, left.uses|right.uses, func(s *scope) Truth {
		return s.equalFields(left.eval(s), right.eval(s), twoFields)
	})
}

// equalFields is ==, except that between two fields it is unknown if either is nil.
func (s *scope) equalFields(a, b value, twoFields bool) Truth {
	if twoFields && (a.isNil() || b.isNil()) {
		return Unknown
	}
	return s.equal(a, b)
}

func (c *compiler) warnOfTwoFields(left, right *term) {
	if left.isField && right.path != nil {
		other := "the item"
		if left.path != nil {
			other = left.path.String()
		}
		name := right.path.String()
		c.warn("this compares two fields, %s and %s; if you mean the text, write %s", shorten(other), shorten(name), quote(name))
	}
}

func (c *compiler) ordering(n ast.Node, op Op, left, right *term) Node {
	if left.uses == 0 {
		op, left, right = op.flipped(), right, left
	}
	if _, isDuration := right.constant.other.(time.Duration); right.uses == 0 && !isDuration && !right.constant.isNaN() {
		if _, ordered := event.Compare(right.constant.Value, right.constant.Value); !ordered {
			if len(c.warnings) == 0 {
				c.warn("%s is always unknown: only numbers, strings, dates and durations have an order", quote(c.textOf(n)))
			}
			return constant(Unknown)
		}
		if left.path == event.TimePath && right.constant.Kind() != event.Time {
			c.warn(`$time is a date, so compare it with one, as in date("2027-01-31")`)
		}
		if left.path != nil {
			return test(left, op, right.constant.Value)
		}
	}
	return c.opaque(n, left.uses|right.uses, func(s *scope) Truth { return s.order(op, left.eval(s), right.eval(s)) })
}

func (c *compiler) textTest(n *ast.BinaryNode, left, right *term) Node {
	if n.Operator == "startsWith" && left.path != nil && right.constant.Kind() == event.String {
		return test(left, Prefix, right.constant.Value)
	}
	holds := textTests[n.Operator]
	if n.Operator == "contains" && c.loop != nil && left.uses == usesEvent {
		holds = inSameText()
	}
	return c.opaque(n, left.uses|right.uses, func(s *scope) Truth {
		text, part := left.eval(s), right.eval(s)
		switch {
		case text.isUnknown() || part.isUnknown():
			return Unknown
		case text.Kind() != event.String || part.Kind() != event.String:
			return False
		case !s.spendOnShorter(text, part):
			return Unknown
		}
		return holds(s, text.Text(), part.Text())
	})
}
