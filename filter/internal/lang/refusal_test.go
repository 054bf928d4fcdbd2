package lang

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestRefusals(t *testing.T) {
	// The ‸ marks where the error must point.
	for marked, want := range map[string]string{
		`city ‸= "Oslo"`: "write ==", `a ‸<> 1`: "write !=", `a ‸=== 1`: "write ==", `a ‸=> 1`: "write >=", `a > 1 ‸& b`: "&&",
		`a > 1 ‸AND b`: "&& or and", "é > 1\n  ‸OR b": "|| or or", `‸NOT (a > 1)`: "not (..)", `‸NOT ok`: "not (..)", `a > 1 ‸| b > 1`: "||",
		`a ‸BETWEEN 1 AND 2`: "x in 1..10", `a not ‸between 1 and 2`: "x in 1..10", `a ‸LIKE 'x%'`: "startsWith", `a ‸NOT LIKE 'x'`: "startsWith",
		`a ‸IS NULL`: "== nil", `a ‸is not null`: "!= nil", `a in ("a"‸, "b")`: "square brackets", `a not in (f(1)‸, 2)`: "square brackets",
		`a in (‸"a")`: "square brackets", `a ‸IN ["a"]`: "lower case", `ok == ‸TRUE`: "write true", `a != ‸NULL`: "write null",
		`(a > 1 ‸AND b)`: "&& or and", `any(a, .k ‸= 1)`: "write ==", `a >‸`: "ends too soon", `(a > 1‸`: "ends too soon",
		`Body ‸Mass > 1`: `$env[`, `‸.a > 1`: "bare name", `a == ‸“x”`: "straight quotes", `a matches "\‸d"`: "backticks",
		`‸not a > 5`: "not (x > 5)", `‸!city == "Oslo"`: "parentheses", `‸not a in [1]`: "parentheses", "a == \"‸\xff\"": "UTF-8",

		`temp ‸+ 1`: "never be true or false", `‸"a"`: "never", `‸nil`: "never", `a && ‸5`: "never", `!‸len(a)`: "never", `‸$topic`: "never",
		`any(a, # ‸* 2)`: "never", `‸filter(a, # > 1)`: "never", `‸5 ? a : b`: "never",
		`‸nosuch(a)`: "unknown function nosuch", `‸LOWER(a) == "a"`: "write lower(x)", `a.‸includes("b")`: "contains", `‸len(a, b) > 1`: "number of arguments",
		`‸lower() == ""`: "number of arguments", `a matches ‸"("`: "bad regular expression", `any(a, ‸#acc)`: "unknown name",

		`$time < ‸now()`: "$time", `"a" in ‸keys(o)`: "no order", `‸values(o)[0]`: "no order", `len(‸toPairs(o)) > 0`: "no order",
		`$time.‸Local().Hour() > 1`: "UTC()", `$time.In(timezone(‸"Local")).Hour() > 1`: "time zone", `date(a, "2006", ‸zone) > $time`: "time zone",

		`any(a, ‸any(b, # > 0))`: "a loop inside a loop", `any(a, # > ‸sum(b))`: "a loop inside a loop", `any(a, ‸any([1], # > 0))`: "a loop inside a loop",
		`any(a, ‸any(concat(#, b), #))`: "a loop inside a loop", `reduce(a, ‸map(#acc, #))`: "a loop inside a loop",
		`all(1‸..9, # > 0)`: "range", `len(1‸..n) > 0`: "range", `a matches ‸b`: "constant string", `‸let x = 1; x > 0`: "let",
		`‸repeat(a, 2) == ""`: "repeat", `a matches ‸"(ab){500}"`: "limit of 1000", `false && ‸now() > $time`: "now()",
	} {
		before, after, _ := strings.Cut(marked, "‸")
		line, column := 1+strings.Count(before, "\n"), 1+len([]rune(before[strings.LastIndex(before, "\n")+1:]))
		_, err := Parse(before + after)
		var refusal *Error
		if !errors.As(err, &refusal) || refusal.Line != line || refusal.Column != column || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", marked, err, want)
		}
	}
}

func nested(open, middle, closing string, levels int) string {
	return strings.Repeat(open, levels) + middle + strings.Repeat(closing, levels)
}

func numbered(format, separator string, count int) string {
	parts := make([]string, count)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(parts, separator)
}

func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("the inputs are huge, and only one goroutine runs")
	}
}

func TestLargeFiltersWork(t *testing.T) {
	skipIfShort(t)
	r := read(t, `{"id":"u9999","n":9999,"ok":true}`)
	for _, filter := range []string{
		"id in [" + numbered(`"u%d"`, ",", 10_000) + "]",
		"lower(id) in [" + numbered(`"u%d"`, ",", 10_000) + "]",
		"any([" + numbered(`%d`, ",", 10_000) + "], # == n)",
		numbered("n == %d", " || ", 10_000),
		numbered("n - %d == 0", " || ", 10_000),
		strings.Repeat("n + ", 1000) + "n > 0",
		"id matches `(?i)^[а-яa-z\\x{4e00}-\\x{9fff}\\pL]`",
		nested("(", "ok", ")", maxNesting),
		nested("!(ok && n < 0 || ", "n not in -1..1", ")", maxNesting),
		nested("!", "ok", "", maxNesting),
		nested("(", "n", " in 0..9999 ? 1 : 0)", 60) + " == 1",
		`id != "` + strings.Repeat("(", maxLength-8) + `"`,
	} {
		if got := mustParse(t, filter).Eval(r); got != True {
			t.Errorf("%s is %v", shorten(filter), got)
		}
	}
}

func TestLimits(t *testing.T) {
	skipIfShort(t)
	for filter, want := range map[string]string{
		strings.Repeat(" ", maxLength) + "a":                                   "1 MiB",
		nested("(", "a", ")", maxNesting+1):                                    "64 levels",
		nested("a[", "0", "]", maxNesting+1):                                   "64 levels",
		nested("!", "a", "", maxNesting+1):                                     "64 levels",
		nested("-", "a > 0", "", 20_000):                                       "64 levels",
		nested("a ? b : ", "c", "", 100):                                       "64 levels",
		nested("a + ", "a > 0", "", 20_000):                                    "10000 operations",
		nested("a.", "a", "", 20_000):                                          "10000 steps",
		nested("(1 < ", "a", " < 2)", 40):                                      "costs too much",
		nested("(1 < ", strings.Repeat("a", 100_000), " < 2)", 12):             "costs too much",
		nested("", "a matches `(?i)", `[\x{100}-\x{1e000}]`, 20_000) + "`":     "together",
		nested("", "a matches `[", `\pL`, 100_000) + "]`":                      "together",
		nested("(", "a", " ?: b)", 40):                                         "costs too much",
		numbered(`a matches "%dx{990}"`, "||", 300):                            "together",
		"a == " + nested("replace(", `"aaaaaaaaa"`, `, "a", "aaaaaaaaa")`, 12): "costs too much",
	} {
		if _, err := Parse(filter); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", shorten(filter), err, want)
		}
	}
}

// Unbounded, each of the unknown ones would take minutes or all the memory there is.
func TestCostIsBounded(t *testing.T) {
	skipIfShort(t)
	const n = 10_000
	r := read(t, fmt.Sprintf(`{"s":%q,"a":[%s],"b":[%s],"words":[%s],"rows":[%s]}`, strings.Repeat("a", 10*n),
		numbered("%d", ",", n), numbered("-1%d", ",", n), numbered(`"w%d"`, ",", n), numbered(`[%d]`, ",", n)))
	for filter, want := range map[string]Truth{
		`replace(s, "a", s) != ""`:                               Unknown,
		`join(words, s) != ""`:                                   Unknown,
		`len(map(a, s)) > 0`:                                     Unknown,
		`reduce(a, #acc + #acc, s) != ""`:                        Unknown,
		`len(reduce(a, [#acc, #acc])) > 0`:                       Unknown,
		`any(words, lower(s + #) == "")`:                         Unknown,
		`len(uniq(concat(rows, rows))) == 10000`:                 True,
		`all(a, max(a[#index:#index+3]) <= # + 2)`:               True,
		`all(rows, # in rows)`:                                   True,
		`any(words, s contains #)`:                               False,
		`all(a, s contains s[#:#+2])`:                            True,
		`any(words, hasPrefix(s, #) || indexOf(s, #) >= 0)`:      False,
		nested("toBase64(", "s", ")", 60) + ` != ""`:             Unknown,
		nested("toJSON(", "s", ")", 60) + ` != ""`:               Unknown,
		`all(a, get(b, #index) < #)`:                             True,
		`any(a, # in b)`:                                         False,
		`all(a, # > max(b) && # < len(s))`:                       True,
		`len(uniq(concat(a, b))) == 20000`:                       True,
		`join(reverse(sort(split(s, "")))) == s`:                 True,
		`len(filter(map(a, # * 2), # % 4 == 0)) == 5000`:         True,
		numbered(`upper(s) == "%d"`, " || ", 200) + " || s > ''": True,
	} {
		if got := mustParse(t, filter).Eval(r); got != want {
			t.Errorf("%s is %v, want %v", shorten(filter), got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range loadCases(f) {
		f.Add(c.Filter)
	}
	g := generator{rand.New(rand.NewPCG(3, 3)), grammar}
	for range 200 {
		filter, _ := g.filter("@C")
		f.Add(filter)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if path, err := ParsePath(text); err == nil {
			if again, err := ParsePath(path.String()); err != nil || again.String() != path.String() {
				t.Fatalf("the path %s reads back as %v, %v", path, again, err)
			}
		}
		p, err := Parse(text)
		if err != nil {
			if refusal := new(Error); !errors.As(err, &refusal) || refusal.Line < 1 || refusal.Message == "" {
				t.Fatalf("a poor refusal: %#v", err)
			}
			return
		}
		r := read(t, sample)
		if got, explained := p.Eval(r), p.Explain(r)[0].Truth; got != explained {
			t.Fatalf("it is %v, but explained as %v", got, explained)
		}
		checkSources(t, p.Shape())
	})
}

// checkSources checks that the text of each Opaque node is a filter in itself.
func checkSources(t *testing.T, n Node) {
	if n.Kind == Opaque {
		mustParse(t, n.Source)
	}
	for _, child := range n.Children {
		checkSources(t, child)
	}
}
