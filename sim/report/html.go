package report

import (
	"embed"
	"fmt"
	"html/template"
	"io"
	"path/filepath"

	"github.com/siftbus/siftbus/sim"
)

//go:embed page.html drawing.svg
var files embed.FS

func render(w io.Writer, name string, data any) error {
	templates, err := template.New(name).Funcs(template.FuncMap{
		"n":      func(x float64) string { return fmt.Sprintf("%.1f", x) },
		"colour": colourOf,
	}).ParseFS(files, "*")
	if err != nil {
		return err
	}
	return templates.Execute(w, data)
}

// Chart writes an SVG of the total bytes: along the sweep if there is one, or else by their kind.
func Chart(w io.Writer, o *sim.Outcome) error {
	const width = 760
	if o.Sweep != nil {
		return render(w, "drawing.svg", sweepChart(o.Sweep, totalBytes, width))
	}
	return render(w, "drawing.svg", bytesChart(o.Results, width))
}

type page struct {
	*sim.Outcome
	Summary, Crossings string
	Bytes              *drawing
	Charts             []*drawing
	SweepCharts        []*drawing
	Pictures           []*drawing // by strategy
	Table              table
	Settings           [][2]string
}

// HTML writes a page that needs no other file, and no script.
func HTML(w io.Writer, o *sim.Outcome) error {
	const width = 1080
	p := page{Outcome: o, Summary: summary(o), Bytes: bytesChart(o.Results, width), Table: resultsTable(o), Settings: settings(o.Scenario)}
	for _, m := range []measure{eventMessages, needless, busiestBroker, largestTable, latencyP99, confirmP99} {
		p.Charts = append(p.Charts, barChart(o.Results, width/3, m))
	}
	if o.Sweep != nil {
		p.Crossings = crossings(o.Sweep)
		for _, m := range []measure{totalBytes, controlBytes, largestTable, latencyP99} {
			p.SweepCharts = append(p.SweepCharts, sweepChart(o.Sweep, m, 600))
		}
	}
	scale := heatOf(o.Results)
	for _, r := range o.Results {
		p.Pictures = append(p.Pictures, networkPicture(o.Graph, r, scale, width))
	}
	return render(w, "page.html", p)
}

func settings(s sim.Scenario) (list [][2]string) {
	add := func(name, format string, args ...any) {
		list = append(list, [2]string{name, fmt.Sprintf(format, args...)})
	}
	w := s.Workload
	add("Network", "%s; %v and %s a second where a link has no figures of its own",
		filepath.Base(s.Network.Topology), s.Network.Delay, size(float64(s.Network.Bandwidth)))
	if s.Network.Zones > 1 {
		add("Zones", "%d, %v apart", s.Network.Zones, s.Network.ZoneDelay)
	}
	if len(w.Files) == 0 {
		add("Generated", "%d topics, skew %v, selectivity %v, events of %s", w.Topics, w.Skew, w.Selectivity, size(float64(w.EventSize)))
	}
	for _, f := range w.Files {
		add("Topic "+f.Topic, "%s, with the filters of %s", filepath.Base(f.Events), filepath.Base(f.Filters))
	}
	add("Publishers", "for %v, in batches of %d; shared topics: %v; advertise: %v", w.Duration, w.Batch, w.SharedTopics, w.Advertise)
	add("Subscribers", "locality %v; %v replaced each second", w.Locality, w.Churn)
	if s.Rendezvous.SliceBy != "" {
		add("Rendezvous", "sliced by %s", s.Rendezvous.SliceBy)
	}
	for _, f := range s.Faults {
		add("Fault", "%v", f)
	}
	return list
}
