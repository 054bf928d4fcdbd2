package filter

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/siftbus/siftbus/event"
)

// checkAnswers puts each filter to one event in every way that there is, which must all agree.
func checkAnswers(t *testing.T, e *event.Event, answers map[Truth][]string) {
	r := readerOf(t, e)
	var ix Index[string]
	matching, others := []*Filter{}, []*Filter{}
	for want, texts := range answers {
		for _, text := range texts {
			f := MustCompile(text)
			ix.Add(f, text)
			if want == True {
				matching = append(matching, f)
			} else {
				others = append(others, f)
			}
			if f.Matches(r) != (want == True) {
				t.Errorf("%s is %v, but Matches disagrees", text, want)
			}
			if want == True {
				continue
			}
			if got := MustCompile(text).Eval(r); got != want {
				t.Errorf("%s is %v, want %v", text, got, want)
			}
		}
	}
	if got := slices.Sorted(slices.Values(ix.AppendMatches(nil, r))); !slices.Equal(got, slices.Sorted(slices.Values(answers[True]))) {
		t.Errorf("the index found %q", got)
	}
	for _, f := range matching {
		if i := slices.IndexFunc(matching, func(g *Filter) bool { return !Overlaps(f, g) }); i >= 0 {
			t.Errorf("%s does not overlap %s", f.Text(), matching[i].Text())
		}
		if i := slices.IndexFunc(others, func(g *Filter) bool { return Covers(g, f) }); i >= 0 {
			t.Errorf("%s covers %s", others[i].Text(), f.Text())
		}
	}
}

func TestAnswersOnAnOddEvent(t *testing.T) {
	checkAnswers(t, &event.Event{
		Topic: "air.oslo", Time: time.Date(2027, 1, 31, 9, 30, 0, 1, time.UTC), Headers: []event.Header{{Name: "n", Value: []byte("5")}},
		Body: []byte(`{"n":1,"\u006e":3e1,"five":"5","z":null,"zero":-0.0,"id":9007199254740993,"low":-9223372036854775808,
			"past":9223372036854775808,"vast":1e999,"type":"é\ud83d\ude00","date":"2027-01-31T10:30:00+01:00","":7,
			"mixed":[1,"1",null,[1],{"k":1}],"none":[],"rows":[{"q":2,"tags":["a"]},{"tags":"a"}],"ok":false}`),
	}, map[Truth][]string{
		True: {
			`n == 30`, `n in 29.5..30`, `n % 7 == 2`, `!(n != 30.0)`, `five != 5`, `five not in [5, nil]`, `!(five startsWith 5)`,
			`!(gone > 1 && ok)`, `!(ok && five > 1)`, `gone != 5 && z != 5`, `!(z != nil || gone != null)`, `zero == 0 && zero >= 0 && !(zero < 0)`,
			`id > 9007199254740992`, `id != 9007199254740992.0`, `id in 9007199254740993..9007199254740993`, `id % 2 == 1`,
			`low < -9223372036854775807`, `low - 1 <= low`, `past > 9223372036854775807`, `vast > 1e308`,
			`type == "é😀"`, `type > "é"`, `type endsWith "😀"`, `len(type) == 2`, `$env[""] == 7`, `$headers.n == five`,
			`date(date) < $time`, `$time != date(date)`, `$time != nil`, `!($time <= date("2027-01-31 09:30:00"))`,
			`1 in mixed && "1" in mixed && nil in mixed`, `[1] in mixed`, `{"k": 1.0} in mixed`, `mixed != 1`, `mixed[-1].k == 1`,
			`any(rows, .q > 1)`, `!all(rows, .q > 2)`, `any(rows, any(.tags, # == "a"))`, `all(none, false)`, `"k" not in mixed`,
			`len(uniq(concat(mixed, mixed, [1.0]))) == 5`, `hasPrefix(type, "é") && indexOf(date, "T") == 10`,
		},
		False: {
			`n == 1`, `n not in 30..30`, `five == 5`, `five in [5]`, `$headers.n == 5`, `ok`, `gone > 1 && ok`, `!(gone != 5)`, `z != nil`,
			`id == 9007199254740992`, `id <= 9007199254740992.0`, `id >= 9007199254740994`, `past == 9223372036854775807`,
			`mixed == 1`, `mixed startsWith "["`, `n contains "3"`, `"5" in five`, `five[0] == "5"`, `any(none, true)`, `$time == date`,
		},
		Unknown: {
			`five > 4`, `!(five > 4)`, `five > 4 || five <= 4`, `five not in 1..9`, `!(gone < 5 || ok)`, `!(z >= 0 && !ok)`, `!five`, `!z`,
			`mixed > 0`, `!(mixed < "a")`, `$time > 0`, `!(date > date("2027-01-01"))`, `gone == z`, `!(n == gone)`, `n not in [gone]`,
			`all(rows, .q > 1)`, `!any(rows, .q > 2)`, `all(rows, any(.tags, # == "a"))`, `!any(five, true)`, `!(five * 2 == 10)`, `!hasPrefix(n, "3")`,
		},
	})
}

// Each of these would cost the product of two sizes if it were run as it is written.
func TestOrdinaryFiltersStayWithinTheBudgetOnALargeEvent(t *testing.T) {
	skipIfShort(t)
	const n = 2000
	list := func(format, separator string, count int) string {
		i := -1
		return repeat(count, separator, func() string { i++; return fmt.Sprintf(format, i) })
	}
	checkAnswers(t, &event.Event{Body: fmt.Appendf(nil, `{"text":"%s Last","keywords":[%s,"last"],"rows":[%s]}`,
		list("Word%d", " ", 20*n), list(`"key%d"`, ",", n), list(`{"at":%d}`, ",", n))}, map[Truth][]string{
		True: {
			`any(keywords, lower(text) contains #)`, `none(keywords, hasSuffix(text, #) || indexOf(text, #) >= 0)`,
			`len(uniq(rows)) == len(rows)`, `all(rows, # in rows)`, `all(rows, text[.at:.at + 2] != "..")`,
			`reduce(keywords, #acc + #) endsWith "last"`,
		},
	})
}

func TestExplainTellsOfAnOverrun(t *testing.T) {
	r := readerOf(t, &event.Event{Body: fmt.Appendf(nil, `{"s":%q}`, strings.Repeat("a", 10_000))})
	if got := MustCompile(`replace(s, "a", s) != ""`).Explain(r); !strings.Contains(got, "too costly") {
		t.Errorf("got %s", got)
	}
}

func TestMatchesKeepsNoProgram(t *testing.T) {
	d := newDice(7)
	readers := d.readers(t, 20)
	for range 300 {
		k := d.filter(t, 2)
		before := k.rest.Load()
		for _, r := range readers {
			if k.Matches(r) != k.wants(r) || k.rest.Load() != before {
				t.Fatalf("%v on %s", k, r.Event().Body)
			}
		}
	}
}
