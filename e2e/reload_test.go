//go:build linux && e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/siftbus/siftbus/routing"
)

// writeFile writes a config file, in a new folder if path is empty.
func writeFile(t *testing.T, path, text string) string {
	t.Helper()
	if path == "" {
		path = filepath.Join(t.TempDir(), "broker.yaml")
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestReloadWhileEventsFlow(t *testing.T) {
	t.Parallel()
	file := writeFile(t, "", "strategy: filtering\n")
	m := newCluster(t, "--config", file).mesh("a", "b", "c")
	load := startTraffic(t, "load", []string{m[0].Listen, m[1].Listen}, []string{m[1].Listen, m[2].Listen})
	expectStrategy := func(b *broker, want string) {
		t.Helper()
		if got := b.status().Strategy; got != want {
			t.Fatalf("%s has the strategy %s, want %s", b.Name, got, want)
		}
		load.awaitFlow()
	}

	var strategy string
	for i := range routing.Strategies() {
		strategy = routing.Strategies()[i]
		writeFile(t, file, "strategy: "+strategy+"\n")
		for _, b := range m {
			b.signal(syscall.SIGHUP)
			b.awaitLine("reloaded", i+1)
			expectStrategy(b, strategy)
		}
	}

	writeFile(t, file, "strategy: flooding\ntopics:\n  - topic: load\n    strategy: telepathy\n")
	m[0].signal(syscall.SIGHUP)
	if line := m[0].awaitLine("refused", 1); !strings.Contains(line, "broker.yaml:3") || !strings.Contains(line, "telepathy") {
		t.Fatalf("the refusal lacks the line or the cause: %s", line)
	}
	expectStrategy(m[0], strategy)
	if report := load.expectComplete(); report.Gaps > 0 {
		t.Fatalf("there were %d gaps", report.Gaps)
	}
}
