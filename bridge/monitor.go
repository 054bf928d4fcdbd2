package bridge

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/siftbus/siftbus/internal/wait"
)

const (
	pingEvery   = 500 * time.Millisecond
	pingTimeout = 5 * time.Second
)

// monitor is the bridge's health and metrics.
type monitor struct {
	log      *slog.Logger
	registry *prometheus.Registry
	events   *prometheus.CounterVec
	gaps     *prometheus.CounterVec
	server   *http.Server
	address  string

	working, kafkaUp atomic.Bool
	disconnected     atomic.Int32 // clients of the overlay
}

func newMonitor(log *slog.Logger) *monitor {
	m := &monitor{log: log, registry: prometheus.NewRegistry()}
	m.events = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "siftbus_bridge_events_total", Help: "Events of a rule, by what became of them.",
	}, []string{"direction", "from", "to", "outcome"})
	m.gaps = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "siftbus_bridge_gaps_total", Help: "Times that events were or may have been lost before a rule got them.",
	}, []string{"direction", "from", "to"})
	m.registry.MustRegister(m.events, m.gaps, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	for side, up := range map[string]func() bool{"kafka": m.kafkaUp.Load, "siftbus": m.overlayUp} {
		m.registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "siftbus_bridge_up", Help: "Whether a side answers.", ConstLabels: prometheus.Labels{"side": side},
		}, func() float64 {
			if up() {
				return 1
			}
			return 0
		}))
	}
	return m
}

func (m *monitor) overlayUp() bool { return m.working.Load() && m.disconnected.Load() == 0 }

func (m *monitor) serve(address string) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("http: %w", err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		switch {
		case !m.working.Load():
			http.Error(w, "starting or stopping", http.StatusServiceUnavailable)
		case !m.kafkaUp.Load():
			http.Error(w, "Kafka does not answer", http.StatusServiceUnavailable)
		case !m.overlayUp():
			http.Error(w, "no broker answers", http.StatusServiceUnavailable)
		default:
			_, _ = io.WriteString(w, "ready\n")
		}
	})
	m.address = listener.Addr().String()
	m.server = &http.Server{Handler: mux, ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	go func() { _ = m.server.Serve(listener) }() // it ends only with close
	return nil
}

func (m *monitor) close() {
	if m.server != nil {
		_ = m.server.Close()
	}
}

// watch follows whether Kafka answers, until the context ends.
func (m *monitor) watch(ctx context.Context, c *kgo.Client) {
	for wait.For(ctx, pingEvery) {
		ping, cancel := context.WithTimeout(ctx, pingTimeout)
		err := c.Ping(ping)
		cancel()
		switch up := err == nil; {
		case ctx.Err() != nil, m.kafkaUp.Swap(up) == up:
		case up:
			m.log.Info("Kafka answers again")
		default:
			m.log.Warn("Kafka does not answer", "error", err)
		}
	}
}

// connectionHandler returns the handler for one client, which keeps down up to date.
func (m *monitor) connectionHandler(down *atomic.Bool) func(address string, err error) {
	return func(address string, err error) {
		switch lost := err != nil; {
		case down.Swap(lost) == lost:
		case lost:
			m.disconnected.Add(1)
			m.log.Warn("lost the connection to a broker", "address", address, "error", err)
		default:
			m.disconnected.Add(-1)
			m.log.Info("connected to a broker again", "address", address)
		}
	}
}
