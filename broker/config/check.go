package config

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/siftbus/siftbus/internal/names"
	"github.com/siftbus/siftbus/internal/yamlfile"
	"github.com/siftbus/siftbus/proto/wire"
)

// checker keeps the first setting that is wrong.
type checker struct{ err error }

func (c *checker) that(key string, err error) {
	if c.err == nil && err != nil {
		c.err = &yamlfile.KeyError{Key: key, Err: err}
	}
}

// Check returns an error that names the first setting that is wrong.
func (c *Config) Check() error {
	var check checker
	if c.Name != "" {
		check.that("name", names.Check(c.Name))
	}
	if c.Zone != "" {
		check.that("zone", names.Check(c.Zone))
	}
	check.that("cluster", names.Check(c.Cluster))
	check.that("listen", checkAddress(c.Listen))
	check.that("gossip", checkAddress(c.Gossip))
	if c.HTTP != "" {
		check.that("http", checkAddress(c.HTTP))
	}
	if _, _, err := net.SplitHostPort(c.PublicHost); err == nil {
		check.that("public_host", errors.New("give a host name or an IP address, with no port"))
	}
	for i, seed := range c.Join {
		check.that(fmt.Sprintf("join[%d]", i), checkAddress(seed))
	}
	for i, name := range c.Neighbors {
		check.that(fmt.Sprintf("neighbors[%d]", i), names.Check(name))
	}
	for name, cost := range c.LinkCosts {
		check.that("link_costs", names.Check(name))
		check.that("link_costs", between(cost, 1, 1_000_000))
	}

	check.that("limits.event_size", between(c.Limits.EventSize, 2, wire.MaxEventBytes))
	check.that("limits.event_depth", between(c.Limits.EventDepth, 1, 10_000))
	check.that("limits.subscriptions", between(c.Limits.Subscriptions, 1, 1<<30))
	check.that("limits.connections", between(c.Limits.Connections, 1, 1<<30))
	check.that("limits.queue", between(c.Limits.Queue, 64<<10, 1<<40))
	check.that("limits.total_queue", between(c.Limits.TotalQueue, 64<<10, 1<<40))
	check.that("limits.filters_per_peer", between(c.Limits.FiltersPerPeer, 1, 1<<30))
	const second, day = Duration(time.Second), Duration(24 * time.Hour)
	check.that("timing.settle", between(c.Timing.Settle, 0, day))
	check.that("timing.drain", between(c.Timing.Drain, second, day))
	check.that("timing.forget", between(c.Timing.Forget, 5*second, day))
	check.that("timing.idle", between(c.Timing.Idle, second, day))
	c.checkSecurity(&check)
	c.checkWeb(&check)
	c.checkDurability(&check)
	if check.err != nil {
		return check.err
	}
	_, err := c.Policy()
	return err
}

func checkAddress(address string) error {
	_, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return fmt.Errorf("%q is not an address: write HOST:PORT, such as %s", address, DefaultListen)
	}
	return nil
}

func between[N ~int | ~int64 | ~uint32](value, least, most N) error {
	if value < least || value > most {
		return fmt.Errorf("%v is not between %v and %v", value, least, most)
	}
	return nil
}
