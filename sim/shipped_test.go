package sim

import (
	"path/filepath"
	"reflect"
	"testing"

	"github.com/siftbus/siftbus/routing"
	"github.com/siftbus/siftbus/sim/workload"
)

const shipped = "../configs/scenarios/"

func run(t *testing.T, path string, override func(*Scenario)) *Outcome {
	t.Helper()
	experiment, err := Load(path, override)
	if err != nil {
		t.Fatal(err)
	}
	outcome, err := experiment.Run(t.Context(), func() {})
	if err != nil {
		t.Fatal(err)
	}
	return outcome
}

func byStrategy(c Comparison) map[string]Result {
	results := map[string]Result{}
	for _, r := range c.Results {
		results[r.Strategy] = r
	}
	return results
}

func TestShippedScenarios(t *testing.T) {
	if t.Parallel(); testing.Short() {
		t.Skip("takes seconds, and smaller scenarios show the race detector the same goroutines")
	}
	winners := map[string]string{
		"churn.yaml": routing.Flooding, "unannounced.yaml": routing.Filtering,
		"default.yaml": routing.Advertisement, "crowd.yaml": routing.Rendezvous,
	}
	paths, _ := filepath.Glob(shipped + "*.yaml")
	for _, path := range paths {
		winner := winners[filepath.Base(path)]
		delete(winners, filepath.Base(path))
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			o := run(t, path, nil)
			results := byStrategy(o.Comparison)
			for _, r := range o.Results {
				if r.Published != o.Events || r.Delivered == 0 || r.Repeated+r.Wrong != 0 || r.Missed > 0 && r.Gaps == 0 {
					t.Errorf("%+v", r)
				}
				if len(o.Scenario.Faults) == 0 && r.Missed+r.Gaps != 0 {
					t.Errorf("%s: %d missed and %d gaps, with no fault", r.Strategy, r.Missed, r.Gaps)
				}
				if winner != "" && r.Strategy != winner && r.Strategy != routing.Auto && r.TotalBytes <= results[winner].TotalBytes {
					t.Errorf("%s moved %d bytes, no more than %s's %d", r.Strategy, r.TotalBytes, winner, results[winner].TotalBytes)
				}
			}
			if winner != "" && o.Recommended != winner {
				t.Errorf("recommended %s, want %s", o.Recommended, winner)
			}
			better := min(results[routing.Flooding].TotalBytes, results[routing.Advertisement].TotalBytes)
			ratio := float64(results[routing.Auto].TotalBytes) / float64(better)
			if t.Logf("auto moved %.3f times the bytes of the better of flooding and advertisement", ratio); ratio == 0 || ratio > 1.25 {
				t.Error("want at most 1.25")
			}
		})
	}
	if len(winners) > 0 {
		t.Errorf("these are missing: %v", winners)
	}
}

func TestTheDefaultFileIsTheBuiltInScenario(t *testing.T) {
	got, _, err := read(shipped + "default.yaml")
	want := Default()
	want.Workload.Subscriptions, want.Workload.Events = new(workload.DefaultSubscriptions), new(workload.DefaultEvents)
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
}
