package main

import (
	"fmt"
	"slices"
	"strings"
)

// cli picks 1% of a million lines in a file.
func cli(l *lab) (ours, peer trial) {
	f := newFeed(l.size(1_000_000), 10)
	file, wanted := l.writeFile("readings.jsonl", f.lines), f.groups(100, partOf(100))[42]
	picking := func(program string, arguments ...string) trial {
		return func() float64 {
			var printed string
			defer func() {
				var ids []int32
				for line := range strings.Lines(printed) {
					ids = append(ids, int32(idOf([]byte(line))))
				}
				if !slices.Equal(ids, wanted) {
					l.fail(fmt.Errorf("%s printed %d lines, which are not the %d that match", program, len(ids), len(wanted)))
				}
			}()
			return rate(f.len(), func() { printed = l.output(command(program, arguments...)) })
		}
	}
	return picking(l.binary(), "match", valueRange(42, 100), file),
		picking("jq", "-c", "select(.value >= 420 and .value < 430)", file)
}
