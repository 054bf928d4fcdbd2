package lang

import (
	"slices"

	"github.com/expr-lang/expr/ast"

	"github.com/siftbus/siftbus/event"
)

// membership compiles the forms of in: a range, a list, and an array or object.
func (c *compiler) membership(n *ast.BinaryNode, needle *term) Node {
	switch right := n.Right.(type) {
	case *ast.BinaryNode:
		if right.Operator == ".." {
			c.refuseLooseNot(n)
			return c.inRange(n, needle, c.term(right.Left), c.term(right.Right))
		}
	case *ast.ArrayNode:
		return c.inList(n, needle, c.terms(right.Nodes))
	}
	haystack := c.term(n.Right)
	if haystack.isScalarConstant() && !haystack.constant.isNil() {
		c.refuse(n.Right, "in needs a list, a range or a field on its right", listHint+`, or x contains "a" to search text`)
	}
	if length, isArray := haystack.constant.arrayLength(); isArray {
		items := make([]*term, length)
		for i := range items {
			items[i] = literal(new(scope).item(haystack.constant, i))
		}
		return c.inList(n, needle, items)
	}
	if haystack.path != nil && needle.isScalarConstant() && !needle.constant.isNil() {
		return test(haystack, Has, needle.constant.Value)
	}
	if c.loop != nil && haystack.uses == usesEvent {
		return c.opaque(n, usesEvent, inSameArray(needle, haystack))
	}
	return c.opaque(n, needle.uses|haystack.uses, func(s *scope) Truth { return s.contains(haystack.eval(s), needle.eval(s)) })
}

// inRange compiles x in low..high, which is low <= x && x <= high.
func (c *compiler) inRange(n ast.Node, x, low, high *term) Node {
	if x.path != nil && low.isScalarConstant() && high.isScalarConstant() {
		return Node{Kind: And, Children: []Node{c.ordering(n, GreaterOrEqual, x, low), c.ordering(n, LessOrEqual, x, high)}}
	}
	return c.opaque(n, x.uses|low.uses|high.uses, func(s *scope) Truth {
		v := x.eval(s)
		return combine(False, s.order(GreaterOrEqual, v, low.eval(s)), s.order(LessOrEqual, v, high.eval(s)))
	})
}

// inList compiles x in [..], which is an || of equalities. The constants among them are searched.
func (c *compiler) inList(n *ast.BinaryNode, x *term, items []*term) Node {
	if len(items) > 0 && !slices.ContainsFunc(items, func(t *term) bool { return !t.notBoolean }) {
		c.refuseLooseNot(n)
	}
	set := make([]event.Value, 0, len(items))
	var others []*term
	uses := x.uses
	for _, item := range items {
		if item.isScalarConstant() {
			set = append(set, item.constant.Value)
			continue
		}
		c.warnOfTwoFields(x, item)
		others, uses = append(others, item), uses|item.uses
	}
	set = makeSet(set)
	switch {
	case x.path != nil && len(items) == 0:
		return constant(False)
	case x.path != nil && len(others) == 0:
		return test(x, Equal, set...)
	}
	return c.opaque(n, uses, func(s *scope) Truth {
		v := x.eval(s)
		if v.isUnknown() || !s.spend(len(others)) {
			return Unknown
		}
		result := truthOf(v.orNil().isScalar() && inSet(set, v.Value))
		for _, item := range others {
			w := item.eval(s)
			if w.isUnknown() {
				return Unknown
			}
			result = combine(True, result, s.equalFields(v, w, x.isField && item.isField))
		}
		return result
	})
}
