package workload

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/siftbus/siftbus/filter"
	"github.com/siftbus/siftbus/internal/input"
	"github.com/siftbus/siftbus/internal/yamlfile"
)

// Files is the user's own events and filters for one topic.
type Files struct {
	Topic   string `yaml:"topic"`
	Events  string `yaml:"events"`  // in any form that siftbus pub reads
	Filters string `yaml:"filters"` // one a line
}

// recording plays files back, and starts again at their end.
type recording struct {
	names   []string
	filters loop[*filter.Filter]
	events  loop[[]byte]
	bytes   int
}

// loop is the items of several files, each in its order and spread evenly among the others.
type loop[T any] struct {
	items []item[T]
	taken int
}

type item[T any] struct {
	value    T
	topic    int
	position float64
}

func (l *loop[T]) add(topic int, values []T) {
	for i, value := range values {
		l.items = append(l.items, item[T]{value, topic, float64(i) / float64(len(values))})
	}
}

func (l *loop[T]) next() (topic int, value T) {
	if l.taken == 0 {
		slices.SortStableFunc(l.items, func(a, b item[T]) int { return cmp.Compare(a.position, b.position) })
	}
	next := l.items[l.taken%len(l.items)]
	l.taken++
	return next.topic, next.value
}

func (r *recording) topics() []string                  { return r.names }
func (r *recording) counts() (int, int)                { return len(r.filters.items), len(r.events.items) }
func (r *recording) nextFilter() (int, *filter.Filter) { return r.filters.next() }
func (r *recording) nextEvent() (int, []byte)          { return r.events.next() }

func readFiles(all []Files) (*recording, error) {
	r := &recording{}
	for i, files := range all {
		if !slices.Contains(r.names, files.Topic) {
			r.names = append(r.names, files.Topic)
		}
		key, topic := fmt.Sprintf("workload.files[%d]", i), slices.Index(r.names, files.Topic)
		if err := readInto(&r.events, topic, files.Events, r.readEvents); err != nil {
			return nil, yamlfile.Wrong(key+".events", err)
		}
		if err := readInto(&r.filters, topic, files.Filters, r.readFilters); err != nil {
			return nil, yamlfile.Wrong(key+".filters", err)
		}
	}
	return r, nil
}

func readInto[T any](l *loop[T], topic int, path string, read func(io.Reader, string, int) ([]T, error)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	values, err := read(file, path, topic)
	if err == nil && len(values) == 0 {
		return fmt.Errorf("%s is empty", path)
	}
	l.add(topic, values)
	return err
}

func (r *recording) readEvents(file io.Reader, path string, _ int) (bodies [][]byte, err error) {
	events := input.NewScanner(file, path, input.Options{})
	for events.Scan() {
		bodies, r.bytes = append(bodies, bytes.Clone(events.Body())), r.bytes+len(events.Body())
		if len(r.events.items)+len(bodies) > maxEvents || r.bytes > maxEventBytes {
			return nil, fmt.Errorf("%s:%d: over the limit of %d events or %v", path, events.Line(), maxEvents, yamlfile.Size(maxEventBytes))
		}
	}
	return bodies, events.Err()
}

func (r *recording) readFilters(file io.Reader, path string, topic int) (filters []*filter.Filter, err error) {
	lines := bufio.NewScanner(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, 2<<20)
	line := 1
	for ; lines.Scan(); line++ {
		if strings.TrimSpace(lines.Text()) == "" {
			continue
		}
		f, err := filter.Compile(lines.Text())
		if err == nil {
			f, err = f.On(r.names[topic])
		}
		if filters = append(filters, f); len(r.filters.items)+len(filters) > maxSubscriptions {
			err = fmt.Errorf("over the limit of %d filters", maxSubscriptions)
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, line, err)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return nil, fmt.Errorf("%s:%d: the filter is over the limit of 1 MiB", path, line)
	}
	return filters, lines.Err()
}
