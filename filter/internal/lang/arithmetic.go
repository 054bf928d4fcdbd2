package lang

import (
	"math"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/vm/runtime"

	"github.com/siftbus/siftbus/event"
)

// operator is an arithmetic operator. A missing function means that it does not take such operands.
type operator struct {
	integers func(a, b int64) (result int64, exact bool)
	floats   func(a, b float64) float64
	others   func(a, b any) any // strings, dates and durations
}

var (
	addition = &operator{
		integers: func(a, b int64) (int64, bool) { return a + b, (a+b > a) == (b > 0) },
		floats:   func(a, b float64) float64 { return a + b },
		others:   runtime.Add,
	}
	subtraction = &operator{
		integers: func(a, b int64) (int64, bool) { return a - b, (a-b < a) == (b > 0) },
		floats:   func(a, b float64) float64 { return a - b },
		others:   runtime.Subtract,
	}
	multiplication = &operator{
		integers: func(a, b int64) (int64, bool) {
			return a * b, a == 0 || a*b/a == b && (a != -1 || b != math.MinInt64)
		},
		floats: func(a, b float64) float64 { return a * b },
		others: runtime.Multiply,
	}
	division = &operator{floats: func(a, b float64) float64 { return a / b }}
	power    = &operator{floats: math.Pow}

	operators = map[string]*operator{"+": addition, "-": subtraction, "*": multiplication, "/": division, "**": power, "^": power}
)

func (s *scope) apply(op *operator, a, b value) value {
	if a.Kind() == event.Int && b.Kind() == event.Int && op.integers != nil {
		if result, exact := op.integers(a.Int(), b.Int()); exact {
			return value{Value: event.IntValue(result)}
		}
	}
	if a.IsNumber() && b.IsNumber() {
		return float(op.floats(a.Float(), b.Float()))
	}
	if op.others == nil || a.isNil() || b.isNil() {
		return unknown
	}
	defer func(held int) { s.held = held }(s.held) // whatever takes the result pays to hold it
	x, okX := s.box(a)
	y, okY := s.box(b)
	if !okX || !okY {
		return unknown
	}
	return s.try(func() (any, error) { return op.others(x, y), nil })
}

// remainder is %, which takes whole numbers of any size.
func remainder(a, b value) value {
	isWhole := func(v value) bool {
		return v.IsNumber() && v.Float() == math.Trunc(v.Float()) && !math.IsInf(v.Float(), 0)
	}
	switch {
	case !isWhole(a) || !isWhole(b) || b.Float() == 0:
		return unknown
	case a.Kind() == event.Int && b.Kind() == event.Int:
		return value{Value: event.IntValue(a.Int() % b.Int())}
	case a.Kind() == event.Int && a.Int() != math.MinInt64:
		return a // b is beyond every int64
	}
	return float(math.Mod(a.Float(), b.Float()))
}

func (c *compiler) binary(n *ast.BinaryNode) *term {
	if n.Operator == ".." {
		c.refuse(n, "a range may only follow in, since a loop over one can cost any amount", "write x in 1..10")
	}
	left, right := c.term(n.Left), c.term(n.Right)
	switch n.Operator {
	case "??":
		return &term{notBoolean: left.notBoolean && right.notBoolean, run: func(s *scope) value {
			if v := left.eval(s); !v.orNil().isNil() {
				return v
			}
			return right.eval(s)
		}}
	case "%":
		return &term{notBoolean: true, run: func(s *scope) value { return remainder(left.eval(s), right.eval(s)) }}
	case "-":
		c.warnOfHyphen(n, left, right)
	}
	op := operators[n.Operator]
	return &term{notBoolean: true, run: c.hoist(func(s *scope) value { return s.apply(op, left.eval(s), right.eval(s)) })}
}

// warnOfHyphen points out that user-id is not one name, nor 2027-01-31 a date.
func (c *compiler) warnOfHyphen(n *ast.BinaryNode, left, right *term) {
	at := n.Location()
	if n.Left.Location().To != at.From || len(c.warnings) == maxWarnings {
		return
	}
	if left.path != nil && right.path != nil && n.Right.Location().From == at.To {
		name := c.token(c.tokenAt(at.From)-1).Value + "-" + right.path.String()
		c.warn("%s is a subtraction; for a name with a hyphen write $env[%s] or a[%[2]s]", shorten(name), quote(name))
	}
	if year, ok := n.Left.(*ast.IntegerNode); ok && year.Value >= 1900 && right.constant.Kind() == event.Int {
		c.warn(`%d-%02d is a subtraction; for a date write date("2027-01-31")`, year.Value, right.constant.Int())
	}
}

// sign compiles -x and +x.
func (c *compiler) sign(n *ast.UnaryNode) *term {
	levels := c.nesting
	if _, stacked := n.Node.(*ast.UnaryNode); stacked {
		c.nest(n)
	}
	operand := c.term(n.Node)
	c.nesting = levels
	if n.Operator == "+" { // in expr it changes nothing, whatever the type
		return &term{notBoolean: operand.notBoolean, run: operand.eval}
	}
	return &term{notBoolean: true, run: func(s *scope) value { return s.negative(operand.eval(s)) }}
}

func (s *scope) negative(v value) value {
	if !v.IsNumber() {
		return unknown
	}
	return s.apply(subtraction, integer(0), v)
}
