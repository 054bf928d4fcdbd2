package routing_test

import (
	"math"
	"strings"
	"testing"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/routing"
)

func TestBadRulesAreRefused(t *testing.T) {
	x := event.BodyPath("x")
	sliced := func(c routing.Cells) routing.Rule {
		return routing.Rule{Topics: "t", Strategy: routing.Rendezvous, Cells: c}
	}
	for _, c := range []struct {
		rule routing.Rule
		want string
	}{
		{routing.Rule{Topics: "t", Strategy: "gossip"}, "unknown strategy"},
		{routing.Rule{Topics: "a..b", Strategy: routing.Flooding}, "bad topic"},
		{routing.Rule{Topics: "t", Strategy: routing.Flooding, Cells: routing.Cells{Field: x, Hashed: 2}}, "does not slice"},
		{sliced(routing.Cells{Hashed: 2}), "need a field"},
		{sliced(routing.Cells{Field: x}), "either by hash"},
		{sliced(routing.Cells{Field: x, Hashed: 2, Cuts: []float64{1}}), "either by hash"},
		{sliced(routing.Cells{Field: x, Hashed: routing.MaxSlices + 1}), "over the limit"},
		{sliced(routing.Cells{Field: x, Cuts: []float64{2, 1}}), "ascending"},
		{sliced(routing.Cells{Field: x, Cuts: []float64{math.NaN()}}), "ascending"},
	} {
		if err := (routing.Policy{c.rule}).Check(); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v, want %q", c.rule, err, c.want)
		}
	}
}

func TestATopicTakesItsFirstRule(t *testing.T) {
	policy := routing.Policy{{Topics: "a.b", Strategy: routing.Flooding}, {Topics: "a.*", Strategy: routing.Filtering}}
	for topic, want := range map[string]string{"a.b": routing.Flooding, "a.c": routing.Filtering, "b": routing.Advertisement} {
		if got := policy.StrategyFor(topic); got != want {
			t.Errorf("%s: %s, want %s", topic, got, want)
		}
	}
}
