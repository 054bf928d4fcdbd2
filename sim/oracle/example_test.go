package oracle_test

import (
	"fmt"
	"time"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter"
	"github.com/siftbus/siftbus/routing"
	"github.com/siftbus/siftbus/sim/network"
	"github.com/siftbus/siftbus/sim/oracle"
)

// Three brokers in a chain, with a publisher at one end and a subscriber at the other.
func Example() {
	broker := func(name string, neighbors ...string) network.Broker {
		return network.Broker{Config: routing.Config{Member: routing.Member{Name: name}, Neighbors: neighbors}}
	}
	plan := network.Plan{
		Brokers:       []network.Broker{broker("a", "b"), broker("b", "a", "c"), broker("c", "b")},
		Subscriptions: []network.Subscription{{Home: 2, Filter: filter.MustCompile("x >= 7")}},
		Publishers:    []network.Publisher{{Entry: 0}},
	}
	for x := range 10 {
		e := event.Event{Topic: "readings", Body: fmt.Appendf(nil, `{"x": %d}`, x)}
		plan.Events = append(plan.Events, network.Event{Event: e, At: time.Second})
	}
	matches := oracle.Scan(plan)
	for _, strategy := range []string{routing.Flooding, routing.Filtering, routing.Advertisement} {
		record, err := network.Run(plan.WithPolicy(routing.Uniform(strategy)))
		if err != nil {
			panic(err)
		}
		tally := oracle.Count(plan, matches, record)
		fmt.Println(strategy, tally.Expected, tally.Delivered, record.Traffic.Events.Messages)
	}
	// Output:
	// flooding 3 3 20
	// filtering 3 3 6
	// advertisement 3 3 6
}
