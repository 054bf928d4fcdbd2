package main

import (
	"fmt"
	"html"
	"os"
	"strings"
)

// writeChart draws the rates of the benchmarks in which NATS does the same job.
func writeChart(path string, results []result) error {
	const left, barsWidth, rowHeight, top = 90, 470, 50, 56
	var rows []result
	highest := 0.0
	for _, r := range results {
		if r.Unit == eventRate && strings.Contains(r.Against, "NATS") && !strings.Contains(r.Against, "as in") {
			rows, highest = append(rows, r), max(highest, r.Ours, r.Peer)
		}
	}
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="720" height="%d" font-family="sans-serif" font-size="13" fill="#1f2933">
<rect width="100%%" height="100%%" rx="8" fill="#fff"/>
<text x="16" y="28" font-size="15" font-weight="bold">Events a second</text>
<text x="704" y="28" text-anchor="end"><tspan fill="#0d9488">■</tspan> Siftbus  <tspan fill="#9aa5b1">■</tspan> NATS</text>
`, top+len(rows)*rowHeight)
	bar := func(y int, rate float64, colour, note string) {
		width := barsWidth * rate / highest
		fmt.Fprintf(&svg, `<rect x="%d" y="%d" width="%.1f" height="16" rx="2" fill="%s"/><text x="%.1f" y="%d">%.0f k%s</text>`+"\n",
			left, y, width, colour, left+width+6, y+13, rate/1000, note)
	}
	for i, r := range rows {
		y := top + i*rowHeight - 8
		fmt.Fprintf(&svg, `<text x="16" y="%d">%s</text>`+"\n", y+22, html.EscapeString(r.Name))
		bar(y, r.Ours, "#0d9488", fmt.Sprintf(` <tspan font-weight="bold" fill="#0d9488">%.1f×</tspan>`, r.Ratio))
		bar(y+19, r.Peer, "#9aa5b1", "")
	}
	return os.WriteFile(path, []byte(svg.String()+"</svg>\n"), 0o644)
}
