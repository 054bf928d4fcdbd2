package kafkatest

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/siftbus/siftbus/bridge/kafka"
)

// Nodes is how many nodes the cluster has. They are numbered from 1, and kfake has one.
func (c *Cluster) Nodes() int { return len(c.Settings.Brokers) }

// Stop kills every node.
func (c *Cluster) Stop() {
	c.t.Helper()
	for node := range c.Nodes() {
		c.Kill(node + 1)
	}
}

// Kill ends one node: a real one by kill -9, and kfake in good order.
func (c *Cluster) Kill(node int) {
	c.t.Helper()
	if !c.alone {
		c.t.Fatal("only a cluster from kafkatest.Alone may be stopped")
	}
	c.down[node] = true
	if c.fake != nil {
		c.fake.Close()
		return
	}
	c.must(c.script("kill", strconv.Itoa(node)))
}

// Start starts the nodes that are down, on their old data and addresses, and waits for them.
func (c *Cluster) Start() {
	c.t.Helper()
	defer clear(c.down)
	if c.fake != nil {
		if len(c.down) > 0 {
			c.startFake()
		}
		return
	}
	// They start together, since none is ready until most are running.
	started := make(chan error, len(c.down))
	for node := range c.down {
		go func() { started <- c.script("restart", strconv.Itoa(node)) }()
	}
	for range c.down {
		c.must(<-started)
	}
}

// Leader returns the node that leads a partition.
func (c *Cluster) Leader(topic string, partition int32) (node int) {
	c.t.Helper()
	if c.fake != nil {
		return 1
	}
	c.use(func(ctx context.Context, client *kgo.Client) error {
		topics, err := kadm.NewClient(client).ListTopics(ctx, topic)
		node = int(topics[topic].Partitions[partition].Leader)
		return errors.Join(err, topics.Error())
	})
	return node
}

func (c *Cluster) startFake() {
	c.t.Helper()
	port := 0
	if c.fake != nil {
		port = int(netip.MustParseAddrPort(c.Settings.Brokers[0]).Port())
	}
	fake, err := kfake.NewCluster(append(c.options, kfake.Ports(port),
		kfake.DefaultNumPartitions(kafka.DefaultPartitions), kfake.GroupMinSessionTimeout(100*time.Millisecond))...)
	c.must(err)
	if c.fake == nil {
		c.Settings.Brokers = fake.ListenAddrs()
		// Registered once, so that the fake outlives whatever the test starts after this.
		c.t.Cleanup(func() { c.fake.Close() })
	}
	c.fake = fake
}

func (c *Cluster) script(arguments ...string) error {
	_, thisFile, _, _ := runtime.Caller(0)
	command := exec.Command(filepath.Join(filepath.Dir(thisFile), "../../scripts/kafka.sh"), arguments...)
	command.Env = append(os.Environ(), c.env...)
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("kafka.sh %v: %w\n%s", arguments, err, output)
	}
	return nil
}
