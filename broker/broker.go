// Package broker is a running Siftbus broker. It listens, joins the overlay and drains; the work
// is done by its subpackages:
//
//	config  the settings
//	hub     events and subscriptions, around the routing node
//	queue   what waits for each subscriber
//	link    streams to other brokers
//	gossip  finding them
//	relay   durable topics by way of another broker, for one with no Kafka
//	auth    who a client is, and what it may do
//	web     HTTP
package broker

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc/health"

	"github.com/siftbus/siftbus/broker/config"
	"github.com/siftbus/siftbus/broker/gossip"
	"github.com/siftbus/siftbus/broker/hub"
	"github.com/siftbus/siftbus/broker/link"
	"github.com/siftbus/siftbus/proto/direct"
	"github.com/siftbus/siftbus/routing"
)

// Broker is one member of an overlay.
type Broker struct {
	config config.Config
	self   routing.Member
	log    *slog.Logger

	listeners
	security
	durability
	hub    *hub.Hub
	links  *link.Manager
	gossip *gossip.Gossip
	grpc   *direct.Server
	health *health.Server
	http   *http.Server

	clients     *clients
	connections connections
	ctx         context.Context // ends when the broker is closed
	cancel      context.CancelFunc
	running     sync.WaitGroup
	closing     sync.Once
}

// Start returns a broker that is ready: it listens, and every member that it can reach knows it.
// The context bounds only the start. The broker must be drained or closed.
func Start(ctx context.Context, settings config.Config, log *slog.Logger) (*Broker, error) {
	if err := settings.Check(); err != nil {
		return nil, err
	}
	b := &Broker{config: settings, log: log, clients: newClients(settings.Limits.Connections)}
	b.ctx, b.cancel = context.WithCancel(context.Background())
	if err := b.start(ctx); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

func (b *Broker) start(ctx context.Context) error {
	c := &b.config
	if err := b.secure(c); err != nil {
		return err
	}
	if err := b.listen(c); err != nil {
		return err
	}
	b.self = routing.Member{
		Name: c.Name, Boot: routing.Boot(rand.Uint64() | 1), Address: b.public, Zone: c.Zone, Explicit: len(c.Neighbors) > 0,
	}
	policy, err := c.Policy()
	if err != nil {
		return err
	}
	b.links = link.NewManager(b.self, b.connect, b.log)
	b.hub = hub.New(routing.Config{
		Member: b.self, Neighbors: c.Neighbors, Costs: c.LinkCosts, Policy: policy,
		Kafka: len(c.Kafka.Brokers) > 0, Durable: c.Durable,
		FilterBudget: c.Limits.FiltersPerPeer, PeerQueue: int(c.Limits.Queue), TotalQueue: int(c.Limits.TotalQueue / 4),
		ForgetAfter: time.Duration(c.Timing.Forget), IdleAfter: time.Duration(c.Timing.Idle),
	}, hub.Limits{
		EventBytes: int(c.Limits.EventSize), EventDepth: c.Limits.EventDepth, Subscriptions: c.Limits.Subscriptions,
		SubscriberQueue: int(c.Limits.Queue), TotalQueue: int(c.Limits.TotalQueue / 4 * 3),
	}, b.links, b.log)
	b.running.Go(func() { b.hub.Run(b.ctx) })
	if err := b.openStore(); err != nil {
		return err
	}
	b.hub.UseStore(b.store)
	b.serveGRPC()
	b.serveHTTP()
	if err := b.join(ctx); err != nil {
		return err
	}
	b.setServing(true)
	b.clients.open()
	return nil
}

// join finds the other brokers, and returns once they know of this one.
func (b *Broker) join(ctx context.Context) (err error) {
	b.gossip, err = gossip.Start(gossip.Config{
		Self: b.self, Bind: b.gossipBind, PublicIP: b.gossipIP, Seeds: b.config.Join,
		Cluster: b.config.Cluster, Key: b.gossipKey, Log: b.log,
		Changed: func(member routing.Member, alive bool) {
			b.hub.Do(func(n *routing.Node) { n.Gossip(member, alive) })
			b.links.Review()
		},
	})
	if err != nil {
		return err
	}
	if err := b.gossip.Join(); err != nil {
		b.log.Warn("joined no broker; going on alone, and trying again", "error", strings.Join(strings.Fields(err.Error()), " "),
			"check", "--join takes a running broker's gossip address, and both need the same cluster and cluster_secret")
	}
	b.running.Go(func() { b.gossip.Rejoin(b.ctx) })
	members := b.gossip.Members()
	for _, other := range members {
		if other.Name == b.self.Name && b.links.Find(ctx, other) == link.Present {
			b.gossip.Leave(ctx)
			return fmt.Errorf("the name %q is taken by the live broker at %s: choose another with --name", other.Name, other.Address)
		}
	}
	b.running.Go(func() { b.links.Run(b.ctx, b.hub, b.gossip.Ended) })

	if len(members) == 0 {
		settling, cancel := context.WithTimeout(ctx, time.Duration(b.config.Timing.Settle))
		defer cancel()
		b.hub.Await(settling, func(n *routing.Node) bool { return len(n.Report().Members) > 1 })
	}
	b.hub.Await(ctx, (*routing.Node).Greeted)
	return ctx.Err()
}

// Name is the broker's name in the overlay.
func (b *Broker) Name() string { return b.self.Name }

// Address is where clients connect.
func (b *Broker) Address() string { return b.grpcListener.Addr().String() }

// GossipAddress is what other brokers join.
func (b *Broker) GossipAddress() string { return b.gossip.Address() }

// HTTPAddress is where HTTP is served, or empty.
func (b *Broker) HTTPAddress() string {
	if b.httpListener == nil {
		return ""
	}
	return b.httpListener.Addr().String()
}

// Drain shuts the broker down without losing events: it takes no new clients, moves those that it
// has, passes on what it holds and says goodbye. It returns within the configured time.
func (b *Broker) Drain() {
	defer b.Close()
	limit := time.Duration(b.config.Timing.Drain)
	ctx, cancel := context.WithTimeout(b.ctx, limit)
	defer cancel()
	b.setServing(false)

	moveWithin := limit / 3
	if len(b.hub.Stats().Members) == 1 {
		moveWithin = 0 // there is nowhere to move to
	}
	if slow := b.clients.drain(moveWithin, limit*2/3); slow > 0 {
		b.log.Warn("cutting off clients that have not read what was queued for them; subscribers get a gap", "clients", slow, "check", "timing.drain")
	}
	passing, stop := context.WithTimeout(ctx, limit/4)
	defer stop()
	b.hub.AwaitAnswered(passing)
	b.settleStore(passing)

	b.hub.Do((*routing.Node).Leave)
	b.links.Flush(ctx)
	b.gossip.Leave(ctx)
	b.cancel()
	// The last answers to clients may still be on their way.
	timeout := time.AfterFunc(limit/12, b.grpc.Stop)
	defer timeout.Stop()
	b.grpc.GracefulStop()
}

// Close stops the broker at once, as a crash would.
func (b *Broker) Close() {
	b.closeListeners()
	if b.grpc != nil {
		b.grpc.Stop()
	}
	if b.http != nil {
		_ = b.http.Close()
	}
	b.cancel()
	if b.gossip != nil {
		b.gossip.Close()
	}
	b.running.Wait()
	b.closing.Do(b.closeStore)
}
