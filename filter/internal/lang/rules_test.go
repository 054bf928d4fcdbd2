package lang

import (
	"fmt"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/siftbus/siftbus/event"
)

const sample = `{"n":5,"f":25.5,"s":"abc","z":null,"ok":true,"a":[1,"x",null],"e":[],"o":{"k":null},"$id":1,
	"big":9007199254740993,"top":9223372036854775807,"bottom":-9223372036854775808,"huge":1e20}`

// TestRules covers the cases where expr fails or we differ, so that it cannot be the oracle.
func TestRules(t *testing.T) {
	r := read(t, sample)
	for want, filters := range map[Truth][]string{
		True: {
			``, " \n", `s[0] == nil`, `s.x.y == null`, `a[3] == nil`, `a[-4] == nil`, `a.k == nil`, `o[0] == nil`, `$topic[0] == nil`,
			`n not contains "a"`, `n not matches "5"`, `n not startsWith "5"`, `gone not endsWith "5"`, `"a" not in s`, `1 not in o`, `"k" in o`,
			`gone > 1 || ok`, `ok || gone > 1`, `any(a, # > 0)`, `all(e, # > 0)`, `none(e, #)`, `f in 20..30`, `s in "a".."b"`, `f + 0 in n..30`,
			`n in [gone, 5]`, `gone in [z, nil]`, `none(["a"], gone == #)`, `lower(s) != gone`, `nil in a`,
			`big > 9007199254740992.0`, `big == 9007199254740993.0`, `big - 1 == 9007199254740992`, `big in [1, 9_007_199_254_740_993]`,
			`huge == 100000000000000000000`, `bottom == -9223372036854775808`, `top < 9_223_372_036_854_775_808`,
			`top + 1 > top`, `top * 2 > top`, `bottom - top < bottom`, `-bottom > top`, `abs(bottom) > top`, `bottom * -1 > 0`,
			`sum([top, top]) > top`, `top < 9223372036854775808.0`, `int(huge) == huge`, `(f * 2) % 2 == 1`, `huge % 3 == 1`, `n % 2.0 == 1`,
			`$topic == "air.oslo"`, `$key == "k1"`, `$headers.source startsWith "edge-"`, `$headers["x-id"] == "7"`, `$headers.none == nil`,
			`"source" in $headers`, `$env["$topic"] == nil`, `$id == 1`, `"z" in $env`, `$env[s[:0] + "n"] == 5`,
			`$time > date("2027-01-31")`, `$time == date("2027-01-31T10:30:00+01:00")`, `$time.Hour() == 9`, `$time.Weekday().String() == "Sunday"`,
			`$time in date("2027-01-01")..date("2027-02-01")`, `$time - date("2027-01-31") > duration("9h")`,
		},
		False: {
			`gone > 1 && !ok`, `!ok && gone > 1`, `n contains "5"`, `n matches "5"`, `"a" in s`, `"a" in n`, `n == "5"`, `all(a, # > 1)`,
			`big == 9007199254740992`, `n in []`, `s startsWith 1`, `0 / (n - 5) > 0`, `$headers["x-id"] == 7`, `a == "x"`, `n in 6..1`,
		},
		Unknown: {
			`s > 1`, `ok > false`, `n > nil`, `$time > "2027"`, `s in 1..2`, `s not in 1..2`, `gone not in 1..2`, `n`, `!z`, `ok && gone`, `!ok || s`,
			`any(s, true)`, `all(o, true)`, `none(gone, true)`, `all(a, # > 0)`, `none(a, # > 1)`, `count(a, # > 0) > 0`,
			`gone + 1 != 2`, `lower(n) != "a"`, `len(gone) == 0`, `n % 0 == 0`, `f % 2 == 0`, `((gone + 1) ?? 1) == 1`, `(gone > 1) == false`,
			`gone > 1 ? true : true`, `n in [5, gone + 1]`, `lower(n) not contains "a"`, `lower(n) not in []`, `(gone + 1).x == nil`,
			`gone == z`, `n != gone`, `gone in [n]`, `n not in [gone, 1]`, `$key == $headers.none`, `any([o], .k == .j)`,
			`string(get($time, "Local")) != ""`,
		},
	} {
		for _, filter := range filters {
			if got := mustParse(t, filter).Eval(r); got != want {
				t.Errorf("%s is %v, want %v", filter, got, want)
			}
		}
	}
}

func TestRawEventHasOnlyTheEnvelope(t *testing.T) {
	var r event.Reader
	if err := r.Read(&event.Event{Topic: "t", Body: []byte(`{"n":1}`), Raw: true}); err != nil {
		t.Fatal(err)
	}
	if got := mustParse(t, `$topic == "t" && $key == nil && n == nil && "n" not in $env`).Eval(&r); got != True {
		t.Errorf("got %v", got)
	}
}

func TestTheMachinesZoneHasNoSay(t *testing.T) {
	defer func(zone *time.Location) { time.Local = zone }(time.Local)
	time.Local = time.FixedZone("CET", 3600)
	filter := `date(at) == date("2027-01-31 09:00:00") && date(at).Hour() == $time.Hour() && date(iso).Format("MST") == "+0100"`
	if got := mustParse(t, filter).Eval(read(t, `{"at":"31 Jan 27 09:00 CET","iso":"2027-01-31T09:00:00+01:00"}`)); got != True {
		t.Errorf("got %v", got)
	}
}

func TestShape(t *testing.T) {
	for filter, want := range map[string]string{
		`5 < x`:                              `x > 5`,
		`1 < x <= 2 * 3 and (y or z)`:        `x > 1 && x <= 6 && (y || z)`,
		`x not in -1.5..2`:                   `!(x >= -1.5 && x <= 2)`,
		`x in ["b", 2.0, nil, "a", 2, true]`: `x in [nil, true, 2, "a", "b"]`,
		`x in split("b,a", ",")`:             `x in ["a", "b"]`,
		`!!($env.a?.["b c"][-1] != null)`:    `a["b c"][-1] != nil`,
		`"k" in o && true && 1 < 2`:          `"k" in o`,
		`x > 1 && false`:                     `false`,
		`x > 1 || x > nil`:                   `x > 1 || unknown`,
		`h matches "^db[0-9]"`:               `h startsWith "db" && h matches "^db[0-9]"`,
		`h not matches "^db" && é != ((b))`:  `h not matches "^db" && é != ((b))`,
		`ok && ((a + b) * 2 > len( c ))`:     `ok && (a + b) * 2 > len( c )`,
		`ok && (if (a) { b } else { c })`:    `ok && (if (a) { b } else { c })`,
		`$time > date("2027-01-31")`:         `$time > date("2027-01-31T00:00:00Z")`,
	} {
		if got := mustParse(t, filter).Shape().String(); got != want {
			t.Errorf("%s has the shape %s, want %s", filter, got, want)
		}
	}
}

func TestParsePath(t *testing.T) {
	for _, text := range []string{`a`, `a.b[0][-1]`, `$env["a b"].c`, `$env["in"]`, `$env["TRUE"]`, `$env["$key"]`, `$key`, `$headers["x-id"]`, `type`} {
		if p, err := ParsePath(text); err != nil || p.String() != text {
			t.Errorf("%s: got %v, %v", text, p, err)
		}
	}
	for _, text := range []string{``, `user-id`, `a[b]`, `"a"`, `$env`, `a b`, `a > 1`} {
		if p, err := ParsePath(text); err == nil {
			t.Errorf("%s: got %v, want an error", text, p)
		}
	}
}

func TestWarnings(t *testing.T) {
	for filter, want := range map[string]string{
		`city == Oslo`:               `compares two fields, city and Oslo; if you mean the text, write "Oslo"`,
		`city in [Oslo, "Bergen"]`:   `compares two fields`,
		`any(tags, .name != bug)`:    `compares two fields`,
		`user-id == 5`:               `$env["user-id"]`,
		`$headers.x-id == "7"`:       `"x-id"`,
		`day > 2027-01-31`:           `date("2027-01-31")`,
		`$time > date("yesterday")`:  `cannot be computed`,
		`$time > "2027-01-31"`:       `$time is a date`,
		`x > nil`:                    `always unknown`,
		`$header.source == "a"`:      `the envelope has only`,
		`a > 1; b > 1`:               `last ;`,
		`a - b > c-1 && d == "Oslo"`: ``,
	} {
		if got := strings.Join(mustParse(t, filter).Warnings(), "\n"); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", filter, got, want)
		}
	}
}

func TestExplain(t *testing.T) {
	got := mustParse(t, `s != "x" && (gone > 1 || n * n < f)`).Explain(read(t, sample))
	want := []Step{
		{0, `s != "x" && (gone > 1 || n * n < f)`, True, nil},
		{1, `s != "x"`, True, []Field{{"s", `"abc"`}}},
		{1, `gone > 1 || n * n < f`, True, nil},
		{2, `gone > 1`, Unknown, []Field{{"gone", "nil"}}},
		{2, `n * n < f`, True, []Field{{"n", "5"}, {"f", "25.5"}}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestOrdinaryTestsDoNotAllocate(t *testing.T) {
	r := read(t, sample)
	p := mustParse(t, `n in 1..9 && s in ["abc", "d"] && "x" in a && 10 < n * 3 <= f && n % 2 == 1 && s contains "b" &&
		any(a, # == "x") && len(a) == 3 && (gone ?? 0) < 1 && $headers.source endsWith "7"`)
	allocations := testing.AllocsPerRun(100, func() {
		if p.Eval(r) != True {
			t.Fatal("no match")
		}
	})
	if allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestManyGoroutinesShareAProgram(t *testing.T) {
	p := mustParse(t, `any(a, # == max(b) && # in sort([3, 2, 1]))`)
	var group sync.WaitGroup
	for n := range 6 {
		r := read(t, fmt.Sprintf(`{"a":[0,%d],"b":[%[1]d]}`, n))
		group.Go(func() {
			for range 200 {
				if got := p.Eval(r); got != truthOf(1 <= n && n <= 3) {
					t.Errorf("%d: got %v", n, got)
				}
			}
		})
	}
	group.Wait()
}

func BenchmarkParse(b *testing.B) {
	for b.Loop() {
		mustParse(b, `lat in 59.1..59.2 && lon in -10.7..-10.6 && pm25 > 35`)
	}
}
