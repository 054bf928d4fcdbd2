package load

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/siftbus/siftbus/broker/brokertest"
	"github.com/siftbus/siftbus/client"
)

func TestSubscriberSeesEachFault(t *testing.T) {
	const gap, changed = -1, -2
	for name, c := range map[string]struct {
		arrivals []int
		want     Counts
	}{
		"all":                   {[]int{0, 1, 100, 101}, Counts{Delivered: 4}},
		"a hole":                {[]int{0, 101}, Counts{Delivered: 2, Lost: 2, Unannounced: 2}},
		"a lost end":            {[]int{0, 1, 100}, Counts{Delivered: 3, Lost: 1, Unannounced: 1}},
		"a gap in the hole":     {[]int{0, gap, 101}, Counts{Delivered: 2, Lost: 2, Gaps: 1}},
		"a gap after the hole":  {[]int{0, 100, gap, 101}, Counts{Delivered: 3, Lost: 1, Gaps: 1}},
		"a gap before the hole": {[]int{gap, 0, 100, 101}, Counts{Delivered: 3, Lost: 1, Unannounced: 1, Gaps: 1}},
		"a repeat":              {[]int{0, 1, 0, 100, 101}, Counts{Delivered: 5, Repeated: 1}},
		"a swap":                {[]int{0, 100, 1, 101}, Counts{Delivered: 4, Reordered: 1}},
		"an unwanted event":     {[]int{0, 1, 2, 100, 101}, Counts{Delivered: 5, Wrong: 1}},
		"a changed event":       {[]int{changed, 0, 1, 100, 101}, Counts{Delivered: 5, Wrong: 1}},
	} {
		bodies := newBodies(7, 190)
		s := newSubscriber(bodies, nthShare(0, 2), 1)
		for _, n := range c.arrivals {
			switch n {
			case gap:
				s.handle(client.Event{}, &client.Notice{Kind: client.Gap})
			case changed:
				s.handle(client.Event{Body: bytes.Replace(bodies.write(nil, 0, 0, 0), []byte("x"), []byte("y"), 1)}, nil)
			default:
				s.handle(client.Event{Body: bodies.write(nil, 0, uint64(n), 0)}, nil)
			}
		}
		c.want.Expected = 4
		if got := s.finish([]uint64{150}); got != c.want || (got.Check() == nil) != (name == "all") {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestQuantilesAreCloseToThoseOfASortedList(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var h histogram
	all := make([]time.Duration, 10_000)
	for i := range all {
		all[i] = time.Duration(random.Int64N(1 << random.IntN(40)))
		h.add(all[i])
	}
	slices.Sort(all)
	for percent := 1; percent <= 100; percent++ {
		want := all[percent*100-1]
		if got := h.quantile((float64(percent) - 1e-9) / 100); got < want || got > want+want/30 {
			t.Errorf("p%d is %v, want %v", percent, got, want)
		}
	}
}

func TestRunOnAnOverlay(t *testing.T) {
	overlay := brokertest.New(t)
	servers := []string{overlay.Start("a").Address(), overlay.Start("b").Address()}
	plan := Plan{
		Publishers: Spread(servers, 0, 2), Subscribers: Spread(servers, 1, 4),
		Topic: "load", Rate: 20_000, Size: 190, Percent: 25, Patience: 30 * time.Second,
	}
	run, err := Start(brokertest.Context(t), plan)
	if err != nil {
		t.Fatal(err)
	}
	brokertest.Eventually(t, "deliveries", func() bool { return run.Reached([]uint64{500, 500}) })
	report, err := run.Stop()
	// The four shares cover every event once.
	if err = errors.Join(err, report.Check()); err != nil || report.Delivered != report.Published || report.LatencyMax == 0 {
		t.Fatalf("%+v: %v", report, err)
	}
}
