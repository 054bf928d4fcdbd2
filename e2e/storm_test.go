//go:build linux && soak

package e2e

import (
	"errors"
	"flag"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/siftbus/siftbus/client"
)

var connections = flag.Int("connections", 10_000, "how many clients reconnect at once")

func TestAllClientsReconnectAtOnce(t *testing.T) {
	m := newCluster(t).mesh("entry", "home")
	var gaps, resumed, served, wrong atomic.Int64
	connect := func(n int) error {
		c, err := client.Dial(t.Context(), m[1].Listen)
		if err != nil {
			return err
		}
		t.Cleanup(c.Abort)
		events := 0
		_, err = c.Subscribe(t.Context(), "storm", fmt.Sprint("n == ", n), client.Handler(func(e client.Event, err error) {
			notice, isNotice := errors.AsType[*client.Notice](err)
			switch {
			case err == nil && events == 0 && string(e.Body) == fmt.Sprintf(`{"n":%d}`, n):
				events++
				served.Add(1)
			case isNotice && notice.Kind == client.Gap:
				gaps.Add(1)
			case isNotice && notice.Kind == client.Resumed:
				resumed.Add(1)
			case !isNotice && !errors.Is(err, client.ErrClosed):
				wrong.Add(1)
			}
		}))
		return err
	}
	const dialers = 32
	var dialing sync.WaitGroup
	for first := range dialers {
		dialing.Go(func() {
			for n := first; n < *connections && !t.Failed(); n += dialers {
				if err := connect(n); err != nil {
					t.Errorf("client %d: %v", n, err)
				}
			}
		})
	}
	if dialing.Wait(); t.Failed() {
		return
	}

	all := int64(*connections)
	m[1].kill()
	began := time.Now()
	m[1] = m[1].restart()
	eventually(t, "every client to subscribe again", func() bool { return resumed.Load() >= all })
	t.Logf("%d clients were back after %v; the broker has %.0f MiB", all, time.Since(began).Round(time.Millisecond), m[1].residentMiB())

	publisher, err := client.Dial(t.Context(), m[0].Listen)
	for n := 0; n < *connections && err == nil; n++ {
		err = publisher.PublishAsync(t.Context(), client.Event{Topic: "storm", Body: fmt.Appendf(nil, `{"n":%d}`, n)}, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	if err := publisher.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	eventually(t, "every client to get its event", func() bool { return served.Load() == all })
	if held := m[1].status().Subscriptions; wrong.Load() > 0 || gaps.Load() < all || held != uint64(all) {
		t.Fatalf("%d wrong events or errors, %d gaps and %d subscriptions, for %d clients", wrong.Load(), gaps.Load(), held, all)
	}
}
