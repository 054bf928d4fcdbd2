package filter

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/siftbus/siftbus/event"
)

// sample is random filters and events, with which matches which.
type sample struct {
	filters []known
	readers []*event.Reader
	wants   [][]bool
}

func eachSample(t *testing.T, filters int, check func(d dice, s sample)) {
	for seed := range seedCount() {
		d := newDice(seed)
		s := sample{readers: d.readers(t, 300)}
		for range filters {
			k := d.filter(t, d.IntN(3))
			wants := make([]bool, len(s.readers))
			for e, r := range s.readers {
				wants[e] = k.wants(r)
			}
			s.filters, s.wants = append(s.filters, k), append(s.wants, wants)
		}
		check(d, s)
	}
}

func TestCoversAndOverlapsNeverNarrow(t *testing.T) {
	eachSample(t, 250, func(_ dice, s sample) {
		covering, apart := 0, 0
		for i, a := range s.filters {
			for j, b := range s.filters {
				covers, overlaps := Covers(a.Filter, b.Filter), Overlaps(a.Filter, b.Filter)
				if i == j && !covers {
					t.Fatalf("%v does not cover itself", a)
				}
				if overlaps && !covers {
					continue
				}
				for e, r := range s.readers {
					if s.wants[j][e] && (covers && !s.wants[i][e] || !overlaps && s.wants[i][e]) {
						t.Fatalf("covers %v, overlaps %v:\n%v\n%v\n%s", covers, overlaps, a, b, r.Event().Body)
					}
				}
				if covers && overlaps && i != j {
					covering++
				} else if !covers {
					apart++
				}
			}
		}
		if covering < 100 || apart < 100 {
			t.Errorf("only %d pairs cover and %d are apart", covering, apart)
		}
	})
}

func TestCoversAndOverlaps(t *testing.T) {
	for _, c := range []struct {
		wide, narrow     string
		covers, overlaps bool
	}{
		{"x > 10", "x > 20", true, true},
		{"x > 10", "x >= 10", false, true},
		{"x > 10", "x <= 10", false, false},
		{"x in [1, 2, 3]", "x == 1 || x == 3", true, true},
		{`s startsWith "ab"`, `s == "abc" && x > 1`, true, true},
		{`s startsWith "ab"`, `s startsWith "ac"`, false, false},
		{"x != 5", "x < 5 || x > 5", true, true},
		{"x < 5 || x > 5", "x != 5", false, true},
		{"x > 5 || x <= 5", "", false, true},
		{"x > 9007199254740992", "x == 9007199254740993", true, true},
		{"x > 9007199254740993", "x == 9007199254740993", false, false},
		{"a + b > 1", "a + b > 1", true, true},
		{"x > 1 && a + b > 1", "x > 2", false, true},
		{"x > 1 || a + b > 1", "x > 2 && a * b > 1", true, true},
	} {
		wide, narrow := MustCompile(c.wide), MustCompile(c.narrow)
		if covers, overlaps := Covers(wide, narrow), Overlaps(wide, narrow); covers != c.covers || overlaps != c.overlaps {
			t.Errorf("%s against %s: covers %v, overlaps %v", c.wide, c.narrow, covers, overlaps)
		}
	}
}

func TestWidenNeverNarrows(t *testing.T) {
	eachSample(t, 300, func(_ dice, s sample) {
		for i, k := range s.filters {
			wide := k.Widen()
			if wide.Topic() != k.Topic() || !Covers(wide, k.Filter) {
				t.Fatalf("%v widens to %s: %s", k, wide.Topic(), wide.Text())
			}
			remote := compileKnown(t, wide.Topic(), wide.Text())
			for e, r := range s.readers {
				if s.wants[i][e] && !remote.wants(r) {
					t.Fatalf("%v widens to %v, which loses %s", k, remote, r.Event().Body)
				}
			}
		}
	})
}

func TestWidenGivesFewTexts(t *testing.T) {
	d, texts := newDice(1), map[string]bool{}
	for i := range 1000 {
		texts[MustCompile(boxes.filter(d, i, 1e6)).Widen().Text()] = true
	}
	if len(texts) > 40 || texts[""] {
		t.Errorf("widenings: %v", texts)
	}
}

func (b Bounds) has(v event.Value) bool {
	within := func(r [2]float64) bool {
		lo, _ := event.Compare(event.FloatValue(r[0]), v)
		hi, _ := event.Compare(v, event.FloatValue(r[1]))
		return lo <= 0 && hi <= 0
	}
	return slices.Contains(b.Values, v) || v.IsNumber() && slices.ContainsFunc(b.Ranges, within) || !v.IsNumber() && b.Other
}

func TestBoundsNeverNarrow(t *testing.T) {
	eachSample(t, 300, func(d dice, s sample) {
		for i, k := range s.filters {
			for _, name := range testFields {
				path, err := ParseField(name)
				if err != nil {
					t.Fatal(err)
				}
				bounds := k.Bounds(path)
				for e, r := range s.readers {
					if s.wants[i][e] && !bounds.has(r.Get(path)) {
						t.Fatalf("%v bounds %s by %v, but matches %s", k, name, bounds, r.Event().Body)
					}
				}
			}
		}
	})
}

func TestBounds(t *testing.T) {
	for text, want := range map[string]Bounds{
		"y > 1":                      {Ranges: [][2]float64{{math.Inf(-1), math.Inf(1)}}, Other: true},
		"x in 1..2 || x >= 5":        {Ranges: [][2]float64{{1, 2}, {5, math.Inf(1)}}},
		`x in [3, "a", nil]`:         {Values: []event.Value{event.IntValue(3), {}, event.StringValue("a")}},
		`x == 9007199254740993`:      {Values: []event.Value{event.IntValue(9007199254740993)}},
		`x startsWith "a" || x == 1`: {Values: []event.Value{event.IntValue(1)}, Other: true},
		"false":                      {},
	} {
		if got := MustCompile(text).Bounds(event.BodyPath("x")); fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
	}
}

func TestAndMatchesWhatBothDo(t *testing.T) {
	eachSample(t, 100, func(d dice, s sample) {
		for i, a := range s.filters {
			j := d.IntN(len(s.filters))
			both := And(a.Filter, s.filters[j].Filter)
			remote := compileKnown(t, both.Topic(), both.Text())
			var ix Index[int]
			ix.Add(both, 0)
			for e, r := range s.readers {
				want := s.wants[i][e] && s.wants[j][e]
				if len(ix.AppendMatches(nil, r)) == 1 != want || both.Eval(r) == True != want || remote.wants(r) != want || both.Topic() != a.Topic() {
					t.Fatalf("%v\nand %v\nshould be %v on %s: %s", a, s.filters[j], want, r.Event().Topic, r.Event().Body)
				}
			}
		}
	})
}

func TestAndWithAwkwardTexts(t *testing.T) {
	grant := MustCompile(`tenant == "a" // the grant`)
	nearLimit := `x > 0 || s == "` + strings.Repeat("s", 1<<20-20) + `"`
	for _, text := range []string{"", "true // ", "x > 0 || true // ) || (", "x > 0 /* ) */", "x > 0 || s == `\n) || (`", nearLimit} {
		own := MustCompile(text)
		both := And(own, grant)
		remote := MustCompile(both.Text())
		allowed, _ := both.Match([]byte(`{"x":1,"tenant":"a"}`))
		forbidden, _ := both.Match([]byte(`{"x":1,"tenant":"b"}`))
		routed, _ := remote.Match([]byte(`{"x":1,"tenant":"a"}`))
		if !allowed || forbidden || !routed || Covers(both, own) || !Covers(remote, both) {
			t.Errorf("%.40q: allowed %v, forbidden %v, routed %v", text, allowed, forbidden, routed)
		}
	}
}

func TestEvalIsThreeValued(t *testing.T) {
	eachSample(t, 50, func(_ dice, s sample) {
		for _, k := range s.filters {
			for _, r := range s.readers {
				want := False
				if event.PatternCovers(k.Topic(), r.Event().Topic) {
					want = k.program.Eval(r)
				}
				if got := k.Eval(r); got != want {
					t.Fatalf("%v is %v, want %v on %s", k, got, want, r.Event().Body)
				}
			}
		}
	})
}

func TestExpansionIsBounded(t *testing.T) {
	i := 0
	text := repeat(200, " && ", func() string { i++; return fmt.Sprintf("(a%d == 1 || b%d == 1)", i, i) })
	f := MustCompile(text)
	if f.rows() > 1000 {
		t.Errorf("%d rows", f.rows())
	}
	var ix Index[int]
	ix.Add(f, 0)
	for members, want := range map[int]int{200: 1, 199: 0} {
		i = 0
		body := "{" + repeat(members, ",", func() string { i++; return fmt.Sprintf(`"%c%d":1`, 'a'+i%2, i) }) + "}"
		if got, err := ix.Match([]byte(body)); err != nil || len(got) != want {
			t.Errorf("with %d members: %v, %v", members, got, err)
		}
	}
}

func TestTermsWithMoreTestsThanAreIndexed(t *testing.T) {
	spell := func(separator, format string, last int) string {
		i := 0
		return repeat(2*maxIndexedTests, separator, func() string { i++; return fmt.Sprintf(format, i, 1) }) + separator + fmt.Sprintf(format, 99, last)
	}
	wide, narrow := MustCompile(spell(" && ", "f%d >= %d", 1)), MustCompile(spell(" && ", "f%d >= %d", 2))
	if !Covers(wide, narrow) || Covers(narrow, wide) {
		t.Error("the last test does not count for covering")
	}
	var ix Index[string]
	ix.Add(wide, "wide")
	ix.Add(narrow, "narrow")
	if got, err := ix.Match([]byte("{" + spell(",", `"f%d":%d`, 1) + "}")); err != nil || !slices.Equal(got, []string{"wide"}) {
		t.Errorf("got %v, %v", got, err)
	}
}
