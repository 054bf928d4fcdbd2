package sim

import (
	"slices"
	"testing"

	"github.com/siftbus/siftbus/broker"
	"github.com/siftbus/siftbus/broker/brokertest"
	"github.com/siftbus/siftbus/client"
	"github.com/siftbus/siftbus/routing"
	"github.com/siftbus/siftbus/sim/network"
)

func TestRealBrokersDoAsTheSimulatedOnes(t *testing.T) {
	t.Parallel()
	experiment, err := Load("", small("chain:5", 25, 600))
	if err != nil {
		t.Fatal(err)
	}
	plan := experiment.base.plan.WithPolicy(routing.Uniform(routing.Filtering))
	simulated, err := network.Run(plan)
	if err != nil {
		t.Fatal(err)
	}

	overlay := brokertest.New(t, brokertest.Strategy(routing.Filtering))
	var brokers []*broker.Broker
	for _, b := range plan.Brokers {
		brokers = append(brokers, overlay.Start(b.Name, brokertest.Neighbors(b.Neighbors...)))
	}
	var subscriptions []*client.Subscription
	for _, s := range plan.Subscriptions {
		subscriptions = append(subscriptions, brokertest.Subscribe(t, brokertest.Dial(t, brokers[s.Home]), s.Filter.Topic(), s.Filter.Text()))
	}
	for i, b := range brokers {
		brokertest.Eventually(t, b.Name()+" holds as many filters as in the simulation", func() bool {
			return b.Status().RemoteFilters == uint64(simulated.Brokers[i].Report.RemoteFilters)
		})
	}
	publishPlan(t, plan, brokers)

	var wanted, delivered uint64
	for i, stream := range simulated.Streams {
		var want, got []string
		for _, entry := range stream {
			if entry.Kind != network.Delivered {
				continue
			}
			e, err := subscriptions[i].Next(brokertest.Context(t))
			if err != nil {
				t.Fatalf("subscription %d: %v", i, err)
			}
			want, got = append(want, string(plan.Events[entry.Event].Body)), append(got, string(e.Body))
		}
		// Each topic has one publisher, so even the order is the same.
		if wanted += uint64(len(want)); !slices.Equal(got, want) {
			t.Errorf("subscription %d got other events than in the simulation", i)
		}
	}
	sent := map[[2]string]int64{}
	for _, b := range brokers {
		status := b.Status()
		delivered += status.EventsDelivered
		for _, link := range status.Links {
			sent[[2]string{b.Name(), link.Peer}] = int64(link.EventsSent)
		}
	}
	if wanted == 0 || delivered != wanted || len(simulated.Links) != 4 {
		t.Errorf("the brokers delivered %d events, and the simulation %d over %d links", delivered, wanted, len(simulated.Links))
	}
	for _, l := range simulated.Links {
		a, b := plan.Brokers[l.A].Name, plan.Brokers[l.B].Name
		got, want := [2]int64{sent[[2]string{a, b}], sent[[2]string{b, a}]}, [2]int64{l.AToB.Events.Messages, l.BToA.Events.Messages}
		if t.Logf("%s - %s: %v", a, b, got); got != want {
			t.Errorf("between %s and %s went %v events, and in the simulation %v", a, b, got, want)
		}
	}
}

func publishPlan(t *testing.T, plan network.Plan, brokers []*broker.Broker) {
	ctx := brokertest.Context(t)
	for i, p := range plan.Publishers {
		c := brokertest.Dial(t, brokers[p.Entry])
		for _, e := range plan.Events {
			if e.Publisher != i {
				continue
			}
			if err := c.PublishAsync(ctx, e.Event, nil); err != nil {
				t.Fatal(err)
			}
		}
		if err := c.Flush(ctx); err != nil {
			t.Fatal(err)
		}
	}
}
