package main

import (
	"strings"
	"testing"
)

// A benchmark is worth only as much as its check of what was delivered.
func TestFlowFailsUnlessDeliveryIsExact(t *testing.T) {
	f := newFeed(4, 10)
	for name, c := range map[string]struct {
		delivered []int
		passes    bool
	}{
		"exact":            {[]int{0, 1, 2}, true},
		"lost":             {[]int{0, 2}, false},
		"repeated":         {[]int{0, 1, 1, 2}, false},
		"repeated at last": {[]int{0, 1, 2, 2}, false},
		"begun again":      {[]int{0, 1, 2, 0}, false},
		"reordered":        {[]int{1, 0, 2}, false},
		"unwanted":         {[]int{0, 1, 2, 3}, false},
	} {
		err := inLab(t.Context(), options{}, func(l *lab) {
			w := newFlow(l, f)
			deliver := w.expect([]int32{0, 1, 2})
			w.timeRound(func() {
				for _, i := range c.delivered {
					deliver(f.body(i))
				}
			})
		})
		if (err == nil) != c.passes {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestEventsAndBoxesAreAsDescribed(t *testing.T) {
	const n = 2000
	f, boxes := newFeed(n, 10), randomBoxes(n, n)
	if size, fields := len(f.lines)/n-1, strings.Count(string(f.body(0)), `":`); size < 180 || size > 200 || fields != 12 {
		t.Errorf("an event has %d bytes and %d fields", size, fields)
	}
	byGrid, byScan := 0, 0
	eachMatch(f, boxes, func(int, int) { byGrid++ })
	for _, r := range f.readings {
		for _, b := range boxes {
			if b.contains(r) {
				byScan++
			}
		}
	}
	if byGrid != byScan || byScan < n*9/10 || byScan > n*11/10 {
		t.Errorf("%d events had %d matches by the grid and %d by a scan", n, byGrid, byScan)
	}
}
