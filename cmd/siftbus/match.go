package main

import (
	"bufio"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter"
	"github.com/siftbus/siftbus/internal/input"
	"github.com/siftbus/siftbus/internal/output"
	"github.com/siftbus/siftbus/internal/textfile"
)

func init() { register(matchCommand) }

type match struct {
	source  source
	filters string
	count   bool

	out *bufio.Writer
}

func matchCommand() *cobra.Command {
	m := match{out: newOutput()}
	cmd := &cobra.Command{
		Use:   "match (FILTER | --filters FILE) [FILE...]",
		Short: "Print the events of files that match a filter, with no broker",
		Long: `Print each matching event on one line. The input is as for pub, and FILTER may be @FILE.

With --filters, print for each event the line numbers of the filters that it matches.`,
		Example: `  siftbus match 'city == "Oslo" && pm25 > 35' readings.jsonl
  siftbus match 'properties.mag >= 4.5' --count < earthquakes.json
  siftbus match --filters alerts.txt readings.jsonl`,
		RunE: func(_ *cobra.Command, args []string) error {
			if m.filters != "" {
				return m.many(args)
			}
			if len(args) == 0 {
				return usagef("missing FILTER, or --filters FILE")
			}
			return m.one(args[0], args[1:])
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVar(&m.count, "count", false, "print only the number of matches, one for each filter")
	flags.StringVar(&m.filters, "filters", "", "match against the filters in this `FILE`, one a line")
	m.source.addFlags(flags)
	return cmd
}

func (m *match) one(argument string, paths []string) error {
	f, err := readFilter(argument)
	if err != nil {
		return err
	}
	var matches, unknown, others int
	err = m.read(paths, func(r *event.Reader) {
		switch f.Eval(r) {
		case filter.True:
			if matches++; !m.count {
				_ = writeEvent(m.out, output.AppendBody, r.Event())
			}
		case filter.Unknown:
			unknown++
		default:
			others++
		}
	})
	if err == nil && unknown > 0 && matches+others == 0 {
		say("warning: in every event, a field of the filter is missing or of another type; 'siftbus explain' shows which")
	}
	if err == nil && m.count {
		_, err = fmt.Println(matches)
	}
	return err
}

func (m *match) many(paths []string) error {
	index, lines, err := indexFilters(m.filters)
	if err != nil {
		return err
	}
	counts := make([]int, len(lines))
	var found []int
	err = m.read(paths, func(r *event.Reader) {
		found = index.AppendMatches(found[:0], r)
		if m.count {
			for _, i := range found {
				counts[i]++
			}
			return
		}
		slices.Sort(found)
		array := append(m.out.AvailableBuffer(), '[')
		for n, i := range found {
			if n > 0 {
				array = append(array, ',')
			}
			array = strconv.AppendInt(array, int64(lines[i]), 10)
		}
		_, _ = m.out.Write(append(array, "]\n"...))
	})
	if err != nil || !m.count {
		return err
	}
	for _, count := range counts {
		fmt.Fprintln(m.out, count)
	}
	return m.out.Flush()
}

// indexFilters returns an index of a file's filters, numbered from 0, and the line of each.
func indexFilters(path string) (index *filter.Index[int], lines []int, err error) {
	const mostWarnings = 10
	text, err := textfile.Read(path)
	if err != nil {
		return nil, nil, err
	}
	index = filter.NewIndex[int]()
	defer showProgress(func() string { return counted(index.Len(), "filter") + " indexed" })()
	number, warnings := 0, 0
	for line := range strings.Lines(string(text)) {
		if number++; strings.TrimSpace(line) == "" {
			continue
		}
		f, err := compileFilter(strings.TrimRight(line, "\r\n"), path, number)
		if err != nil {
			return nil, nil, err
		}
		for _, warning := range f.Warnings() {
			if warnings++; warnings <= mostWarnings {
				say("warning: %s:%d: %s", path, number, warning)
			}
		}
		index.Add(f, len(lines))
		lines = append(lines, number)
	}
	if warnings > mostWarnings {
		say("and %d more like these", warnings-mostWarnings)
	}
	return index, lines, nil
}

// read visits each event, and flushes the output whenever the input may keep it waiting.
func (m *match) read(paths []string, visit func(*event.Reader)) error {
	var events int64
	var shown atomic.Int64
	if (m.count || !isTerminal(os.Stdout)) && (len(paths) > 0 || !isTerminal(os.Stdin)) {
		defer showProgress(func() string { return counted(shown.Load(), "event") + " read" })()
	}
	m.source.BeforeRead = func() error {
		shown.Store(events)
		return m.out.Flush()
	}
	err := m.source.each(paths, func(scanner *input.Scanner, _ string) error {
		visit(scanner.Reader())
		events++
		return nil
	})
	if isBadEvent(err) {
		err = stoppedAfter(events, err)
	}
	if flushErr := m.out.Flush(); err == nil {
		return flushErr
	}
	return err
}
