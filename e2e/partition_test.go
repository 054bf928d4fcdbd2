//go:build linux && e2e

package e2e

import (
	"crypto/rand"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// inOwnNetwork runs the test again in a network namespace of its own, where it returns true. So
// the machine's own network is never changed.
func inOwnNetwork(t *testing.T) bool {
	if os.Getenv("E2E_OWN_NETWORK") != "" {
		return true
	}
	if os.Geteuid() != 0 {
		t.Skip("a partition between network namespaces needs root")
	}
	probe := exec.Command("sh", "-c", "ip link add probe type veth && nft add table inet probe")
	probe.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	if out, err := probe.CombinedOutput(); err != nil {
		t.Skipf("a partition needs network namespaces, ip and nft: %v: %s", err, out)
	}
	t.Parallel()
	again := command(t, os.Args[0], "-test.v", "-test.timeout=4m", "-test.run=^"+t.Name()+"$")
	again.Env = append(again.Env, "E2E_OWN_NETWORK=1", "E2E_BINARY="+binary)
	again.SysProcAttr.Cloneflags = syscall.CLONE_NEWNET
	<-again.start().exited
	if t.Log(again.stdout.String()); !again.ProcessState.Success() {
		t.Fail()
	}
	return false
}

// side is a network namespace with one address, on a bridge in the test's own.
type side struct {
	t             *testing.T
	namespace, ip string
}

func shell(t *testing.T, script string, args ...string) {
	t.Helper()
	command(t, "sh", append([]string{"-ec", script, "sh"}, args...)...).output()
}

func newSide(t *testing.T, name, ip string) side {
	s := side{t, "siftbus-" + name + "-" + rand.Text()[:8], ip}
	shell(t, `ip netns add "$1"`, s.namespace)
	t.Cleanup(func() { _ = exec.Command("ip", "netns", "delete", s.namespace).Run() })
	shell(t, `
		ip link add "$2" type veth peer name eth0 netns "$1"
		ip link set "$2" master switch up
		ip -n "$1" address add "$3/24" dev eth0
		ip -n "$1" link set eth0 up
		ip -n "$1" link set lo up`, s.namespace, name, ip)
	return s
}

func (s side) start(c *cluster, name string, flags ...string) *broker {
	serve := c.serve(name, append(flags, "--listen", s.ip+":0", "--gossip", s.ip+":0")...)
	return ready(command(s.t, "ip", append([]string{"netns", "exec", s.namespace}, serve.Args...)...))
}

func (s side) dropFrom(other side) {
	shell(s.t, `ip netns exec "$1" nft "add table inet cut
		add chain inet cut in { type filter hook input priority 0; }
		add rule inet cut in ip saddr $2 drop"`, s.namespace, other.ip)
}

func (s side) heal() { shell(s.t, `ip netns exec "$1" nft delete table inet cut`, s.namespace) }

// gossipHasGivenUp reports whether the broker's gossip has declared another dead.
func (b *broker) gossipHasGivenUp(other *broker) bool {
	for line := range strings.Lines(b.stderr.String()) {
		if strings.Contains(line, "Marking "+other.Name) {
			return true
		}
	}
	return false
}

func TestPartitionHealsUnaided(t *testing.T) {
	if !inOwnNetwork(t) {
		return
	}
	shell(t, `ip link add switch type bridge; ip address add 10.74.0.1/24 dev switch; ip link set switch up`)
	east, west := newSide(t, "east", "10.74.0.2"), newSide(t, "west", "10.74.0.3")
	c := newCluster(t, "--insecure", "--log-level", "debug", "--config", writeFile(t, "", `topics:
  - {topic: flooding, strategy: flooding}
  - {topic: filtering, strategy: filtering}
  - {topic: rendezvous, strategy: rendezvous}
`))
	east1 := east.start(c, "east1")
	east2 := east.start(c, "east2", "--join", east1.Gossip)
	west1 := west.start(c, "west1", "--join", east1.Gossip)
	west2 := west.start(c, "west2", "--join", west1.Gossip)
	awaitWhole(east1, east2, west1, west2)
	var loads []*traffic
	for _, topic := range []string{"flooding", "filtering", "advertisement", "rendezvous"} {
		loads = append(loads, startTraffic(t, topic, []string{east1.Listen, west1.Listen}, []string{east2.Listen, west2.Listen}))
	}
	across := west2.subscribe("news")

	east.dropFrom(west)
	west.dropFrom(east)
	eventually(t, "each side to declare the other dead", func() bool {
		gaveUp := func(a, b, other *broker) bool { return a.gossipHasGivenUp(other) || b.gossipHasGivenUp(other) }
		return gaveUp(east1, east2, west1) && gaveUp(east1, east2, west2) && gaveUp(west1, west2, east1) && gaveUp(west1, west2, east2)
	})
	across.awaitLine("unreachable", 1)
	expectDelivery(east1, east2)
	expectDelivery(west1, west2)
	if said := east1.publish("news", `{"n":1}`).stderr.String(); !strings.Contains(said, "west2") {
		t.Fatalf("pub did not name the home that it skipped: %q", said)
	}

	loads[0].survive("the partition ended", func() {
		east.heal()
		west.heal()
	})
	awaitWhole(east1, east2, west1, west2)
	across.awaitLine("caught up", 1)
	eventually(t, "the event that was kept", func() bool { return across.stdout.String() == `{"n":1}`+"\n" })
	for _, load := range loads {
		load.expectComplete()
	}
}
