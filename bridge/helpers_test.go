package bridge_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/siftbus/siftbus/bridge"
	"github.com/siftbus/siftbus/bridge/kafkatest"
	"github.com/siftbus/siftbus/broker/brokertest"
	"github.com/siftbus/siftbus/client"
	"github.com/siftbus/siftbus/internal/yamlfile"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// daemon is a bridge that a test runs.
type daemon struct {
	t       *testing.T
	address string // of its HTTP
	ready   chan struct{}
	ended   chan struct{}
	err     error
	cancel  context.CancelFunc

	mu  sync.Mutex
	log strings.Builder
}

// configure takes rules of both kinds.
func configure(k *kafkatest.Cluster, rules ...any) bridge.Config {
	c := bridge.Default()
	c.HTTP, c.Kafka.Settings = "127.0.0.1:0", k.Settings
	if !kafkatest.Real() {
		c.Kafka.SessionTimeout = yamlfile.Duration(3 * time.Second)
	}
	for _, rule := range rules {
		switch rule := rule.(type) {
		case bridge.Import:
			c.Imports = append(c.Imports, rule)
		case bridge.Export:
			c.Exports = append(c.Exports, rule)
		}
	}
	return c
}

// launch does not wait for the bridge to work.
func launch(t *testing.T, c bridge.Config, server string, options ...client.Option) *daemon {
	t.Helper()
	d := &daemon{t: t, ready: make(chan struct{}), ended: make(chan struct{})}
	b, err := bridge.New(c, func(ctx context.Context, more ...client.Option) (*client.Client, error) {
		return client.Dial(ctx, server, append(more, options...)...)
	}, slog.New(slog.NewTextHandler(d, nil)))
	must(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	d.address, d.cancel = b.HTTPAddress(), cancel
	go func() {
		defer close(d.ended)
		d.err = b.Run(ctx, func() { close(d.ready) })
	}()
	t.Cleanup(func() {
		if err := d.stop(); t.Failed() {
			t.Logf("the bridge ended with %v:\n%s", err, d.logged())
		}
	})
	return d
}

func start(t *testing.T, c bridge.Config, server string, options ...client.Option) *daemon {
	t.Helper()
	d := launch(t, c, server, options...)
	must(t, d.outcome())
	return d
}

// outcome waits until the bridge works, or has given up.
func (d *daemon) outcome() error {
	select {
	case <-d.ready:
		return nil
	case <-d.ended:
		return d.err
	case <-brokertest.Context(d.t).Done():
		d.t.Fatal("the bridge neither works nor gives up")
		return nil
	}
}

func (d *daemon) stop() error {
	d.cancel()
	<-d.ended
	return d.err
}

func (d *daemon) Write(line []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.log.Write(line)
}

func (d *daemon) logged() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.log.String()
}

func (d *daemon) get(path string) (status int, body string) {
	d.t.Helper()
	response, err := http.Get("http://" + d.address + path)
	must(d.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(d.t, err)
	return response.StatusCode, string(text)
}

func (d *daemon) awaitReadiness(want int) {
	d.t.Helper()
	brokertest.Eventually(d.t, fmt.Sprint("/readyz answers ", want), func() bool {
		status, _ := d.get("/readyz")
		return status == want
	})
}

// count is the events with an outcome, over all rules.
func (d *daemon) count(outcome string) (sum int) {
	d.t.Helper()
	_, metrics := d.get("/metrics")
	for line := range strings.Lines(metrics) {
		if strings.Contains(line, `outcome="`+outcome+`"`) {
			n, err := strconv.ParseFloat(strings.Fields(line)[1], 64)
			must(d.t, err)
			sum += int(n)
		}
	}
	return sum
}

func (d *daemon) awaitCount(outcome string, want int) {
	d.t.Helper()
	brokertest.Eventually(d.t, fmt.Sprint(want, " events are ", outcome), func() bool { return d.count(outcome) >= want })
	if got := d.count(outcome); got != want {
		d.t.Fatalf("%d events are %s, want %d", got, outcome, want)
	}
}

// numbered is records like brokertest's events, with keys that spread them over the partitions.
func numbered(topic string, first, end int) (records []*kgo.Record) {
	for n := first; n < end; n++ {
		records = append(records, &kgo.Record{Topic: topic, Key: fmt.Append(nil, n), Value: brokertest.Numbered("", n).Body})
	}
	return records
}

func awaitCommitted(t *testing.T, k *kafkatest.Cluster, rule bridge.Import, want int64) {
	t.Helper()
	brokertest.Eventually(t, fmt.Sprint(want, " records are committed"), func() bool { return committed(k, rule) == want })
}

func committed(k *kafkatest.Cluster, rule bridge.Import) int64 {
	return k.Committed(rule.GroupIn(bridge.Default().Cluster))
}

// valve is a proxy whose answers can be held back.
type valve struct {
	address string
	shut    sync.RWMutex
}

func newValve(t *testing.T, target string) *valve {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	v := &valve{address: listener.Addr().String()}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go v.carry(near, target)
		}
	}()
	return v
}

func (v *valve) carry(near net.Conn, target string) {
	defer near.Close()
	far, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	go func() {
		defer far.Close()
		_, _ = io.Copy(far, near)
	}()
	for buffer := make([]byte, 32<<10); err == nil; {
		var n int
		n, err = far.Read(buffer)
		v.shut.RLock()
		_, _ = near.Write(buffer[:n])
		v.shut.RUnlock()
	}
}

// hold keeps the answers back until open is called, or the test ends.
func (v *valve) hold(t *testing.T) (open func()) {
	v.shut.Lock()
	open = sync.OnceFunc(v.shut.Unlock)
	t.Cleanup(open)
	return open
}
