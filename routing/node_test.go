package routing_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter"
	"github.com/siftbus/siftbus/routing"
)

// Delivery, faults and costs are tested in sim/conformance. These are the questions that a host
// asks of a node.

// bench is nodes in a chain, with links that take no time.
type bench struct {
	nodes   []*routing.Node
	now     time.Time
	transit []func()
}

type benchHost struct {
	*bench
	boot routing.Boot
}

func (h benchHost) Transmit(link routing.Boot, p *routing.Packet) {
	h.transit = append(h.transit, func() { _ = h.nodes[link-1].Receive(h.boot, p) })
}
func (benchHost) Accept(*routing.Inbound) {}
func (benchHost) Notify(routing.Notice)   {}
func (benchHost) Reassigned()             {}

func newChain(configs ...routing.Config) *bench {
	b := &bench{now: time.Unix(1, 0)}
	for i := range configs {
		configs[i].Member = routing.Member{Name: fmt.Sprint("b", i), Boot: routing.Boot(i + 1)}
		b.nodes = append(b.nodes, routing.NewNode(configs[i], benchHost{b, configs[i].Boot}, b.now))
		if i > 0 {
			b.nodes[i].LinkUp(configs[i-1].Member)
			b.nodes[i-1].LinkUp(configs[i].Member)
		}
	}
	b.settle()
	return b
}

func (b *bench) settle() {
	for busy := true; busy; {
		busy = b.step()
	}
}

// step flushes each node once, and moves their packets one hop.
func (b *bench) step() (busy bool) {
	for _, n := range b.nodes {
		n.Tick(b.now)
		busy = n.Flush() || busy
	}
	transit := b.transit
	b.transit = nil
	for _, arrive := range transit {
		arrive()
	}
	return busy || len(transit) > 0
}

func TestTraceNamesTheHomesAndTheirPaths(t *testing.T) {
	b := newChain(routing.Config{Policy: routing.Uniform(routing.Filtering)}, routing.Config{}, routing.Config{})
	b.nodes[1].Subscribe(filter.MustCompile("x == 1"), func(routing.Confirmation) {})
	b.nodes[2].Subscribe(filter.MustCompile("x == 2"), func(routing.Confirmation) {})
	b.settle()
	var r event.Reader
	if err := r.Read(&event.Event{Topic: "t", Body: []byte(`{"x": 2}`)}); err != nil {
		t.Fatal(err)
	}
	if matcher := b.nodes[0].TraceMatcher(&r); matcher.Name != "b0" {
		t.Errorf("the matcher is %+v", matcher)
	}
	homes := b.nodes[0].TraceHomes(&r)
	if len(homes) != 1 || !homes[0].Matched || !slices.Equal(homes[0].Path, []string{"b0", "b1", "b2"}) {
		t.Errorf("the homes are %+v", homes)
	}
}

func TestDurableTopicsOutliveTheBrokerThatListedThem(t *testing.T) {
	b := newChain(routing.Config{}, routing.Config{Kafka: true}, routing.Config{Kafka: true, Durable: []string{"orders"}})
	if nearest, found := b.nodes[0].NearestKafka(); !found || nearest.Name != "b1" {
		t.Errorf("the nearest broker with Kafka is %+v", nearest)
	}
	b.nodes[1].LinkDown(3)
	b.nodes[2].LinkDown(2)
	b.settle()
	if durable := b.nodes[0].Durable(); !slices.Equal(durable, []string{"orders"}) {
		t.Errorf("the durable topics are %q", durable)
	}
}

func TestMalformedPacketsAreRefused(t *testing.T) {
	node := newChain(routing.Config{}, routing.Config{}).nodes[0]
	for _, p := range []routing.Packet{
		{Lane: 9},
		{Lane: routing.ControlLane, Batch: &routing.Batch{}},
		{Lane: routing.DeliverLane, Control: &routing.Control{}},
		{Acks: []routing.Ack{{Lane: 9}}},
		{To: []routing.Stamp{{Boot: 2, Picks: routing.Bits{1}}}},
	} {
		if err := node.Receive(2, &p); !errors.Is(err, routing.ErrBadPacket) {
			t.Errorf("%+v: %v", p, err)
		}
	}
}
