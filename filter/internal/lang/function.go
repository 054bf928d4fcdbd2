package lang

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"

	"github.com/siftbus/siftbus/event"
)

type refusal struct{ reason, hint string }

const noOrder = "an object's members have no order, so two brokers could disagree"

var refusedFunctions = map[string]refusal{
	"now":     {"two brokers, or a replay, would disagree on the time", `compare with $time or with date("2027-01-31")`},
	"keys":    {noOrder, `write "name" in x, or len(x)`},
	"values":  {noOrder, "name the members, as in [x.a, x.b]"},
	"toPairs": {noOrder, "name the members, as in [x.a, x.b]"},
	"repeat":  {"it can cost any amount", "write the text out, or use matches"},
}

// mayBeBoolean lists the functions and methods that can stand as a condition.
var mayBeBoolean = strings.Fields(`any all none one hasPrefix hasSuffix first last get find findLast reduce fromJSON
	Before After Equal IsZero`)

// methods lists those of dates and durations that give the same answer on every machine.
var methods = strings.Fields(`Year Month Day Hour Minute Second Nanosecond Weekday YearDay Unix UnixMilli UnixMicro UnixNano
	UTC In Format String Add AddDate Sub Before After Equal Compare IsZero Truncate Round
	Hours Minutes Seconds Milliseconds Microseconds Nanoseconds Abs`)

// function compiles a call of one of expr's functions.
func (c *compiler) function(n *ast.BuiltinNode) *term {
	if refused, ok := refusedFunctions[n.Name]; ok {
		c.refuse(n, n.Name+"() is not allowed: "+refused.reason, refused.hint)
	}
	f := builtin.Builtins[builtin.Index[n.Name]]
	var run func(*scope) value
	if f.Predicate {
		run = c.loopOver(n)
	} else {
		c.checkArgumentCount(n, f)
		args := c.terms(n.Arguments)
		c.checkZone(n, args)
		run = caller(f, args)
	}
	return &term{notBoolean: !slices.Contains(mayBeBoolean, n.Name), run: c.hoist(run)}
}

func (c *compiler) checkArgumentCount(n *ast.BuiltinNode, f *builtin.Function) {
	count := len(n.Arguments)
	fits := slices.ContainsFunc(f.Types, func(t reflect.Type) bool { return t.NumIn() == count })
	switch {
	case f.Name == "get":
		fits = count == 2
	case f.Validate != nil:
		_, err := f.Validate(slices.Repeat([]reflect.Type{reflect.TypeFor[any]()}, count))
		fits = err == nil
	}
	if !fits {
		c.refuse(n, fmt.Sprintf("wrong number of arguments for %s: %d", f.Name, count), "")
	}
}

// checkZone refuses named time zones, whose rules come from each machine's own files.
func (c *compiler) checkZone(n *ast.BuiltinNode, args []*term) {
	if n.Name != "timezone" && (n.Name != "date" || len(args) < 3) {
		return
	}
	if last := len(args) - 1; args[last].constant.Value != event.StringValue("UTC") {
		c.refuse(n.Arguments[last], `the only time zone allowed is "UTC": two brokers could have different rules for any other`,
			`write an offset, as in date("2027-01-31T09:00:00+01:00") or ($time + duration("1h")).Hour()`)
	}
}

func caller(f *builtin.Function, args []*term) func(*scope) value {
	own := ownCases[f.Name]
	return func(s *scope) value {
		held := s.held
		first := args[0].eval(s)
		if own != nil {
			if result, ok := own(s, first, args[1:]); ok {
				return result
			}
		}
		x, okFirst := s.box(first)
		rest, okRest := s.boxAll(args[1:])
		if !okFirst || !okRest {
			return unknown
		}
		return s.try(func() (any, error) {
			defer func() { s.held = held }() // the arguments are done with
			return s.call(f, append([]any{x}, rest...))
		})
	}
}

// ownCases answers for a function whose first argument is v, where expr's would overflow, differ between
// processors, or cost more than it should.
var ownCases = map[string]func(s *scope, v value, rest []*term) (result value, handled bool){
	"len": func(_ *scope, v value, _ []*term) (value, bool) {
		length, isArray := v.arrayLength()
		return integer(length), isArray
	},
	"abs": func(s *scope, v value, _ []*term) (value, bool) {
		if v.IsNumber() && v.Float() < 0 {
			return s.negative(v), true
		}
		return v, v.IsNumber()
	},
	"int": func(_ *scope, v value, _ []*term) (value, bool) {
		if v.isNaN() {
			return unknown, true
		}
		return float(math.Trunc(v.Float())), v.Kind() == event.Float
	},
	"get": func(s *scope, v value, rest []*term) (value, bool) {
		if v.Kind() < event.Array {
			return v, false
		}
		key := rest[0].eval(s)
		if isName := key.Kind() == event.String || key.isNil(); v.Kind() == event.Object && isName || v.Kind() == event.Array && key.IsNumber() {
			return s.member(v, key), true
		}
		return unknown, true
	},
	"uniq":        (*scope).uniq,
	"hasPrefix":   onTexts(strings.HasPrefix, false),
	"hasSuffix":   onTexts(strings.HasSuffix, false),
	"indexOf":     onTexts(strings.Index, true),
	"lastIndexOf": onTexts(strings.LastIndex, true),
}

// call runs one of expr's functions. It first pays for those whose cost is far above their arguments' size.
func (s *scope) call(f *builtin.Function, args []any) (any, error) {
	text, _ := args[0].(string)
	affordable := true
	switch f.Name {
	case "date":
		if _, zoned := args[0].(*time.Location); !zoned {
			args = append([]any{time.UTC}, args...) // or else the machine's zone would have a say
		}
	case "split", "splitAfter":
		affordable = s.hold(itemWeight * strings.Count(text, args[1].(string)))
	case "fromJSON":
		affordable = s.hold(itemWeight * len(text))
	case "trim":
		if len(args) == 2 {
			affordable = s.spend(len(text) * len(args[1].(string)) / itemWeight)
		}
	}
	switch {
	case !affordable:
		return unknownValue{}, nil
	case f.Fast != nil:
		return f.Fast(args[0]), nil
	case f.Safe != nil:
		result, _, err := f.Safe(uint(max(0, min(s.work, s.room-s.held))), args...)
		s.exceeded = s.exceeded || err != nil && strings.Contains(err.Error(), "budget") // expr does not export that error
		return result, err
	}
	result, err := f.Func(args...)
	if !isPlain(result) {
		return unknownValue{}, nil
	}
	return result, err
}

// isPlain is false for results that would print differently on each run: a method that get has
// found, or an object from fromPairs with keys that cannot be sorted.
func isPlain(x any) bool {
	if object, ok := x.(map[any]any); ok {
		for key := range object {
			if !isKey(wrap(key)) {
				return false
			}
		}
	}
	return reflect.ValueOf(x).Kind() != reflect.Func
}

func isKey(v value) bool { return v.isScalar() && v.Kind() != event.Time }

// uniq hashes the items, where expr's would compare every pair.
func (s *scope) uniq(array value, _ []*term) (value, bool) {
	boxed, ok := s.box(array)
	length, isArray := array.arrayLength()
	if !ok || !isArray {
		return unknown, true
	}
	seen, kept := valueSet{}, []any{}
	for i := range length {
		x := reflect.ValueOf(boxed).Index(i).Interface()
		hash := s.hash(wrap(x))
		switch s.contains(value{other: seen[hash]}, wrap(x)) {
		case Unknown:
			return unknown, true
		case False:
			seen[hash], kept = append(seen[hash], x), append(kept, x)
		}
	}
	return value{other: kept}, true
}

// onTexts is the own case of a function that reads two strings and copies neither.
func onTexts[T any](f func(text, part string) T, searches bool) func(*scope, value, []*term) (value, bool) {
	return func(s *scope, text value, rest []*term) (value, bool) {
		part := rest[0].eval(s)
		if text.Kind() != event.String || part.Kind() != event.String || !s.spendOnShorter(text, part) ||
			searches && !s.spend(len(text.Text())/itemWeight) {
			return unknown, true
		}
		return wrap(f(text.Text(), part.Text())), true
	}
}

// method compiles a call such as $time.Hour(). Any other call is of a function that does not exist.
func (c *compiler) method(n *ast.CallNode) *term {
	callee, isMethod := n.Callee.(*ast.MemberNode)
	if !isMethod {
		name := n.Callee.(*ast.IdentifierNode).Value
		c.refuse(n, "unknown function "+shorten(name), functionHint(name))
	}
	name, optional := callee.Property.(*ast.StringNode).Value, callee.Optional
	if name == "Local" {
		c.refuse(n, "Local() is not allowed: two brokers could be in different time zones", "write UTC()")
	}
	if !slices.Contains(methods, name) {
		c.refuse(n, "unknown method "+shorten(name), functionHint(name))
	}
	receiver, args := c.term(callee.Node), c.terms(n.Arguments)
	return &term{notBoolean: !slices.Contains(mayBeBoolean, name), run: c.hoist(func(s *scope) value {
		v := receiver.eval(s)
		if optional && v.isNil() {
			return v
		}
		x, okReceiver := s.box(v)
		boxed, okArgs := s.boxAll(args)
		if !okReceiver || !okArgs {
			return unknown
		}
		return s.try(func() (any, error) {
			in := make([]reflect.Value, len(boxed))
			for i, arg := range boxed {
				in[i] = reflect.ValueOf(arg)
			}
			return reflect.ValueOf(x).MethodByName(name).Call(in)[0].Interface(), nil
		})
	})}
}
