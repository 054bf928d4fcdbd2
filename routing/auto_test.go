package routing

import (
	"math/rand/v2"
	"testing"
	"time"
)

// autoTopic plays one topic's traffic to the strategy, a second at a time, as a node would see it.
type autoTopic struct {
	strategy auto
	traffic  Traffic
	now      time.Time
	flooding bool
	changes  []time.Time
}

// second has filters spare nine tenths of the events. Own is the part of the churn that is local.
func (a *autoTopic) second(offered, churn, own float64) {
	a.now = a.now.Add(time.Second)
	a.traffic.Offered += int64(offered)
	a.traffic.OwnChurn += int64(churn * own)
	if a.traffic.Held = 0; !a.flooding {
		a.traffic.Spared += int64(0.9 * offered)
		a.traffic.Churn += int64(churn)
		a.traffic.Held = 20_000
	}
	scope := Scope{Topics: ">", Traffic: []Traffic{a.traffic}, Now: a.now}
	scope.Advertised = append(scope.Advertised, allOn("t"))
	if flooding := len(a.strategy.Claim(scope)) == 0; flooding != a.flooding {
		a.flooding, a.changes = flooding, append(a.changes, a.now)
	}
}

func (a *autoTopic) run(d time.Duration, offered, churn, own float64) {
	for range d / time.Second {
		a.second(offered, churn, own)
	}
}

func TestAutoFollowsTheTraffic(t *testing.T) {
	for name, test := range map[string]struct {
		offered, own float64
		within       time.Duration
	}{
		"its own subscribers calm down too": {10_000, 0.1, time.Minute},
		"the events grow":                   {500_000, 0, time.Minute},
		"it has nothing to go by":           {10_000, 0, 15 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			var a autoTopic
			if a.run(time.Minute, 100_000, 10_000, test.own); len(a.changes) != 0 {
				t.Fatal("it flooded a topic whose filters pay")
			}
			if a.run(time.Minute, 10_000, 100_000, test.own); !a.flooding {
				t.Fatal("it kept its claim under churn")
			}
			if a.run(test.within, test.offered, 0, test.own); a.flooding || len(a.changes) != 2 {
				t.Errorf("flooding is %v after %d changes; want it to have claimed again", a.flooding, len(a.changes))
			}
		})
	}
}

func TestAutoDoesNotFlap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, churn := range map[string]func(second int) float64{
		"at the break-even point": func(int) float64 { return 90_000 * 2 * random.Float64() },
		"in ten-second waves":     func(second int) float64 { return float64(second / 10 % 2 * 400_000) },
	} {
		var a autoTopic
		for second := range 6 * 3600 {
			a.second(100_000, churn(second), 0.1)
		}
		// Holds that double from 5 s reach an hour in ten changes.
		if len(a.changes) == 0 || len(a.changes) > 16 {
			t.Errorf("%s: %d changes in six hours, want 1 to 16", name, len(a.changes))
		}
	}
}
