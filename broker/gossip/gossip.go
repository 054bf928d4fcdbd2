// Package gossip tells a broker which others exist, using memberlist. It carries only each
// broker's name, boot id, address and zone, and routing never waits for it to notice a failure.
package gossip

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/siftbus/siftbus/routing"
)

// Config describes one broker's gossip.
type Config struct {
	Self     routing.Member
	Bind     *net.TCPAddr
	PublicIP net.IP   // where others reach it
	Seeds    []string // gossip addresses
	Cluster  string   // only brokers with the same one hear each other
	Key      []byte   // encrypts and authenticates; nil for none
	// Changed is called for each other broker that is found or lost, one call at a time.
	Changed func(member routing.Member, alive bool)
	Log     *slog.Logger
}

// Gossip is one broker's part in it.
type Gossip struct {
	config Config
	list   *memberlist.Memberlist
	meta   []byte

	ending sync.Mutex // memberlist panics if it is told to leave once it is shut down
	closed bool

	mu    sync.Mutex
	alive map[routing.Boot]found
	lost  map[string]time.Time // by gossip address
}

type found struct {
	routing.Member
	gossipAddress string
}

// Start listens. The broker knows no others until it joins or is joined.
func Start(config Config) (*Gossip, error) {
	g := &Gossip{config: config, alive: map[routing.Boot]found{}, lost: map[string]time.Time{}}
	var err error
	if g.meta, err = json.Marshal(config.Self); err != nil {
		return nil, err
	}
	if len(g.meta) > memberlist.MetaMaxSize {
		return nil, fmt.Errorf("the name, zone and address together are over the limit of %d bytes", memberlist.MetaMaxSize)
	}

	settings := memberlist.DefaultLANConfig()
	// With the boot id in it, a broker that comes back at another address is not taken for an impostor.
	settings.Name = fmt.Sprintf("%s/%016x", config.Self.Name, config.Self.Boot)
	settings.BindAddr, settings.BindPort = net.IPv4zero.String(), config.Bind.Port
	if config.Bind.IP != nil {
		settings.BindAddr = config.Bind.IP.String()
	}
	settings.AdvertiseAddr, settings.AdvertisePort = config.PublicIP.String(), config.Bind.Port
	settings.Label, settings.SecretKey = config.Cluster, config.Key
	settings.TCPTimeout = joinTimeout
	settings.GossipInterval = 100 * time.Millisecond
	settings.Delegate, settings.Events = (*delegate)(g), (*delegate)(g)
	settings.Logger = slog.NewLogLogger(config.Log.Handler(), slog.LevelDebug)
	if g.list, err = memberlist.Create(settings); err != nil {
		return nil, fmt.Errorf("cannot gossip on %s: %w", config.Bind, err)
	}
	return g, nil
}

// Address is what other brokers join.
func (g *Gossip) Address() string { return g.list.LocalNode().Address() }

// Members lists the other brokers that are held to be alive.
func (g *Gossip) Members() (members []routing.Member) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, f := range g.alive {
		members = append(members, f.Member)
	}
	return members
}

// Leave says goodbye, unless it is closed.
func (g *Gossip) Leave(ctx context.Context) {
	g.ending.Lock()
	defer g.ending.Unlock()
	if g.closed {
		return
	}
	timeout := time.Second
	if deadline, ok := ctx.Deadline(); ok {
		timeout = max(min(timeout, time.Until(deadline)), time.Millisecond)
	}
	// If nobody hears, they find out as they would of a crash.
	_ = g.list.Leave(timeout)
}

// Close stops listening.
func (g *Gossip) Close() {
	g.ending.Lock()
	defer g.ending.Unlock()
	g.closed = true
	_ = g.list.Shutdown()
}

// delegate's methods run under memberlist's lock, and must not call it.
type delegate Gossip

func (d *delegate) NodeMeta(int) []byte           { return d.meta }
func (*delegate) NotifyMsg([]byte)                {}
func (*delegate) GetBroadcasts(int, int) [][]byte { return nil }
func (*delegate) LocalState(bool) []byte          { return nil }
func (*delegate) MergeRemoteState([]byte, bool)   {}
func (*delegate) NotifyUpdate(*memberlist.Node)   {}

func (d *delegate) NotifyJoin(node *memberlist.Node)  { d.change(node, true) }
func (d *delegate) NotifyLeave(node *memberlist.Node) { d.change(node, false) }

func (d *delegate) change(node *memberlist.Node, alive bool) {
	var member routing.Member
	if json.Unmarshal(node.Meta, &member) != nil || member.Boot == 0 || member.Boot == d.config.Self.Boot {
		return
	}
	d.mu.Lock()
	if alive {
		d.alive[member.Boot] = found{member, node.Address()}
		delete(d.lost, node.Address())
	} else {
		delete(d.alive, member.Boot)
		(*Gossip)(d).noteLost(node.Address())
	}
	d.mu.Unlock()
	d.config.Changed(member, alive)
}
