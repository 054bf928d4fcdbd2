package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/siftbus/siftbus/filter"
	"github.com/siftbus/siftbus/internal/yamlfile"
	"github.com/siftbus/siftbus/routing"
	"github.com/siftbus/siftbus/sim/network"
)

func small(topology string, subscriptions, events int) func(*Scenario) {
	return func(s *Scenario) {
		s.Network.Topology, s.Workload.Subscriptions, s.Workload.Events = topology, &subscriptions, &events
		s.Workload.Topics, s.Workload.Selectivity, s.Workload.Duration = 4, 0.2, yamlfile.Duration(time.Second)
	}
}

func TestFiguresAreExactOnEveryShape(t *testing.T) {
	t.Parallel()
	const subscriptions, events = 30, 100
	for spec, links := range map[string]int{"chain:1": 0, "chain:5": 4, "ring:2": 1, "ring:6": 6, "star:5": 4, "tree:7": 6, "mesh:5": 10, "auto:6": 15} {
		o := run(t, "", small(spec, subscriptions, events))
		results := byStrategy(o.Comparison)
		for _, r := range o.Results {
			if r.Published != events || r.Expected == 0 || r.Delivered != o.Results[0].Expected || r.Missed+r.Repeated+r.Extra != 0 {
				t.Errorf("%s: %+v", spec, r)
			}
			if o.Links != links || len(r.LinkLoads) != links {
				t.Errorf("%s: %d links, of which %d were made; want %d", spec, o.Links, len(r.LinkLoads), links)
			}
			if r.Strategy != routing.Flooding && r.NeedlessForwards != 0 {
				t.Errorf("%s, %s: %d needless forwards, so the filters had not settled", spec, r.Strategy, r.NeedlessForwards)
			}
		}
		if got, want := results[routing.Flooding].EventMessages, int64(events*(o.Brokers-1)); got != want {
			t.Errorf("%s: flooding sent %d events, want %d", spec, got, want)
		}
		if got, want := results[routing.Filtering].RemoteFiltersTotal, subscriptions*(o.Brokers-1); got != want {
			t.Errorf("%s: filtering holds %d filters, want %d", spec, got, want)
		}
	}
}

func TestLatencyFollowsDelayAndBandwidth(t *testing.T) {
	t.Parallel()
	r := run(t, "", func(s *Scenario) {
		small("chain:2", 40, 10)(s)
		s.Strategies, s.Workload.EventSize = []string{routing.Flooding}, 10_000
		s.Network.Delay, s.Network.Bandwidth = yamlfile.Duration(40*time.Millisecond), 1_000_000
	}).Results[0]
	if r.LatencyMax < 50 || r.LatencyMax > 50.5 {
		t.Errorf("the longest latency is %v ms, want 40 on the line and 10 to get onto it", r.LatencyMax)
	}
}

func TestASweepIsItsPointsRunAlone(t *testing.T) {
	t.Parallel()
	o := run(t, "", func(s *Scenario) {
		small("chain:3", 20, 50)(s)
		s.Sweep = Sweep{"brokers", []float64{6, 2}}
	})
	for i, brokers := range []int{2, 6} {
		alone := run(t, "", small(fmt.Sprint("chain:", brokers), 20, 50))
		if got := o.Sweep.Points[i]; got.Value != float64(brokers) || fmt.Sprint(got.Comparison) != fmt.Sprint(alone.Comparison) {
			t.Errorf("got %v\nwant %v", got, alone.Comparison)
		}
	}
}

func TestEachFaultDelaysEventsUntilItIsUndone(t *testing.T) {
	t.Parallel()
	const lasts = yamlfile.Duration(600 * time.Millisecond)
	for _, fault := range []Fault{
		{Do: "pause", Brokers: []string{"b2"}, For: lasts},
		{Do: "cut", Brokers: []string{"b2", "b3"}, For: lasts},
		{Do: "partition", Brokers: []string{"b1"}, For: lasts},
		{Do: "partition-one-way", Brokers: []string{"b1"}, Others: []string{"b2"}, For: lasts},
	} {
		r := run(t, "", func(s *Scenario) {
			small("chain:3", 30, 200)(s)
			s.Strategies, s.Faults = []string{routing.Filtering}, []Fault{fault}
		}).Results[0]
		if r.Missed+r.Repeated != 0 || r.LatencyMax < 400 || r.LatencyMax > 1000 {
			t.Errorf("%v: %d missed, %d repeated, longest latency %v ms", fault, r.Missed, r.Repeated, r.LatencyMax)
		}
	}
	for do, gaps := range map[string]bool{"crash": true, "restart": true, "leave": false} {
		r := run(t, "", func(s *Scenario) {
			small("mesh:3", 30, 200)(s)
			s.Strategies, s.Faults = []string{routing.Filtering}, []Fault{{At: lasts, Do: do, Brokers: []string{"b2"}}}
		}).Results[0]
		if (r.Gaps > 0) != gaps || !gaps && r.Missed > 0 {
			t.Errorf("%s: %d gaps, %d missed", do, r.Gaps, r.Missed)
		}
	}
}

func TestRunEndsWithItsContext(t *testing.T) {
	experiment, err := Load("", small("chain:2", 1, 1))
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := experiment.Run(ctx, func() {}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAutoDecidesForEachTopic(t *testing.T) {
	t.Parallel()
	experiment, err := Load("", func(s *Scenario) {
		small("mesh:4", 20, 1000)(s)
		s.Workload.Topics, s.Workload.Publishers, s.Workload.Skew, s.Workload.Selectivity = 2, 1, 5, 0.01
		s.Workload.Duration = yamlfile.Duration(30 * time.Second)
	})
	if err != nil {
		t.Fatal(err)
	}
	// The first topic has nearly all the events, and the second gets restless subscribers.
	plan := experiment.base.plan.WithPolicy(routing.Uniform(routing.Auto))
	for i := range 1500 {
		f, _ := filter.MustCompile(fmt.Sprint("value == ", i)).On("sensors.t2")
		from := time.Duration(i) * 20 * time.Millisecond
		plan.Subscriptions = append(plan.Subscriptions, network.Subscription{Home: i % 4, Filter: f, From: from, Until: from + time.Second})
	}
	record, err := network.Run(plan)
	if err != nil {
		t.Fatal(err)
	}
	if claims := record.Brokers[plan.Publishers[0].Entry].Report.Claims; !slices.Equal(claims, []string{"sensors.t1"}) {
		t.Errorf("the publisher's broker claims %q, want only the first topic", claims)
	}
}

func TestRecommendation(t *testing.T) {
	for want, results := range map[string][]Result{
		"Only auto was run: it moves 5.0 kB.": {{Strategy: "auto", TotalBytes: 5000}},
		"Use advertisement: it moves 1.0 kB, 50% less than filtering and 75% less than flooding.": {
			{Strategy: "flooding", TotalBytes: 4000}, {Strategy: "filtering", TotalBytes: 2000},
			{Strategy: "auto", TotalBytes: 990}, {Strategy: "advertisement", TotalBytes: 1000},
		},
		"Use flooding: it moves 900 B, 10% less than advertisement.":                 {{Strategy: "advertisement", TotalBytes: 1000}, {Strategy: "flooding", TotalBytes: 900}},
		"Use flooding: it moves 0 B, and no other strategy differs by more than 5%.": {{Strategy: "flooding"}, {Strategy: "auto"}},
	} {
		if _, got := recommend(results); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
