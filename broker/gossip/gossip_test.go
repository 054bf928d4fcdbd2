package gossip

import (
	"log/slog"
	"net"
	"testing"

	"github.com/siftbus/siftbus/routing"
)

func TestLeavingAfterClosingDoesNothing(t *testing.T) {
	changes := make(chan routing.Member, 8)
	start := func(boot routing.Boot, seeds ...string) *Gossip {
		loopback := net.IPv4(127, 0, 0, 1)
		g, err := Start(Config{
			Self: routing.Member{Name: "b", Boot: boot}, Bind: &net.TCPAddr{IP: loopback}, PublicIP: loopback, Seeds: seeds,
			Changed: func(m routing.Member, _ bool) { changes <- m }, Log: slog.New(slog.DiscardHandler),
		})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(g.Close)
		return g
	}
	first := start(1)
	second := start(2, first.Address())
	if err := second.Join(); err != nil {
		t.Fatal(err)
	}
	if one, other := <-changes, <-changes; one.Boot+other.Boot != 3 {
		t.Errorf("found %+v and %+v", one, other)
	}
	second.Close()
	second.Leave(t.Context())
}
