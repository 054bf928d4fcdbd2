package report

import (
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/siftbus/siftbus/sim"
)

// Text writes a table with a column for each strategy, and the recommendation.
func Text(w io.Writer, o *sim.Outcome) error {
	var lines [][]string
	for _, g := range resultsTable(o) {
		heading := []string{g.Title}
		if len(lines) == 0 || o.Sweep != nil && strings.HasSuffix(g.Title, o.Sweep.Parameter) {
			for _, r := range o.Results {
				heading = append(heading, r.Strategy)
			}
		}
		lines = append(lines, nil, heading)
		for _, r := range g.Rows {
			figures, places := []string{"  " + r.Label}, []string{""}
			for _, c := range r.Cells {
				figures, places = append(figures, c.Text), append(places, shorten(printable(c.Where), 20))
			}
			if lines = append(lines, figures); strings.Join(places, "") != "" {
				lines = append(lines, places)
			}
		}
	}
	text := fmt.Sprintf("%s: %s\n%s\n%s\n", printable(o.Name), summary(o), align(lines), o.Recommendation)
	if o.Sweep != nil {
		text += crossings(o.Sweep) + "\n"
	}
	_, err := io.WriteString(w, text)
	return err
}

// align puts the first column to the left and the others to the right.
func align(lines [][]string) string {
	widths := map[int]int{}
	for _, line := range lines {
		for i, text := range line {
			widths[i] = max(widths[i], utf8.RuneCountInString(text))
		}
	}
	var out strings.Builder
	for _, line := range lines {
		text := ""
		for i, cell := range line {
			if i == 0 {
				text = fmt.Sprintf("%-*s", widths[i], cell)
			} else {
				text += fmt.Sprintf("  %*s", widths[i], cell)
			}
		}
		out.WriteString(strings.TrimRight(text, " ") + "\n")
	}
	return out.String()
}

// printable keeps a name from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return ' '
	}, text)
}

func shorten(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return text
}
