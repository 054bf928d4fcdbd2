package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/siftbus/siftbus/internal/names"
	"github.com/siftbus/siftbus/internal/yamlfile"
	"github.com/siftbus/siftbus/proto/wire"
)

// Check returns an error that names the first setting that is wrong.
func (c *Config) Check() error {
	var check yamlfile.Checker
	if c.Name != "" {
		check.That("name", names.Check(c.Name))
	}
	if c.Zone != "" {
		check.That("zone", names.Check(c.Zone))
	}
	check.That("cluster", names.Check(c.Cluster))
	check.That("listen", checkAddress(c.Listen))
	check.That("gossip", checkAddress(c.Gossip))
	if c.HTTP != "" {
		check.That("http", checkAddress(c.HTTP))
	}
	if _, _, err := net.SplitHostPort(c.PublicHost); err == nil {
		check.That("public_host", errors.New("give a host name or an IP address, with no port"))
	}
	for i, seed := range c.Join {
		check.That(fmt.Sprintf("join[%d]", i), checkAddress(seed))
	}
	for i, name := range c.Neighbors {
		check.That(fmt.Sprintf("neighbors[%d]", i), names.Check(name))
	}
	for name, cost := range c.LinkCosts {
		check.That("link_costs", names.Check(name))
		check.That("link_costs", yamlfile.Between(cost, 1, 1_000_000))
	}

	check.That("limits.event_size", yamlfile.Between(c.Limits.EventSize, 2, wire.MaxEventBytes))
	check.That("limits.event_depth", yamlfile.Between(c.Limits.EventDepth, 1, 10_000))
	check.That("limits.subscriptions", yamlfile.Between(c.Limits.Subscriptions, 1, 1<<30))
	check.That("limits.connections", yamlfile.Between(c.Limits.Connections, 1, 1<<30))
	check.That("limits.queue", yamlfile.Between(c.Limits.Queue, 64<<10, 1<<40))
	check.That("limits.total_queue", yamlfile.Between(c.Limits.TotalQueue, 64<<10, 1<<40))
	check.That("limits.filters_per_peer", yamlfile.Between(c.Limits.FiltersPerPeer, 1, 1<<30))
	const second, day = Duration(time.Second), Duration(24 * time.Hour)
	check.That("timing.settle", yamlfile.Between(c.Timing.Settle, 0, day))
	check.That("timing.drain", yamlfile.Between(c.Timing.Drain, second, day))
	check.That("timing.forget", yamlfile.Between(c.Timing.Forget, 5*second, day))
	check.That("timing.idle", yamlfile.Between(c.Timing.Idle, second, day))
	_, policyErr := c.Policy()
	return cmp.Or(check.Err(), c.checkSecurity(), c.checkExposure(), c.checkWeb(), c.checkDurability(), policyErr)
}

func checkAddress(address string) error { return names.CheckAddress(address, DefaultListen) }
