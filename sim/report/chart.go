package report

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/siftbus/siftbus/routing"
	"github.com/siftbus/siftbus/sim"
)

// drawing is an SVG picture, as the template takes it. Marks are drawn in the order of the fields.
type drawing struct {
	Title         string
	Width, Height float64
	Lines         []line
	Boxes         []box
	Dots          []dot
	Labels        []label
}

type line struct {
	Points            [][2]float64
	Width             float64
	Colour, Dash, Tip string
}

type box struct {
	X, Y, Width, Height float64
	Colour, Tip         string
}

type dot struct {
	X, Y, Radius float64
	Colour, Tip  string
}

type label struct {
	X, Y, Size           float64
	Text, Anchor, Colour string
	Bold                 bool
}

const ink, faint, grid = "#1d2733", "#66727f", "#e4e8ec"

// The size of text, how far its baseline is below its middle, and about how wide a letter is.
const textSize, baseline, letterWidth = 13, 4.5, 7.2

// colourOf uses a palette that is told apart with any colour vision.
func colourOf(strategy string) string {
	return cmp.Or(map[string]string{
		routing.Flooding: "#d55e00", routing.Filtering: "#e69f00", routing.Advertisement: "#0072b2",
		routing.Rendezvous: "#cc79a7", routing.Auto: "#009e73",
	}[strategy], faint)
}

func (d *drawing) write(x, y float64, anchor, colour, text string) {
	d.Labels = append(d.Labels, label{X: x, Y: y + baseline, Size: textSize, Text: text, Anchor: anchor, Colour: colour})
}

func (d *drawing) stroke(colour string, width float64, points ...[2]float64) *line {
	d.Lines = append(d.Lines, line{Points: points, Width: width, Colour: colour, Dash: "none"})
	return &d.Lines[len(d.Lines)-1]
}

// key adds an entry to a legend, and returns where the next one goes.
func (d *drawing) key(x, y float64, colour, text string) float64 {
	d.Boxes = append(d.Boxes, box{X: x, Y: y - 6, Width: 12, Height: 12, Colour: colour, Tip: text})
	d.write(x+17, y, "start", ink, text)
	return x + 34 + letterWidth*float64(len(text))
}

func newChart(title string, width, height float64) *drawing {
	title = strings.ToUpper(title[:1]) + title[1:]
	return &drawing{Title: title, Width: width, Height: height, Labels: []label{
		{X: 18, Y: 30, Size: 15, Text: title, Anchor: "start", Colour: ink, Bold: true},
	}}
}

// barChart has a bar for each strategy, made of the parts if there are any.
func barChart(results []sim.Result, width float64, whole measure, parts ...measure) *drawing {
	const left, top, pitch = 126, 48, 27
	partColours := []string{"#2b5d8c", "#f0a030", "#b4c3d1"}
	bottom := top + pitch*float64(len(results))
	d := newChart(whole.label, width, bottom+12)
	scale := (width - left - 92) / cmp.Or(slices.Max(whole.values(results)), 1)
	for i, r := range results {
		x, y := float64(left), top+pitch*float64(i)
		bar := func(m measure, colour string) {
			d.Boxes = append(d.Boxes, box{x, y, m.of(r) * scale, 19, colour, m.label + ": " + m.format(m.of(r))})
			x += m.of(r) * scale
		}
		for j, part := range parts {
			bar(part, partColours[j])
		}
		if len(parts) == 0 {
			bar(whole, colourOf(r.Strategy))
		}
		d.write(left-10, y+9.5, "end", ink, r.Strategy)
		d.write(x+7, y+9.5, "start", faint, whole.format(whole.of(r)))
	}
	x := float64(left)
	for j, part := range parts {
		x, d.Height = d.key(x, bottom+14, partColours[j], part.label), bottom+38
	}
	return d
}

func bytesChart(results []sim.Result, width float64) *drawing {
	return barChart(results, width, totalBytes, eventBytes, controlBytes, ackBytes)
}

var sweepAxes = map[string]string{
	"churn": "subscriptions replaced each second", "event_size": "bytes an event", "batch": "events a batch",
	"selectivity": "share of its topic's events that a filter matches", "skew": "Zipf exponent of the topics' popularity",
	"locality": "share of subscribers near a publisher",
}

// sweepChart has a line for each strategy. The values are evenly spaced, whatever they are, and
// the scale is logarithmic if the figures lie far apart and none is zero.
func sweepChart(s *sim.Swept, m measure, width float64) *drawing {
	const left, top, bottom = 78, 78, 330
	right := width - 36
	var all []float64
	for _, p := range s.Points {
		all = append(all, m.values(p.Results)...)
	}
	ticks, height := axis(slices.Min(all), slices.Max(all))
	x := func(i int) float64 { return left + 14 + (right-left-28)*float64(i)/float64(len(s.Points)-1) }
	y := func(value float64) float64 { return bottom - (bottom-top)*height(value) }

	d := newChart(m.label+" by "+s.Parameter, width, bottom+58)
	for _, tick := range ticks {
		d.stroke(grid, 1, [2]float64{left, y(tick)}, [2]float64{right, y(tick)})
		d.write(left-8, y(tick), "end", faint, m.format(tick))
	}
	for i, p := range s.Points {
		if i%(1+len(s.Points)*55/int(width)) == 0 {
			d.write(x(i), bottom+17, "middle", faint, humanize.Commaf(p.Value))
		}
	}
	d.write((left+right)/2, bottom+39, "middle", ink, cmp.Or(sweepAxes[s.Parameter], s.Parameter))
	legend := 18.0
	for j, r := range s.Points[0].Results {
		colour := colourOf(r.Strategy)
		curve, radius := d.stroke(colour, 2.5), 4.5
		if curve.Tip = r.Strategy; r.Strategy == routing.Auto {
			curve.Dash, radius = "6 6", 3 // it often lies on another
		}
		for i, p := range s.Points {
			value := m.of(p.Results[j])
			curve.Points = append(curve.Points, [2]float64{x(i), y(value)})
			d.Dots = append(d.Dots, dot{x(i), y(value), radius, colour, r.Strategy + ": " + m.format(value)})
		}
		legend = d.key(legend, 54, colour, r.Strategy)
	}
	return d
}

// axis returns round numbers that span the figures, and a figure's height from 0 to 1.
func axis(least, most float64) (ticks []float64, height func(float64) float64) {
	var round []float64
	for power := 1.0; power < 1e18; power *= 10 {
		round = append(round, power, 2*power, 5*power)
	}
	above := func(x float64) int {
		i, _ := slices.BinarySearch(round, x)
		return i
	}
	if least < 1 || most < 8*least {
		step := round[above(most/5)]
		for i := range int(math.Ceil(max(most, 1)/step)) + 1 {
			ticks = append(ticks, float64(i)*step)
		}
		top := ticks[len(ticks)-1]
		return ticks, func(x float64) float64 { return x / top }
	}
	ticks = slices.Clone(round[max(above(least)-1, 0) : above(most)+1])
	low, high := ticks[0], ticks[len(ticks)-1]
	if len(ticks) > 10 {
		ticks = slices.DeleteFunc(ticks, func(x float64) bool { return above(x)%3 != 0 })
	}
	return ticks, func(x float64) float64 { return math.Log(x/low) / math.Log(high/low) }
}
