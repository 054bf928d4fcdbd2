//go:build linux && e2e

package e2e

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

func TestOneOfTwoSubscribersStalls(t *testing.T) {
	t.Parallel()
	const events = 60_000 // far more than the queue and the connection hold
	var text strings.Builder
	for n := range events {
		fmt.Fprintf(&text, "{\"n\":%d,\"padding\":\"%1000s\"}\n", n, "")
	}
	m := newCluster(t, "--config", writeFile(t, "", "limits:\n  queue: 4MiB\n")).mesh("a", "b")
	good := m[1].subscribe("load", "--count", strconv.Itoa(events))
	unread, pipe, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer unread.Close()
	stalled := siftbus(t, "sub", "-s", m[1].Listen, "load")
	stalled.Stdout = pipe
	stalled.start().awaitLine("subscribed", 1)
	pipe.Close()

	m[0].publish("load", text.String())
	if good.expectExit(0).stdout.String() != text.String() {
		t.Fatal("the subscriber that kept reading did not get what was published")
	}

	go func() { _, _ = io.Copy(&stalled.stdout, unread) }()
	stalled.awaitLine("gap", 1)
	var got, told int
	eventually(t, "every event to be printed or counted in a gap", func() bool {
		got, told = strings.Count(stalled.stdout.String(), "\n"), 0
		for _, gap := range regexp.MustCompile(`gap: (\d+) events`).FindAllStringSubmatch(stalled.stderr.String(), -1) {
			lost, _ := strconv.Atoi(gap[1])
			told += lost
		}
		return got+told >= events
	})
	stalled.signal(syscall.SIGINT)
	stalled.expectExit(3)
	if got+told != events {
		t.Fatalf("it printed %d events and was told of %d, but there were %d", got, told, events)
	}
	last := -1
	for line := range strings.Lines(stalled.stdout.String()) {
		var n int
		if _, err := fmt.Sscanf(line, `{"n":%d,`, &n); err != nil || n <= last {
			t.Fatalf("after event %d came %.20s", last, line)
		}
		last = n
	}
	t.Logf("the stalled subscriber printed %d events and was told of %d", got, told)
}

func TestClientsOfABrokerThatIsGone(t *testing.T) {
	t.Parallel()
	b := newCluster(t).start("a")
	sub := b.subscribe("load")
	pub := siftbus(t, "pub", "-s", b.Listen, "load", "--timeout", "3s")
	input, err := pub.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	pub.start()
	fmt.Fprintln(input, `{"n":1}`)
	eventually(t, "an event while the input is still open", func() bool { return sub.stdout.String() != "" })

	b.kill()
	fmt.Fprintln(input, `{"n":2}`)
	pub.awaitLine("connection lost", 1)
	pub.awaitLine("--timeout", 1)
	pub.expectExit(1)
	sub.awaitLine("gap", 1)
	sub.signal(syscall.SIGINT)
	sub.expectExit(3)
}
