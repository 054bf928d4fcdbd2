package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/internal/output"
)

// newOutput buffers standard output. Its errors are kept for Flush to return.
func newOutput() *bufio.Writer { return bufio.NewWriterSize(os.Stdout, 64<<10) }

func writeEvent(out *bufio.Writer, format output.Format, e *event.Event) error {
	_, err := out.Write(append(format(out.AvailableBuffer(), e), '\n'))
	return err
}

// say writes a line to standard error, over any progress that is shown there.
func say(format string, args ...any) {
	if progressShown.Swap(false) {
		format = eraseLine + format
	}
	fmt.Fprintf(os.Stderr, format+"\n", args...)
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// printJSON writes a value for programs to read.
func printJSON(value any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// printTable writes rows in columns. An empty cell is shown as a dash.
func printTable(w io.Writer, rows [][]string) {
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			if cell == "" {
				row[i] = "-"
			} else if strings.ContainsFunc(cell, unicode.IsControl) { // others' text must not steer the terminal
				row[i] = strconv.Quote(cell)
			}
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	_ = table.Flush()
}

// counted is a number with its noun, such as "1 event" or "2 events".
func counted[N ~int | ~int64 | ~uint64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func commas(n uint64) string { return humanize.Comma(int64(n)) }
