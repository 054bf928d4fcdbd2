package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/siftbus/siftbus/broker/brokertest"
	"github.com/siftbus/siftbus/broker/config"
)

func TestSubKeepsItsPlaceInADurableTopic(t *testing.T) {
	t.Parallel()
	b := brokertest.New(t).Start("a", func(c *config.Config) {
		c.Kafka.Brokers, c.Durable, c.Data = []string{config.EmbeddedKafka}, []string{"orders"}, t.TempDir()
	})
	c, folder := brokertest.Dial(t, b), t.TempDir()
	run := func(status int, args ...string) string {
		t.Helper()
		var complaints bytes.Buffer
		cmd := exec.CommandContext(brokertest.Context(t), "siftbus", append(args, "-s", b.Address())...)
		cmd.Dir, cmd.Env, cmd.Stderr = folder, append(os.Environ(), quickExit), &complaints
		output, err := cmd.Output()
		if exitStatus(err) != status {
			t.Fatalf("%v: got %v, want the status %d\n%s", args, err, status, &complaints)
		}
		return string(output)
	}
	var want []string
	for n := 3; n < 3000; n += 10 {
		want = append(want, string(brokertest.Numbered("orders", n).Body))
	}
	slices.Sort(want)

	// With no --from, a place that is saved before anything is published is the start.
	run(0, "sub", "orders", "k == 3", "--idle", "1ms", "--cursor", "early")
	run(0, "sub", "orders", "k == 3", "--idle", "1ms", "--group", "early")
	brokertest.Publish(t, c, "orders", 0, 3000)
	for _, place := range []string{"--cursor early", "--group early", "--cursor late --from earliest", "--group late --from 1h"} {
		var got []string
		for _, count := range []int{70, 230} {
			got = append(got, strings.Fields(run(0, append([]string{"sub", "orders", "k == 3", "--count", fmt.Sprint(count)}, strings.Fields(place)...)...))...)
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("with %s, two runs printed %d different events of %d", place, len(slices.Compact(got)), len(want))
		}
	}
	if table := run(0, "groups"); !regexp.MustCompile(`(?m)^late +orders +Empty +- +0,1,2,3,4,5 +\d+$`).MatchString(table) {
		t.Errorf("got\n%s", table)
	}
	run(1, "groups", "nobody")

	for name, text := range map[string]string{"damaged": "v1:orders", "older": "v1:orders:" + strings.Repeat("ab", 16) + ":0\r\n"} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	run(1, "sub", "orders", "--cursor", "damaged")
	run(1, "sub", "orders", "--cursor", "no/such/folder")
	run(3, "sub", "orders", "--cursor", "older", "--count", "1")
	for _, args := range []string{"live --cursor new", "live --from earliest", "orders --from soon", "orders --cursor c --group g", "> --group g"} {
		run(2, append([]string{"sub"}, strings.Fields(args)...)...)
	}
}
