//go:build linux && e2e

package e2e

import (
	"fmt"
	"slices"
	"syscall"
	"testing"

	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
	"github.com/siftbus/siftbus/routing"
)

func underEachStrategy(t *testing.T, test func(t *testing.T, c *cluster)) {
	t.Parallel()
	for _, strategy := range routing.Strategies() {
		t.Run(strategy, func(t *testing.T) {
			t.Parallel()
			test(t, newCluster(t, "--strategy", strategy))
		})
	}
}

func (b *broker) trace(topic string) *pb.TraceResponse {
	b.t.Helper()
	way := &pb.TraceResponse{}
	b.ask(way, "trace", topic, `{"probe": true}`)
	return way
}

func (b *broker) matcherOf(topic string) string {
	b.t.Helper()
	path := b.trace(topic).MatcherPath
	return path[len(path)-1]
}

func (b *broker) subscribe(args ...string) *process {
	b.t.Helper()
	sub := siftbus(b.t, append([]string{"sub", "-s", b.Listen}, args...)...).start()
	sub.awaitLine("subscribed", 1)
	return sub
}

func (b *broker) expectEventsPassed() {
	b.t.Helper()
	if !slices.ContainsFunc(b.status().Links, func(l *pb.Link) bool { return l.EventsSent > 0 }) {
		b.t.Fatalf("no event has passed %s, so its fault would show nothing", b.Name)
	}
}

func TestEntryIsKilled(t *testing.T) {
	underEachStrategy(t, func(t *testing.T, c *cluster) {
		m := c.mesh("a", "b", "c")
		load := startTraffic(t, "load", []string{servers(m[0], m[1]), servers(m[0], m[2])}, []string{m[1].Listen, m[2].Listen})
		m[0].expectEventsPassed()
		load.survive("kill -9 of the entry", m[0].kill)
		load.expectComplete()
	})
}

func TestMatcherIsKilled(t *testing.T) {
	t.Parallel()
	m := newCluster(t, "--strategy", routing.Rendezvous).mesh("a", "b", "c", "d")
	name := m[0].matcherOf("load")
	at := slices.IndexFunc(m, func(b *broker) bool { return b.Name == name })
	matcher := m[at]
	m = slices.Delete(m, at, at+1)
	load := startTraffic(t, "load", []string{m[0].Listen, m[1].Listen}, []string{m[1].Listen, m[2].Listen})
	matcher.expectEventsPassed()
	load.survive("kill -9 of the matcher", matcher.kill)
	load.expectComplete()
}

func TestHomeIsKilled(t *testing.T) {
	underEachStrategy(t, func(t *testing.T, c *cluster) {
		m := c.mesh("a", "b", "c")
		load := startTraffic(t, "load", []string{m[0].Listen}, []string{servers(m[2], m[1]), m[1].Listen})
		load.survive("kill -9 of the home", m[2].kill)
		report := load.expectHonest()
		if moved, stayed := report.Subscribers[0], report.Subscribers[1]; moved.Gaps == 0 || stayed.Lost > 0 {
			t.Fatal("want a gap for the subscriber that moved, and no loss for the other")
		}
	})
}

// acrossDiamond loads the ring a-b-d-c from a to d, and returns the broker that the events pass.
func acrossDiamond(t *testing.T, cl *cluster) (load *traffic, between *broker, all []*broker) {
	a := cl.start("a", "--neighbors", "b,c")
	b := cl.start("b", "--neighbors", "a,d", "--join", a.Gossip)
	c := cl.start("c", "--neighbors", "a,d", "--join", a.Gossip)
	d := cl.start("d", "--neighbors", "b,c", "--join", a.Gossip)
	all = []*broker{a, b, c, d}
	for _, each := range all {
		eventually(t, each.Name+" to know of every link", func() bool {
			members := each.status().Members
			return len(members) == 4 && !slices.ContainsFunc(members, func(m *pb.Member) bool { return len(m.Links) != 2 })
		})
	}
	topic := "load"
	for i := 0; a.matcherOf(topic) != a.Name; i++ {
		topic = fmt.Sprint("load", i)
	}
	d.subscribe(topic, "probe")
	load = startTraffic(t, topic, []string{a.Listen, a.Listen}, []string{d.Listen, d.Listen})
	for _, home := range a.trace(topic).Homes {
		if home.Name == d.Name {
			between = map[string]*broker{"b": b, "c": c}[home.Path[1]]
		}
	}
	if between == nil {
		t.Fatalf("the trace has no path to d: %v", a.trace(topic))
	}
	between.expectEventsPassed()
	return load, between, all
}

func TestBrokerInBetweenIsKilled(t *testing.T) {
	underEachStrategy(t, func(t *testing.T, c *cluster) {
		load, between, _ := acrossDiamond(t, c)
		load.survive("kill -9 of a broker in between", between.kill)
		load.expectComplete()
	})
}

func TestBrokerInBetweenFreezes(t *testing.T) {
	underEachStrategy(t, func(t *testing.T, c *cluster) {
		load, between, all := acrossDiamond(t, c)
		load.survive("SIGSTOP of a broker in between", func() { between.signal(syscall.SIGSTOP) })
		between.signal(syscall.SIGCONT)
		awaitWhole(all...)
		load.expectComplete()
	})
}
