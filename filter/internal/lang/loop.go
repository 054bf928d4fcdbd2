package lang

import (
	"reflect"
	"sort"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/vm/runtime"

	"github.com/siftbus/siftbus/event"
)

// loop is a call of a function that computes a body for each item of an array.
type loop struct {
	name  string
	array *term
	body  *term
	extra *term // the order of sortBy or the initial value of reduce; may be nil
	cost  int   // the work of one turn, apart from what the body pays for itself
}

// loopKind is how one such function works. Its run finds the loop's frame ready in s.
type loopKind struct {
	run         func(l *loop, s *scope, turns turns) value
	conditional bool // the body is a condition
	arraysOnly  bool
}

var loopKinds = map[string]loopKind{
	"any":           {quantifier(True, True), true, true},
	"all":           {quantifier(False, False), true, true},
	"none":          {quantifier(True, False), true, true},
	"one":           {run: (*loop).one, conditional: true},
	"count":         {run: (*loop).count, conditional: true},
	"filter":        {run: (*loop).filter, conditional: true},
	"find":          {run: finder(false, false), conditional: true},
	"findIndex":     {run: finder(false, true), conditional: true},
	"findLast":      {run: finder(true, false), conditional: true},
	"findLastIndex": {run: finder(true, true), conditional: true},
	"map":           {run: (*loop).mapItems},
	"sum":           {run: (*loop).sum},
	"reduce":        {run: (*loop).reduce},
	"groupBy":       {run: (*loop).groupBy},
	"sortBy":        {run: (*loop).sortBy},
}

// turns is what one run of a loop goes over.
type turns struct {
	array  value
	length int
	extra  value
}

func (c *compiler) loopOver(n *ast.BuiltinNode) func(*scope) value {
	kind := loopKinds[n.Name]
	l := &loop{name: n.Name, array: c.term(n.Arguments[0]), body: &term{run: currentItem}}
	if c.loop != nil && l.array.uses != usesItem {
		c.refuse(n, "a loop inside a loop may only go over the current item, or its cost would be the product of two sizes",
			"write any(a, any(.items, ..)), or any(a, # in b) to compare two arrays")
	}
	if len(n.Arguments) > 2 {
		l.extra = c.term(n.Arguments[2])
	}
	if len(n.Arguments) > 1 {
		outer, uses, visits := c.loop, c.uses, c.visits
		c.loop = l
		body := n.Arguments[1].(*ast.PredicateNode).Node
		if kind.conditional {
			l.body = c.condition(body).term()
		} else {
			l.body = c.term(body)
		}
		c.loop, c.uses, l.cost = outer, uses|c.uses&usesEvent, c.visits-visits
	}
	return func(s *scope) value {
		t, ok := s.turns(l.array.eval(s), kind.arraysOnly)
		if l.extra != nil {
			t.extra = l.extra.eval(s)
		}
		if !ok || t.extra.isUnknown() || !s.spend(t.length*(1+l.cost)) {
			return unknown
		}
		outer := s.frame
		result := kind.run(l, s, t)
		s.frame = outer
		return result
	}
}

// turns prepares a loop over v. Unless arraysOnly it does as expr does, which goes over the bytes
// of a string, and counts the members of an object but fails on reading one.
func (s *scope) turns(v value, arraysOnly bool) (turns, bool) {
	length, ok := v.arrayLength()
	switch {
	case ok || arraysOnly:
	case v.Kind() == event.String:
		return turns{array: value{other: []byte(v.Text())}, length: len(v.Text())}, true
	case v.isObject():
		if object, ok := s.box(v); ok {
			return turns{array: unknown, length: reflect.ValueOf(object).Len()}, true
		}
	}
	return turns{array: v, length: length}, ok
}

func currentItem(s *scope) value { return s.current }

// pointer compiles #, #index and #acc.
func (c *compiler) pointer(n *ast.PointerNode) *term {
	switch {
	case n.Name == "":
		c.uses |= usesItem
		return &term{isField: c.loop.array.uses != 0, run: currentItem}
	case n.Name == "index":
		c.uses |= usesItem
		return &term{notBoolean: true, run: func(s *scope) value { return integer(s.index) }}
	case n.Name != "acc" || c.loop.name != "reduce":
		c.refuse(n, "unknown name #"+shorten(n.Name), "write #, #index, #.name or, in reduce, #acc")
	}
	c.uses |= usesAccumulator
	return &term{run: func(s *scope) value { return s.accumulator }}
}

// moveTo makes item i the current one.
func (s *scope) moveTo(t turns, i int) {
	if s.index, s.current = i, unknown; !t.array.isUnknown() {
		s.current = s.item(t.array, i)
	}
}

// turn computes the body for item i. Whoever keeps the result pays to hold it.
func (l *loop) turn(s *scope, t turns, i int) value {
	s.moveTo(t, i)
	held := s.held
	result := l.body.eval(s)
	s.held = held
	return result
}

func (l *loop) test(s *scope, t turns, i int) Truth { return booleanTruth(l.turn(s, t, i).Value) }

// quantifier is an || or an && over the items: it gives answer as soon as one of them is decisive.
func quantifier(decisive, answer Truth) func(*loop, *scope, turns) value {
	return func(l *loop, s *scope, t turns) value {
		result := decisive.Not()
		for i := 0; i < t.length && result != decisive; i++ {
			result = combine(decisive, result, l.test(s, t, i))
		}
		if answer != decisive {
			result = result.Not()
		}
		return result.value()
	}
}

func finder(backward, wantIndex bool) func(*loop, *scope, turns) value {
	return func(l *loop, s *scope, t turns) value {
		for i := range t.length {
			if backward {
				i = t.length - 1 - i
			}
			switch truth := l.test(s, t, i); {
			case truth == Unknown:
				return unknown
			case truth == True && wantIndex:
				return integer(i)
			case truth == True:
				return s.current
			}
		}
		return value{}
	}
}

func (l *loop) count(s *scope, t turns) value {
	count := 0
	for i := range t.length {
		switch l.test(s, t, i) {
		case Unknown:
			return unknown
		case True:
			count++
		}
	}
	return integer(count)
}

func (l *loop) one(s *scope, t turns) value { return s.equal(l.count(s, t), integer(1)).value() }

func (l *loop) filter(s *scope, t turns) value {
	kept := []any{}
	for i := range t.length {
		truth := l.test(s, t, i)
		if truth == False {
			continue
		}
		item, ok := s.box(s.current)
		if !ok || truth == Unknown {
			return unknown
		}
		kept = append(kept, item)
	}
	return value{other: kept}
}

func (l *loop) mapItems(s *scope, t turns) value {
	results := make([]any, t.length)
	for i := range results {
		var ok bool
		if results[i], ok = s.box(l.turn(s, t, i)); !ok {
			return unknown
		}
	}
	return value{other: results}
}

func (l *loop) sum(s *scope, t turns) value {
	total := integer(0)
	for i := 0; i < t.length && !total.isUnknown(); i++ {
		total = s.apply(addition, l.turn(s, t, i), total)
	}
	return total
}

func (l *loop) reduce(s *scope, t turns) value {
	i := 0
	if s.accumulator = t.extra; l.extra == nil {
		if t.length == 0 {
			return unknown
		}
		s.moveTo(t, 0)
		i, s.accumulator = 1, s.current
	}
	for ; i < t.length && !s.accumulator.isUnknown(); i++ {
		s.accumulator = l.turn(s, t, i)
	}
	return s.accumulator
}

func (l *loop) groupBy(s *scope, t turns) value {
	groups := map[any]any{}
	for i := range t.length {
		result := l.turn(s, t, i)
		key, okKey := s.box(result)
		item, okItem := s.box(s.current)
		if !okKey || !okItem || !isKey(result) {
			return unknown
		}
		group, _ := groups[key].([]any)
		groups[key] = append(group, item)
	}
	return value{other: groups}
}

func (l *loop) sortBy(s *scope, t turns) value {
	descending := t.extra.Value == event.StringValue("desc")
	if l.extra != nil && !descending && t.extra.Value != event.StringValue("asc") {
		return unknown
	}
	keys, okKeys := l.mapItems(s, t).other.([]any)
	items, okItems := (&loop{body: &term{run: currentItem}}).mapItems(s, t).other.([]any)
	if !okKeys || !okItems {
		return unknown
	}
	return s.try(func() (any, error) {
		sort.Sort(&runtime.SortBy{Desc: descending, Array: items, Values: keys})
		return items, nil
	})
}
