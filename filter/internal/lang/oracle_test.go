package lang

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/builtin"
	bytecode "github.com/expr-lang/expr/compiler"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/parser"
)

var rounds = flag.Int("rounds", 2500, "random filters to compare with expr")

// grammar maps a letter to its productions. In a production, @X expands X, and text in «» is only
// for expr: it calls the guards below, which fail where our rules are meant to differ.
var grammar = map[byte][]string{
	'C': { // a condition
		"(@C && @C)", "(@C || @C)", "(@C and @C or @C)", "!(@C)", "not (@C)", "(@C ? @C : @C)", "(if @C { @C } else { @C })",
		"(@C ?: @C)", "«boolean»(@F)", "«boolean»((@F) ?? false)", "(@C) == (@C)",
		"@F == @K", "@K != @F", "«present»(@F) == «present»(@F)", "@N == (@N ?? nil)", "(@S ?? nil) != @S",
		"@A == (@A ?? nil)", "@V == @K", "@V == (@V ?? nil)",
		"@F @< @n", "@n @< @F", "@F @< @s", "@N @< @N", "@S @< @S", "@n < @N <= @N", "@F @< @F", "@V @< @V",
		"@F in [@K, @K, @K]", "@F not in [@K]", "@V in [1, 2, 3, 4, 5, 2.5, 'a', 'b', '', nil, true, false]", "(@V ?? nil) in [@V, @K]",
		"«present»(@F) in [«present»(@F), 1]", "@K in @F", "@K not in @F", "@F in @F", "@V in @A", "@V in @O",
		"«whole»(@F) in @i..@i", "«whole»(@N) not in @i..«whole»(@F)",
		"@F @~ @s", "@S @~ @S", "@F not @~ @F", "@F matches @r", "@S not matches @r", "hasPrefix(@S, @S)", "hasSuffix(@F, @s)",
		"any(«array»(@L), @P)", "all(«array»(@L), @P)", "none(«array»(@L), {@P})", "one(@L, @P)", "(«array»(@L) | any(@P))",
		"@D @< @D", "@D == @D", "@D - @D @< duration('24h')", "(@D).Before(@D)",
	},
	'P': { // a condition on the item of a loop
		"# @< @N", "# == @K", "«notText»(#).k == @K", "«notText»(#).v @< @n", "(@P || @P)", "(@P && @P)", "!(@P)", "# in @L", "#index < 2",
		"# @~ @s", "any(«array»(#), # @< @n)", "«boolean»(#)", "# % 2 == 0", "# @< max(@F)",
	},
	'N': { // mostly a number
		"@n", "@n", "(@F)", "n", "m", "«number»(@N + @N)", "«number»(@N - @N)", "«number»(@N * @N)", "«number»(@N / @N)", "(@N % @N)",
		"«number»(@N ** @i)", "«number»(-(@N))", "len(@A)", "len(@S)", "len(@O)", "abs(@N)", "«number»(ceil(@N))", "«number»(floor(@N))",
		"«number»(round(@N))", "int(«finite»(@V))", "«number»(float(@V))", "«number»(log2(@N))", "max(@N, @N)", "min(@A)",
		"«number»(mean(@A))", "«number»(median(@A))", "«number»(sum(@L))", "«number»(sum(@L, @E))", "count(@L, @P)", "count(@L)",
		"findIndex(@L, @P)", "findLastIndex(@L, @P)", "«number»(reduce(@L, «number»(#acc + #)))", "«number»(reduce(@L, #acc + #index, @n))",
		"indexOf(@S, @S)", "lastIndexOf(@S, @s)", "bitand(@N, @i)", "bitor(@N, @i)", "bitxor(@N, @N)", "bitnand(@N, @i)", "bitnot(@N)",
		"bitshl(@i, @i)", "bitshr(@N, @i)", "bitushr(3, @i)", "((@F) ?? @n)", "(@C ? @N : @N)", "(@D).Year()", "«number»(duration(@S).Hours())",
	},
	'S': { // mostly a string
		"@s", "@s", "(@F)", "s", "(@S + @S)", "lower(@S)", "(@S | upper())", "trim(@S)", "trim(@S, @s)", "trimPrefix(@S, @S)", "trimSuffix(@S, @s)",
		"replace(@S, @S, @S)", "join(@A, @s)", "string(@V)", "type(@V)", "toJSON(@V)", "toBase64(@S)", "fromBase64(@S)", "(@S)[@i:@i]", "(@S)[:@i]",
		"(@D).Format('Jan 2 15:04')",
	},
	'A': { // mostly an array
		"@L", "@L", "[@V, @V]", "[]", "split(@S, @s)", "splitAfter(@S, @s, @i)", "filter(«array»(@L), @P)", "map(«array»(@L), @E)", "sort(@A)",
		"sort(@A, 'desc')", "sortBy(«array»(@L), @E)", "sortBy(«array»(@L), @E, 'desc')", "reverse(@A)", "uniq(@A)", "concat(@A, @A)", "flatten(@A)",
		"take(@A, @i)", "(@A)[@i:]", "a?.[@i:@i]",
	},
	'O': {"o", "{k: @V, 'v': @V}", "{k: 1, k: 2}", "merge(@O, @O)", "groupBy(«array»(@L), «number»(# % 2))", "fromPairs([[@K, @V]])"},
	'V': { // anything
		"@N", "@S", "@A", "@K", "((@F) ?? @K)", "first(«array»(@A))", "last(«array»(@A))", "get(«notText»(@A), @i)", "get(@O, @K)", "get(a, @K)",
		"«notText»([@V])[@i]",
		"find(«array»(@L), @P)", "findLast(«array»(@L), @P)", "«number»(fromJSON(@S))", "{k: @V}[@s]", "(true ? @O : 1)",
	},
	'D': {"date(t)", "date('2027-01-31')", "date(@S)", "date(s, '2006')", "(date(t) + duration('90m'))", "date(t).In(timezone('UTC'))"},
	'E': {"#", "«number»(# * 2)", "«notText»(#).v", "#index", "string(#)"},
	'L': {"a", "a", "b", "rows", "(@F)", "[3, 1, 2]"},
	'F': {
		"n", "m", "s", "x", "y", "a", "o", "ok", "missing", "type", "count", "$env['b c']", "o.k", "o?.v", "o['k']", "x?.k",
		"«notText»(a)[@i]", "«notText»(x)[0]", "«notText»(a)[n]", "«notText»(rows)[0].k", "o[s]",
	},
	'K': {"@n", "@s", "@n", "@s", "nil", "true", "false"},
	'n': {"@i", "@i", "2.5", "(-0.5)", "«number»(3.0)", "«number»(1e1)", "0x10"},
	'i': {"0", "1", "2", "3", "(-1)"},
	's': {`"a"`, `'b'`, `""`, "`ab`", `"k"`, `","`, `"é"`, `"2"`},
	'r': {`"^a"`, `"^ab?"`, `"^a|b"`, `"(?i)^A"`, `"b$"`, `"^ab+,"`, `"(?m)^b"`},
	'<': {"<", "<=", ">", ">="},
	'~': {"startsWith", "endsWith", "contains"},
}

// leaves ends the recursion of the letters that have any.
var leaves = map[byte]string{'C': "@F == @K", 'P': "# @< @n", 'N': "@n", 'S': "s", 'A': "a", 'O': "o", 'V': "@K", 'D': "date(t)"}

var guards = map[string]any{
	"present": guard(func(x any) bool { return x != nil }),
	"boolean": guard(func(x any) bool { return reflect.ValueOf(x).Kind() == reflect.Bool }),
	"array":   guard(func(x any) bool { return reflect.ValueOf(x).Kind() == reflect.Slice }),
	"notText": guard(func(x any) bool { return reflect.ValueOf(x).Kind() != reflect.String }),
	"whole":   guard(func(x any) bool { return reflect.ValueOf(x).Kind() == reflect.Int }),
	"finite":  guard(func(x any) bool { f, _ := x.(float64); return math.Abs(f) < 1e18 }),
	"number":  wholeAsInt,
}

func guard(holds func(any) bool) func(any) (any, error) {
	return func(x any) (any, error) {
		if !holds(x) {
			return nil, errors.New("the rules differ here")
		}
		return x, nil
	}
}

func wholeAsInt(x any) any {
	switch x := x.(type) {
	case float64:
		if x == math.Trunc(x) && math.Abs(x) < 0x1p63 {
			return int(x)
		}
	case []any:
		for i := range x {
			x[i] = wholeAsInt(x[i])
		}
	case map[string]any:
		for key := range x {
			x[key] = wholeAsInt(x[key])
		}
	}
	return x
}

type generator struct {
	*rand.Rand
	grammar map[byte][]string
}

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g generator) expand(text string, depth int) string {
	before, after, found := strings.Cut(text, "@")
	if !found {
		return text
	}
	production := g.pick(g.grammar[after[0]]...)
	if leaf, ok := leaves[after[0]]; ok && depth <= 0 {
		production = leaf
	}
	return before + g.expand(production, depth-1) + g.expand(after[1:], depth)
}

// filter returns a random filter as we read it and as expr does.
func (g generator) filter(start string) (ours, theirs string) {
	text := g.expand(start, 1+g.IntN(3))
	for i, part := range strings.Split(strings.ReplaceAll(text, "»", "«"), "«") {
		if theirs += part; i%2 == 0 {
			ours += part
		}
	}
	return ours, theirs
}

// body returns a random event whose fields mostly, but not always, have the type that the grammar expects.
func (g generator) body() string {
	number := func() string { return g.pick("0", "1", "2", "3", "-1", "2.5", "3.0", "1e1", "-0.5", "16") }
	text := func() string {
		return g.pick(`"a"`, `"b"`, `"ab,b"`, `""`, `"k"`, `" A\u00e9"`, `"2"`, `"2027"`, `"90m"`, `"[1,2]"`, `"YQ=="`, `"a\nb"`)
	}
	list := func(item func() string) func() string {
		return func() string {
			items := make([]string, []int{0, 1, 2, 3, 12}[g.IntN(5)])
			for i := range items {
				items[i] = item()
			}
			return "[" + strings.Join(items, ",") + "]"
		}
	}
	object := func() string { return fmt.Sprintf(`{"k":%s,"v":%s}`, text(), number()) }
	odd := func() string {
		return g.pick(number(), text(), "null", "true", "false", "{}", object(), list(number)())
	}
	members := []string{`"b c":1`}
	for _, field := range []struct {
		name  string
		value func() string
	}{
		{"n", number}, {"m", number}, {"count", number}, {"s", text}, {"type", text}, {"x", odd}, {"y", odd}, {"o", object},
		{"a", list(number)}, {"b", list([]func() string{text, odd}[g.IntN(2)])}, {"rows", list(object)},
		{"ok", func() string { return g.pick("true", "false") }},
		{"t", func() string { return g.pick(`"2027-01-31T01:00:00+01:00"`, `"2026-12-31"`, `"2027-02-01 10:00:00"`) }},
	} {
		if chance := g.IntN(20); chance > 0 {
			members = append(members, fmt.Sprintf(`%q:%s`, field.name, []func() string{odd, field.value}[min(1, chance-1)]()))
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

// askExpr runs text on unoptimised expr. It skips the type checker, which refuses fields named like functions.
func askExpr(t *testing.T, text string) func(env map[string]any) (any, error) {
	config := conf.CreateNew()
	expr.Optimize(false)(config)
	tree, err := parser.ParseWithConfig(text, config)
	if err != nil {
		t.Fatal(err)
	}
	program, err := bytecode.Compile(tree, config)
	if err != nil {
		t.Fatal(err)
	}
	return func(env map[string]any) (any, error) { return expr.Run(program, env) }
}

// compareWithExpr calls check with our answer and expr's for many random filters and events.
func compareWithExpr(t *testing.T, g generator, start string, check func(got Truth, want any, err error) bool) {
	bodies, envs := make([]string, 300), make([]map[string]any, 300)
	for i := range bodies {
		bodies[i] = g.body()
		if err := json.Unmarshal([]byte(bodies[i]), &envs[i]); err != nil {
			t.Fatal(err)
		}
		wholeAsInt(envs[i])
		maps.Copy(envs[i], guards)
	}
	failures := 0
	for range *rounds {
		ours, theirs := g.filter(start)
		p, err := Parse(ours)
		if err != nil {
			if !strings.Contains(err.Error(), "a loop inside a loop") {
				t.Fatalf("%s: %v", ours, err)
			}
			continue
		}
		// A shape's text must mean the same as the filter, though it cannot spell a constant unknown.
		respelled := p
		if text := p.Shape().String(); !strings.Contains(text, "unknown") && !strings.Contains(text, "Inf") {
			respelled = mustParse(t, text)
		}
		run := askExpr(t, theirs)
		for range 6 {
			i := g.IntN(len(bodies))
			r := read(t, bodies[i])
			got := p.Eval(r)
			if want, err := run(envs[i]); !check(got, want, err) || respelled.Eval(r) != got {
				t.Errorf("%s\nas %s\non %s\nis %v, but expr gives %v, %v", ours, p.Shape(), bodies[i], got, want, err)
				if failures++; failures == 8 {
					t.FailNow()
				}
				break
			}
		}
	}
}

func TestAgreesWithExprWhereItAnswers(t *testing.T) {
	answers := map[any]int{}
	compareWithExpr(t, generator{rand.New(rand.NewPCG(1, 1)), grammar}, "@C", func(got Truth, want any, err error) bool {
		answers[want]++
		return err != nil || got == truthOf(want.(bool))
	})
	if answers[true] < *rounds || answers[false] < *rounds {
		t.Errorf("expr answered too few: %v", answers)
	}
}

func TestFunctionsAreUnknownWhereExprFails(t *testing.T) {
	// Without tests, paths and guards, which have rules of their own, we fail exactly where expr does.
	plain := maps.Clone(grammar)
	plain['F'], plain['C'], plain['P'] = []string{"n", "s", "x", "y", "a", "o", "missing"}, []string{"true"}, []string{"# > 1"}
	for _, letter := range []byte("NAOVE") {
		plain[letter] = nil
		for _, production := range grammar[letter] {
			if !strings.Contains(strings.ReplaceAll(production, "«number»", ""), "«") {
				plain[letter] = append(plain[letter], production)
			}
		}
	}
	compareWithExpr(t, generator{rand.New(rand.NewPCG(2, 2)), plain}, "len([@V]) == 1", func(got Truth, _ any, err error) bool {
		return (got == Unknown) == (err != nil)
	})
}

// A function that a new version of expr adds must be looked at for its cost and determinism.
func TestEveryFunctionOfExprIsTestedOrRefused(t *testing.T) {
	tested := fmt.Sprint(grammar)
	for _, name := range builtin.Names {
		if _, refused := refusedFunctions[name]; !refused && !strings.Contains(tested, name+"(") {
			t.Errorf("%s is allowed but not in the grammar", name)
		}
	}
}
