//go:build linux && e2e

package e2e

import (
	"strings"
	"syscall"
	"testing"
)

func (b *broker) publish(topic, events string) *process {
	b.t.Helper()
	pub := siftbus(b.t, "pub", "-s", b.Listen, topic)
	pub.Stdin = strings.NewReader(events)
	return pub.start().expectExit(0)
}

// expectDelivery checks that an event published at one broker arrives at another.
func expectDelivery(from, to *broker) {
	from.t.Helper()
	const body = `{"hello":true}` + "\n"
	sub := to.subscribe("greeting", "hello", "--count", "1")
	from.publish("greeting", body)
	if got := sub.expectExit(0).stdout.String(); got != body {
		from.t.Fatalf("from %s to %s came %q", from.Name, to.Name, got)
	}
}

func TestRollingRestart(t *testing.T) {
	underEachStrategy(t, func(t *testing.T, c *cluster) {
		m := c.mesh("a", "b", "c")
		clients := []string{servers(m[0], m[1], m[2]), servers(m[1], m[2], m[0]), servers(m[2], m[0], m[1])}
		load := startTraffic(t, "load", clients, clients)
		for i, b := range m {
			load.survive("SIGTERM to "+b.Name, func() { b.signal(syscall.SIGTERM) })
			b.expectExit(0)
			m[i] = b.restart() // the next one goes as soon as this one says that it is ready
		}
		if report := load.expectComplete(); report.Gaps > 0 {
			t.Fatalf("there were %d gaps", report.Gaps)
		}
	})
}

func TestSecondSignalStopsAtOnce(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "--config", writeFile(t, "", "timing:\n  drain: 1h\n"))
	m := c.mesh("a", "b")
	m[0].subscribe("load").signal(syscall.SIGSTOP) // it cannot move, so the drain waits for it
	m[0].signal(syscall.SIGTERM)
	m[0].awaitLine("draining", 1)
	m[0].signal(syscall.SIGTERM)
	m[0].expectExit(-1)
}

func TestRestartAtANewAddress(t *testing.T) {
	underEachStrategy(t, func(t *testing.T, c *cluster) {
		m := c.mesh("a", "b", "c")
		load := startTraffic(t, "load", []string{m[0].Listen, servers(m[1], m[0])}, []string{m[2].Listen, m[2].Listen})
		old := m[2].subscribe("after", "--count", "1")
		load.survive("kill -9", m[1].kill)
		m[1] = c.start("b", "--join", m[0].Gossip)
		m[1].publish("after", `{"n":1}`)
		eventually(t, "a delivery to an older subscription", func() bool { return old.stdout.String() == `{"n":1}`+"\n" })
		expectDelivery(m[0], m[1])
		awaitWhole(m...)
		load.expectComplete()
	})
}

func TestEverySeedIsLost(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	m := c.mesh("seed", "b", "c")
	load := startTraffic(t, "load", []string{m[1].Listen}, []string{m[2].Listen, m[2].Listen})
	load.survive("kill -9 of the only seed", m[0].kill)

	newcomer := c.start("d", "--join", m[0].Gossip+","+m[1].Gossip)
	expectDelivery(newcomer, m[2])
	stranded := c.start("e", "--join", m[0].Gossip)
	expectDelivery(stranded, stranded)

	m[0] = m[0].restart()
	awaitWhole(append(m, newcomer, stranded)...)
	expectDelivery(stranded, m[2])
	load.expectComplete()
}

func TestNameIsTaken(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	m := c.mesh("a", "b")
	load := startTraffic(t, "load", []string{m[0].Listen, m[1].Listen}, []string{m[0].Listen, m[1].Listen})
	said := c.serve("b", "--join", m[0].Gossip).start().expectExit(1).stderr.String()
	if !strings.Contains(said, `"b" is taken`) || strings.Contains(said, "ready") {
		t.Fatalf("the second b said: %s", said)
	}
	awaitWhole(m...)
	if report := load.expectComplete(); report.Gaps > 0 {
		t.Fatalf("there were %d gaps", report.Gaps)
	}
}
