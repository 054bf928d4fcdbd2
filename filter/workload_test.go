package filter

import (
	"fmt"
	"math"
	"strings"

	"github.com/siftbus/siftbus/event"
)

// workload is a family of filters with events to suit. Tests check each against a plain scan, and
// benchmarks time it at its full size.
type workload struct {
	name    string
	size    int
	filter  func(d dice, i, n int) string // the ith of n
	members func(d dice, n int) string    // of an event's body
	topic   func(i int) string            // of the ith filter, if not all
}

const padding = `"source":"station-17","unit":"metric","ok":true,"seq":123456,"at":"2027-01-02T09:00:00Z","note":"calibrated","v":3`

func (w workload) pattern(i int) string {
	if w.topic == nil {
		return event.AllTopics
	}
	return w.topic(i)
}

var fillWildcards = strings.NewReplacer("*", "eu", ">", "all")

func (w workload) event(d dice, n int) *event.Event {
	topic := fillWildcards.Replace(w.pattern(d.IntN(n)))
	return &event.Event{Topic: topic, Body: []byte("{" + w.members(d, n) + "," + padding + "}")}
}

func boxAt(lat, lon float64, d dice, n int) string {
	side := math.Sqrt(2 / float64(n)) // with the threshold, about one match an event
	return fmt.Sprintf("lat >= %.4f && lat <= %.4f && lon >= %.4f && lon <= %.4f && mag > %.2f",
		180*lat-90, 180*(lat+side)-90, 360*lon-180, 360*(lon+side)-180, 10*d.Float64())
}

func place(d dice, _ int) string {
	return fmt.Sprintf(`"lat":%.4f,"lon":%.4f,"mag":%.2f`, 180*d.Float64()-90, 360*d.Float64()-180, 10*d.Float64())
}

// numbered fills in the filter's number, and anyNumber a random filter's.
func numbered(format string) func(dice, int, int) string {
	return func(_ dice, i, _ int) string { return fmt.Sprintf(format, i) }
}

func anyNumber(format string) func(dice, int) string {
	return func(d dice, n int) string { return fmt.Sprintf(format, d.IntN(n)) }
}

var boxes = workload{name: "boxes", size: 1e6, members: place,
	filter: func(d dice, _, n int) string { return boxAt(d.Float64(), d.Float64(), d, n) }}

var workloads = []workload{
	boxes,
	{name: "equality", size: 1e5,
		filter: func(_ dice, i, _ int) string {
			return fmt.Sprintf(`city == "city-%d" && kind == "kind-%d"`, i/100, i%100)
		},
		members: func(d dice, n int) string {
			return fmt.Sprintf(`"city":"city-%d","kind":"kind-%d"`, d.IntN(n)/100, d.IntN(100))
		}},
	{name: "wide", size: 1e6,
		filter: func(d dice, _, n int) string {
			width := 0.3
			if n < 1e5 {
				width = 0.6 // or a small test would see no match
			}
			var tests []string
			for _, field := range d.Perm(20)[:10] {
				lo := d.Float64() * (1 - width)
				tests = append(tests, fmt.Sprintf("f%d in %.4f..%.4f", field, lo, lo+width))
			}
			return strings.Join(tests, " && ")
		},
		members: func(d dice, _ int) string {
			field := -1
			return repeat(20, ",", func() string { field++; return fmt.Sprintf(`"f%d":%.4f`, field, d.Float64()) })
		}},
	{name: "sorted-boxes", size: 1e5, members: place,
		filter: func(d dice, i, n int) string { return boxAt(float64(i)/float64(n), d.Float64(), d, n) }},
	{name: "sorted-ranges", size: 1e5, members: anyNumber(`"x":%d`),
		filter: func(d dice, i, n int) string { return fmt.Sprintf("x in %d..%d", n-i, n-i+d.IntN(5)) }},
	{name: "thresholds", size: 1e5, filter: numbered("x > %d"),
		members: func(d dice, _ int) string { return fmt.Sprintf(`"x":%d`, d.IntN(10)) }},
	{name: "nested", size: 1e5, filter: numbered("x in -%[1]d..%[1]d"),
		members: func(d dice, n int) string { return fmt.Sprintf(`"x":%d`, n-d.IntN(10)) }},
	{name: "skewed", size: 1e5,
		filter: func(d dice, _, n int) string {
			return fmt.Sprintf("a == %d && b == %d", n/(1+d.IntN(n)), d.IntN(n))
		},
		members: func(d dice, n int) string { return fmt.Sprintf(`"a":%d,"b":%d`, n/(1+d.IntN(n)), d.IntN(n)) }},
	{name: "shared-equality", size: 1e5, filter: numbered(`city == "Oslo" && id == %d`), members: anyNumber(`"city":"Oslo","id":%d`)},
	{name: "identical", size: 1e5, members: anyNumber(`"x":%d`),
		filter: func(dice, int, int) string { return "x >= 0" }},
	{name: "lists", size: 100,
		filter: func(d dice, _, n int) string {
			items := 10
			if n == 100 {
				items = 10000
			}
			return "id in [" + repeat(items, ",", func() string { return fmt.Sprintf(`"u%d"`, d.IntN(1e4*n)) }) + `,"u7"]`
		},
		members: func(d dice, n int) string { return fmt.Sprintf(`"id":"u%d"`, d.IntN(1e4*n)>>d.IntN(30)) }},
	{name: "wide-or", size: 2000,
		filter: func(d dice, _, n int) string {
			return repeat(max(2, n*n/40000), " || ", func() string { return fmt.Sprintf("a == %d && b == %d", d.IntN(n/8), d.IntN(n/8)) })
		},
		members: func(d dice, n int) string { return fmt.Sprintf(`"a":%d,"b":%d`, d.IntN(n/8), d.IntN(n/8)) }},
	{name: "negations", size: 1e5, filter: numbered(`state != "ok" && id != %d`),
		members: func(d dice, n int) string {
			if d.IntN(max(20, n/100)) == 0 {
				return `"state":"bad","id":1`
			}
			return `"state":"ok","id":1`
		}},
	{name: "regexps", size: 1e4, filter: numbered(`line matches "code %d( |$)"`), members: anyNumber(`"line":"the disk failed with code %d on Monday"`)},
	{name: "tags", size: 1e5, filter: numbered(`"tag%d" in tags`), members: anyNumber(`"tags":["a","tag%[1]d","b","tag%[1]d"]`)},
	{name: "many-fields", size: 1e5,
		filter:  func(_ dice, i, _ int) string { return fmt.Sprintf("field%d == %d", i%1000, i/1000) },
		members: func(d dice, _ int) string { return fmt.Sprintf(`"field%[1]d":7,"field%[1]d":0`, d.IntN(1000)) }},
	{name: "many-inner-fields", size: 1e5,
		filter: func(_ dice, i, _ int) string {
			return fmt.Sprintf([]string{"m.all && m.f%d == %d", `m.all && m["f.%d"] == %d`}[i%2], i%1000, i/1000)
		},
		members: func(d dice, _ int) string {
			return fmt.Sprintf(`"m":{"all":true,"f%[1]d":0,"f.%[1]d":0}`, d.IntN(1000))
		}},
	{name: "prefixes", size: 1e5, filter: numbered(`url startsWith "https://example.com/items/%d/"`), members: anyNumber(`"url":"https://example.com/items/%d/x"`)},
	{name: "string-ranges", size: 1e5, filter: numbered(`day > "2027-01-02T%09d"`),
		members: func(d dice, _ int) string { return fmt.Sprintf(`"day":"2027-01-02T%09d"`, d.IntN(10)) }},
	{name: "big-integers", size: 1e5, filter: numbered("id == 9000000000000%06d"), members: anyNumber(`"id":9000000000000%06d`)},
	{name: "topics", size: 1e5, members: anyNumber(`"x":%d`),
		filter: func(dice, int, int) string { return "x >= 0" },
		topic: func(i int) string {
			return fmt.Sprintf([]string{"sensors.eu.s%d", "sensors.*.s%d", "site%d.>"}[i%3], i)
		}},
}
