// Package brokertest starts real brokers on loopback for tests.
package brokertest

import (
	"crypto/rand"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/siftbus/siftbus/broker"
	"github.com/siftbus/siftbus/broker/config"
	"github.com/siftbus/siftbus/client"
)

// Overlay is the brokers of one test. They are closed when it ends.
type Overlay struct {
	t       testing.TB
	cluster string
	common  []Option
	seeds   []string
}

// Option changes a broker's settings.
type Option func(*config.Config)

// Strategy sets the default strategy.
func Strategy(name string) Option { return func(c *config.Config) { c.Strategy = name } }

// Neighbors sets the brokers to link to.
func Neighbors(names ...string) Option { return func(c *config.Config) { c.Neighbors = names } }

// New returns an overlay with no brokers yet. The options are for all of them.
func New(t testing.TB, common ...Option) *Overlay {
	// Its own cluster name keeps it from rejoining a port that another test has since been given.
	return &Overlay{t: t, cluster: rand.Text(), common: common}
}

// Config returns the settings of a broker on free ports that joins those started so far.
func (o *Overlay) Config(name string, options ...Option) config.Config {
	c := config.Default()
	c.Name, c.Cluster, c.Join, c.Timing.Settle = name, o.cluster, o.seeds, 0
	c.Listen, c.Gossip, c.HTTP = "127.0.0.1:0", "127.0.0.1:0", "127.0.0.1:0"
	for _, option := range slices.Concat(o.common, options) {
		option(&c)
	}
	return c
}

// Start returns a broker that is ready.
func (o *Overlay) Start(name string, options ...Option) *broker.Broker {
	o.t.Helper()
	b, err := broker.Start(o.t.Context(), o.Config(name, options...), slog.New(slog.DiscardHandler))
	if err != nil {
		o.t.Fatalf("starting broker %s: %v", name, err)
	}
	o.t.Cleanup(b.Close)
	o.seeds = append(slices.Clip(o.seeds), b.GossipAddress())
	return b
}

// Restart starts a broker with the name of one that has stopped, where its clients will find it.
func (o *Overlay) Restart(old *broker.Broker, options ...Option) *broker.Broker {
	o.t.Helper()
	return o.Start(old.Name(), append(options, func(c *config.Config) { c.Listen, c.HTTP = old.Address(), old.HTTPAddress() })...)
}

// Dial returns a client of the first broker that fails over to the others.
func Dial(t testing.TB, brokers ...*broker.Broker) *client.Client {
	t.Helper()
	addresses := ""
	for _, b := range brokers {
		addresses += b.Address() + ","
	}
	c, err := client.Dial(t.Context(), addresses)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Abort)
	return c
}

// Eventually waits until a condition holds, and fails the test if it takes half a minute.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	poll, deadline := time.NewTicker(5*time.Millisecond), time.After(30*time.Second)
	defer poll.Stop()
	for !holds() {
		select {
		case <-poll.C:
		case <-deadline:
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
