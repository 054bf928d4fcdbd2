package main

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/siftbus/siftbus/broker/config"
)

func TestExampleOverlaysCanRunOnOneMachine(t *testing.T) {
	t.Parallel()
	for _, overlay := range []string{"zones", "hub", "sliced"} {
		paths, _ := filepath.Glob(filepath.Join("../../configs", overlay, "*.yaml"))
		if len(paths) < 3 {
			t.Fatalf("%s has only %q", overlay, paths)
		}
		var own, named []string
		for _, path := range paths {
			c := loadConfig(t, path)
			for _, mine := range []string{c.Name, c.Listen, c.Gossip, c.HTTP} {
				if slices.Contains(own, mine) {
					t.Errorf("%s: another broker has %s", path, mine)
				}
				own = append(own, mine)
			}
			named = slices.Concat(named, c.Join, c.Neighbors)
			if c.Cluster != overlay {
				t.Errorf("%s is in the cluster %s", path, c.Cluster)
			}
		}
		for _, other := range named {
			if !slices.Contains(own, other) {
				t.Errorf("no broker of %s has %s", overlay, other)
			}
		}
	}
}

func TestPrintedConfigLoadsAsTheSame(t *testing.T) {
	t.Parallel()
	const path = "../../configs/sliced/a.yaml"
	printed, err := siftbusCommand(t, "config", path).Output()
	again := filepath.Join(t.TempDir(), "again.yaml")
	if err == nil {
		err = os.WriteFile(again, printed, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	got, want := loadConfig(t, again), loadConfig(t, path)
	if !reflect.DeepEqual(got.Topics, want.Topics) || fmt.Sprint(got.Limits, got.Timing, got.Join) != fmt.Sprint(want.Limits, want.Timing, want.Join) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

func loadConfig(t *testing.T, path string) config.Config {
	t.Helper()
	c, err := config.Load(path, func(*config.Config) {})
	if err != nil {
		t.Fatal(err)
	}
	return c
}
