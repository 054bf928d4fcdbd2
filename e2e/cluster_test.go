//go:build linux && (e2e || soak)

package e2e

import (
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/siftbus/siftbus/internal/load"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

// cluster starts the brokers of one test, under a cluster name of their own.
type cluster struct {
	t     *testing.T
	flags []string
}

func newCluster(t *testing.T, flags ...string) *cluster {
	return &cluster{t, append([]string{"--cluster", "test-" + rand.Text(), "--log-format", "json"}, flags...)}
}

type broker struct {
	*process
	Name, Listen, Gossip, HTTP string // from its ready line
}

// serve prepares a broker on free loopback ports, unless the flags name others.
func (c *cluster) serve(name string, flags ...string) *process {
	const free = "127.0.0.1:0"
	return siftbus(c.t, slices.Concat([]string{"serve", "--name", name, "--listen", free, "--gossip", free, "--http", free}, c.flags, flags)...)
}

func (c *cluster) start(name string, flags ...string) *broker {
	c.t.Helper()
	return ready(c.serve(name, flags...))
}

func ready(p *process) *broker {
	p.t.Helper()
	b := &broker{process: p.start()}
	if err := json.Unmarshal([]byte(p.awaitLine("ready", 1)), b); err != nil {
		p.t.Fatal(err)
	}
	return b
}

// mesh starts brokers with automatic links. The first joins nobody, and is the others' only seed.
func (c *cluster) mesh(names ...string) []*broker {
	c.t.Helper()
	brokers := []*broker{c.start(names[0])}
	for _, name := range names[1:] {
		brokers = append(brokers, c.start(name, "--join", brokers[0].Gossip))
	}
	awaitWhole(brokers...)
	return brokers
}

// restart runs the command of a broker that has ended again, at the same addresses.
func (b *broker) restart() *broker {
	b.t.Helper()
	return ready(siftbus(b.t, slices.Concat(b.Args[1:], []string{"--listen", b.Listen, "--gossip", b.Gossip})...))
}

// ask runs a command with --json at the broker.
func (b *broker) ask(answer any, args ...string) {
	b.t.Helper()
	if err := json.Unmarshal([]byte(siftbus(b.t, append(args, "--json", "-s", b.Listen)...).output()), answer); err != nil {
		b.t.Fatal(err)
	}
}

func (b *broker) status() *pb.StatusResponse {
	b.t.Helper()
	status := &pb.StatusResponse{}
	b.ask(status, "status")
	return status
}

func (b *broker) reaches(others ...*broker) bool {
	b.t.Helper()
	members := b.status().Members
	return !slices.ContainsFunc(others, func(other *broker) bool {
		return !slices.ContainsFunc(members, func(m *pb.Member) bool {
			return m.Name == other.Name && m.Address == other.Listen && m.Reachable
		})
	})
}

func awaitWhole(brokers ...*broker) {
	for _, b := range brokers {
		b.t.Helper()
		eventually(b.t, b.Name+" to reach all the others", func() bool { return b.reaches(brokers...) })
	}
}

// servers is a client's list of brokers.
func servers(brokers ...*broker) string {
	var addresses []string
	for _, b := range brokers {
		addresses = append(addresses, b.Listen)
	}
	return strings.Join(addresses, ",")
}

// traffic is a steady load whose every delivery is checked.
type traffic struct {
	t    *testing.T
	run  *load.Run
	stop func() (load.Report, error)
}

// startTraffic returns once events flow. Its subscribers take turns at the two halves of the events.
func startTraffic(t *testing.T, topic string, publishers, subscribers []string) *traffic {
	t.Helper()
	run, err := load.Start(t.Context(), load.Plan{
		Publishers: publishers, Subscribers: subscribers,
		Topic: topic, Rate: 5000, Size: 190, Percent: 50, Patience: 15 * time.Second,
	})
	if err != nil {
		t.Fatal(err)
	}
	f := &traffic{t, run, sync.OnceValues(run.Stop)}
	t.Cleanup(func() {
		if report, err := f.stop(); t.Failed() {
			t.Logf("the load: %+v, %v", report, err)
		}
	})
	f.awaitFlow()
	return f
}

// awaitFlow waits until every subscriber has events that are yet to be acknowledged.
func (f *traffic) awaitFlow() {
	f.t.Helper()
	counts := f.run.Acknowledged()
	for i := range counts {
		counts[i] += 200
	}
	eventually(f.t, "events to flow", func() bool { return f.run.Reached(counts) })
}

// survive causes a fault, and waits for events to flow after it.
func (f *traffic) survive(what string, fault func()) {
	f.t.Helper()
	fault()
	began := time.Now()
	f.awaitFlow()
	f.t.Logf("events flowed %v after %s", time.Since(began).Round(time.Millisecond), what)
}

// expectHonest ends the load, and checks the promises that hold whatever happens.
func (f *traffic) expectHonest() load.Report {
	f.t.Helper()
	f.awaitFlow()
	report, err := f.stop()
	if err != nil || report.Wrong+report.Repeated+report.Reordered+report.Unannounced > 0 {
		f.t.Fatal("events were not acknowledged, or were wrong, repeated, out of order or lost in silence")
	}
	f.t.Logf("%d of %d delivered, %d gaps, slowest %.0f ms", report.Delivered, report.Expected, report.Gaps, report.LatencyMax)
	return report
}

// expectComplete is expectHonest where nothing may be lost either.
func (f *traffic) expectComplete() load.Report {
	f.t.Helper()
	report := f.expectHonest()
	if err := report.Check(); err != nil {
		f.t.Fatal(err)
	}
	return report
}
