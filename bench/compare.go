package main

import (
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// result has the medians, and as each one's spread the least and the most of its rounds.
type result struct {
	Name       string             `json:"name"`
	Ours       float64            `json:"ours"`
	Peer       float64            `json:"peer"`
	Unit       string             `json:"unit"`
	Ratio      float64            `json:"ratio"` // above 1 if we are better
	OursSpread [2]float64         `json:"ours_spread"`
	PeerSpread [2]float64         `json:"peer_spread"`
	Against    string             `json:"against"`
	Floor      float64            `json:"floor,omitempty"`
	Goal       float64            `json:"goal,omitempty"`
	Quick      bool               `json:"quick,omitempty"`
	Notes      map[string]float64 `json:"notes,omitempty"`
}

// compare runs the two sides in turn, so that whatever else the machine does falls on both.
func compare(ctx context.Context, b benchmark, o options) (r result, err error) {
	r = result{Name: b.name, Unit: b.unit, Against: b.against, Floor: b.floor, Goal: b.goal, Quick: o.quick}
	err = inLab(ctx, o, func(l *lab) {
		ours, peer := b.prepare(l)
		var figures [2][]float64
		for range 1 + o.rounds {
			for side, run := range []trial{ours, peer} {
				runtime.GC() // neither side pays for the other's garbage
				figures[side] = append(figures[side], run())
				l.must(nil)
			}
		}
		// The first round only warmed up.
		r.Ours, r.OursSpread = summarize(figures[0][1:])
		r.Peer, r.PeerSpread = summarize(figures[1][1:])
		if r.Ratio = r.Ours / r.Peer; b.unit == microseconds {
			r.Ratio = r.Peer / r.Ours
		}
		r.Notes = maps.Clone(l.notes)
		if o.profiles != "" {
			l.profile(b.name, ours)
		}
	})
	return r, err
}

func summarize(figures []float64) (median float64, spread [2]float64) {
	slices.Sort(figures)
	n := len(figures)
	return (figures[(n-1)/2] + figures[n/2]) / 2, [2]float64{figures[0], figures[n-1]}
}

func (r result) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s: %.2fx", r.Name, r.Ratio)
	switch {
	case r.Quick:
		text.WriteString(" (a quick run, which measures nothing)")
	case r.Floor > 0:
		fmt.Fprintf(&text, " (floor %gx, goal %gx)", r.Floor, r.Goal)
	}
	whole := func(x float64) string { return humanize.Comma(int64(x + 0.5)) }
	side := func(name string, median float64, spread [2]float64) {
		fmt.Fprintf(&text, "\n  %s %11s %s (%s to %s)", name, whole(median), r.Unit, whole(spread[0]), whole(spread[1]))
	}
	side("ours", r.Ours, r.OursSpread)
	side("peer", r.Peer, r.PeerSpread)
	fmt.Fprintf(&text, ": %s\n", r.Against)
	for _, name := range slices.Sorted(maps.Keys(r.Notes)) {
		fmt.Fprintf(&text, "  %s: %.1f\n", strings.ReplaceAll(name, "_", " "), r.Notes[name])
	}
	return text.String()
}
