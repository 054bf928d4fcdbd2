package gossip

import (
	"context"
	"errors"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/siftbus/siftbus/routing"
)

// memberlist never heals a partition once both sides have given each other up, and a broker that
// restarts with no seeds knows nobody. So brokers keep joining their seeds and the addresses of
// the members that they have lost: often at first, and then every few seconds for ever.
const (
	joinTimeout = 2 * time.Second
	eagerRejoin = 200 * time.Millisecond
	eagerFor    = time.Minute
	slowRejoin  = 3 * time.Second
	maxLost     = 256
)

// Join tries every seed once, and fails if none answers.
func (g *Gossip) Join() error {
	errs := make([]error, len(g.config.Seeds))
	var tries sync.WaitGroup
	for i, seed := range g.config.Seeds {
		tries.Go(func() { _, errs[i] = g.list.Join([]string{seed}) })
	}
	tries.Wait()
	if slices.Contains(errs, nil) {
		return nil
	}
	return errors.Join(errs...)
}

// Rejoin keeps trying until ctx is done.
func (g *Gossip) Rejoin(ctx context.Context) {
	began := time.Now()
	var tries sync.WaitGroup
	defer tries.Wait()
	var trying sync.Map
	tick := time.NewTicker(eagerRejoin)
	defer tick.Stop()
	for round := 0; ; round++ {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		for address, since := range g.missing(began) {
			if time.Since(since) > eagerFor && round%int(slowRejoin/eagerRejoin) != 0 {
				continue
			}
			if _, busy := trying.LoadOrStore(address, true); !busy {
				tries.Go(func() {
					defer trying.Delete(address)
					if !g.answersAt(address) {
						_, _ = g.list.Join([]string{address})
					}
				})
			}
		}
	}
}

// missing returns the addresses to try, and since when each has been tried.
func (g *Gossip) missing(began time.Time) map[string]time.Time {
	g.mu.Lock()
	defer g.mu.Unlock()
	addresses := maps.Clone(g.lost)
	for _, seed := range g.config.Seeds {
		if _, lost := addresses[seed]; !lost {
			addresses[seed] = began
		}
	}
	return addresses
}

// answersAt reports whether a live member, or this broker, has an address.
func (g *Gossip) answersAt(address string) bool {
	if resolved, err := net.ResolveTCPAddr("tcp", address); err == nil {
		address = resolved.String()
	}
	if address == g.Address() {
		return true
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, f := range g.alive {
		if f.gossipAddress == address {
			delete(g.lost, address)
			return true
		}
	}
	return false
}

// Ended has a member's address joined again at once. Its process is known to have ended, which
// gossip takes seconds to find out, and it may be restarted there with no seeds.
func (g *Gossip) Ended(boot routing.Boot) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if f, alive := g.alive[boot]; alive {
		delete(g.alive, boot)
		g.noteLost(f.gossipAddress)
	}
}

func (g *Gossip) noteLost(address string) {
	g.lost[address] = time.Now()
	if len(g.lost) > maxLost {
		delete(g.lost, slices.MinFunc(slices.Collect(maps.Keys(g.lost)), func(a, b string) int {
			return g.lost[a].Compare(g.lost[b])
		}))
	}
}
