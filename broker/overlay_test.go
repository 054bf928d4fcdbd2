package broker_test

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/siftbus/siftbus/broker"
	. "github.com/siftbus/siftbus/broker/brokertest"
	"github.com/siftbus/siftbus/broker/config"
	"github.com/siftbus/siftbus/client"
	"github.com/siftbus/siftbus/routing"
)

func eachStrategy(t *testing.T, test func(t *testing.T, o *Overlay)) {
	for _, strategy := range routing.Strategies() {
		t.Run(strategy, func(t *testing.T) {
			t.Parallel()
			test(t, New(t, Strategy(strategy)))
		})
	}
}

func chain(o *Overlay) (a, b, c *broker.Broker) {
	return o.Start("a", Neighbors("b")), o.Start("b", Neighbors("a", "c")), o.Start("c", Neighbors("b"))
}

func eventsSent(b *broker.Broker) map[string]uint64 {
	sent := map[string]uint64{}
	for _, link := range b.Status().Links {
		sent[link.Peer] = link.EventsSent
	}
	return sent
}

func TestEachMatchArrivesOnceAndInOrder(t *testing.T) {
	eachStrategy(t, func(t *testing.T, o *Overlay) {
		a, b, c := chain(o)
		far := Subscribe(t, Dial(t, a), "air.*", "k == 3")
		near := Subscribe(t, Dial(t, b), ">", "n >= 19000")
		local := Subscribe(t, Dial(t, c), "air.oslo", "")
		Publish(t, Dial(t, c), "air.oslo", 0, 20_000)
		Expect(t, far, 3, 20_000, 10)
		Expect(t, near, 19_000, 20_000, 1)
		Expect(t, local, 0, 20_000, 1)
	})
}

func TestOnlyMatchesCrossALink(t *testing.T) {
	t.Parallel()
	o := New(t, Strategy(routing.Filtering))
	a, b, c := o.Start("a"), o.Start("b"), o.Start("c")
	Eventually(t, "the mesh is whole", func() bool {
		return len(a.Status().Links) == 2 && len(c.Status().Links) == 2 && c.Status().Members[0].Via == "a"
	})
	s := Subscribe(t, Dial(t, a), "air", "k == 3")
	Eventually(t, "c holds the filter", func() bool { return c.Status().RemoteFilters == 1 })
	Publish(t, Dial(t, c), "air", 0, 5000)
	Expect(t, s, 3, 5000, 10)
	if sent := eventsSent(c); sent["a"] != 500 || sent["b"] != 0 || eventsSent(b)["a"] != 0 {
		t.Errorf("c sent %v and b sent %v, want only 500 from c to a", sent, eventsSent(b))
	}
}

func TestAdvertisementKeepsOtherFiltersAway(t *testing.T) {
	t.Parallel()
	o := New(t)
	a, b := o.Start("a"), o.Start("b")
	subscriber, publisher := Dial(t, a), Dial(t, b)
	wanted := Subscribe(t, subscriber, "air", "k == 3")
	other := Subscribe(t, subscriber, "air", "k == 4")
	Subscribe(t, subscriber, "prices", "")
	if err := publisher.Advertise(Context(t), "air", "k <= 3"); err != nil {
		t.Fatal(err)
	}
	Eventually(t, "b holds one filter", func() bool { return b.Status().RemoteFilters == 1 })
	Publish(t, publisher, "air", 0, 100) // most lie outside the advertisement
	Expect(t, wanted, 3, 100, 10)
	Expect(t, other, 4, 100, 10)
}

func TestPublishRightAfterConfirmation(t *testing.T) {
	eachStrategy(t, func(t *testing.T, o *Overlay) {
		a, _, c := chain(o)
		subscriber, publisher := Dial(t, a), Dial(t, c)
		for n := range 1000 {
			if n == 500 {
				c.Close()
				publisher = Dial(t, o.Start("c", Neighbors("b")))
			}
			s := Subscribe(t, subscriber, "air", fmt.Sprintf("n == %d", n))
			Publish(t, publisher, "air", n, n+1)
			Expect(t, s, n, n+1, 1)
			s.Close()
		}
	})
}

func TestRestartedBrokerLearnsOldSubscriptions(t *testing.T) {
	eachStrategy(t, func(t *testing.T, o *Overlay) {
		a, _, c := chain(o)
		s := Subscribe(t, Dial(t, a), "air", "n >= 0")
		Publish(t, Dial(t, c), "air", 0, 10)
		c.Close()
		Publish(t, Dial(t, o.Start("c", Neighbors("b"))), "air", 10, 20)
		Expect(t, s, 0, 20, 1)
	})
}

func TestOneOfTwoAlikeSubscribersLeaves(t *testing.T) {
	t.Parallel()
	o := New(t, Strategy(routing.Filtering))
	a, b := o.Start("a"), o.Start("b")
	publisher := Dial(t, b)
	for i, filters := range [][2]string{{"k > 4", "k > 4"}, {"k > 4", "k > 1"}, {"k > 4", "k > 7"}} {
		topic := fmt.Sprint("t", i)
		stays := Subscribe(t, Dial(t, a), topic, filters[0])
		leaves := Subscribe(t, Dial(t, a), topic, filters[1])
		leaves.Close()
		Publish(t, publisher, topic, 0, 10)
		Expect(t, stays, 5, 10, 1)
		if _, err := leaves.Next(t.Context()); err != client.ErrClosed { //nolint:errorlint // it is not wrapped
			t.Errorf("the one that left got %v", err)
		}
	}
}

func TestTakenNameIsRefused(t *testing.T) {
	t.Parallel()
	o := New(t)
	a, b := o.Start("a"), o.Start("b")
	_, err := broker.Start(Context(t), o.Config("b"), slog.New(slog.DiscardHandler))
	if err == nil || !strings.Contains(err.Error(), `the name "b" is taken by the live broker at `+b.Address()) {
		t.Fatalf("got %v", err)
	}
	s := Subscribe(t, Dial(t, b), "air", "")
	receipt, err := Dial(t, a).Publish(Context(t), Numbered("air", 0))
	if err != nil || len(receipt.Skipped) > 0 {
		t.Fatalf("got %v, %v", receipt, err)
	}
	Expect(t, s, 0, 1, 1)
}

func TestStrategyChangesAndBrokersJoinWhileEventsFlow(t *testing.T) {
	t.Parallel()
	o := New(t)
	brokers := []*broker.Broker{o.Start("a"), o.Start("b"), o.Start("c")}
	s, publisher := Subscribe(t, Dial(t, brokers[0]), "air", "k == 1"), Dial(t, brokers[1])
	strategies := routing.Strategies()
	const rounds, each = 24, 2000
	for round := range rounds {
		for n := round * each; n < (round+1)*each; n++ {
			if err := publisher.PublishAsync(t.Context(), Numbered("air", n), nil); err != nil {
				t.Fatal(err)
			}
		}
		settings := config.Default()
		settings.Strategy = strategies[round%len(strategies)]
		if err := brokers[round/2%3].Reload(settings); err != nil {
			t.Fatal(err)
		}
		if round%10 == 5 {
			o.Start(fmt.Sprint("late", round), Strategy(routing.Rendezvous))
		}
	}
	Expect(t, s, 1, rounds*each, 10)
}

func TestTraceShowsThePathAndDeliversNothing(t *testing.T) {
	eachStrategy(t, func(t *testing.T, o *Overlay) {
		a, _, c := chain(o)
		s, publisher := Subscribe(t, Dial(t, a), "air", "k == 1"), Dial(t, c)
		Publish(t, publisher, "air", 0, 1)
		trace, err := publisher.Trace(Context(t), Numbered("air", 1))
		if err != nil {
			t.Fatal(err)
		}
		matcher := trace.MatcherPath[len(trace.MatcherPath)-1]
		paths := map[string][]string{"a": {"a"}, "b": {"b", "a"}, "c": {"c", "b", "a"}}
		found := false
		for _, home := range trace.Homes {
			found = found || home.Name == "a" && slices.Equal(home.Path, paths[matcher])
		}
		if !found || trace.MatcherPath[0] != "c" {
			t.Errorf("got %v", trace)
		}
		Publish(t, publisher, "air", 11, 12)
		Expect(t, s, 11, 12, 1)
	})
}
