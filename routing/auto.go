package routing

import (
	"math"
	"time"
)

// Auto is advertisement that floods a topic while its filters cost more than they save, which is
// when subscriptions come and go faster than events are published.
//
// For each topic it adds up its regret: the bytes that the other choice would have saved. It
// changes over once that is more than the change would cost, and waits twice as long before each
// further change, so a topic near the break-even point soon stays put.
var Auto = register("auto", func(Rule) Strategy { return &auto{} })

const (
	autoFirstHold   = 5 * time.Second
	autoLongestHold = time.Hour
	// autoMemory is about how far back a claimed topic's rates look.
	autoMemory = 10 * time.Second
	// autoFade is how many holds it takes a flooded topic to halve its estimate of the churn, which
	// it can no longer see. So it tries claiming again in the end.
	autoFade = 30
	// autoLeastRegret keeps a trickle from changing anything.
	autoLeastRegret = 8 << 10
	// autoOwnSample is how much churn of its own a broker needs, to take it as a sample of all.
	autoOwnSample = 8 << 10
)

type auto struct {
	entryMatches
	Metered
	accounts map[[2]string]*account // by the advertisement's topic and filter
}

func (a *auto) Claim(s Scope) (regions []Region) {
	accounts := make(map[[2]string]*account, len(s.Advertised))
	for i, f := range s.Advertised {
		key := [2]string{f.Topic(), f.Text()}
		if accounts[key] != nil {
			continue
		}
		acc := a.accounts[key]
		if acc == nil || s.Traffic[i].Offered < acc.seen.Offered || s.Traffic[i].Churn < acc.seen.Churn {
			acc = &account{seen: s.Traffic[i], seenAt: s.Now, since: s.Now}
		}
		if accounts[key] = acc; !acc.floods(s.Traffic[i], s.Now) {
			regions = append(regions, Region{Filter: f})
		}
	}
	a.accounts = accounts
	return regions
}

// account is what one advertisement has cost and spared.
type account struct {
	flooding bool
	since    time.Time
	hold     time.Duration
	regret   float64

	seen   Traffic
	seenAt time.Time
	// What it saw while it last claimed: fading sums, and the cost of fetching the filters again.
	seconds, offered, spared, churn, ownChurn, held float64
}

// floods brings the account up to date, and decides.
func (acc *account) floods(t Traffic, now time.Time) bool {
	seconds := now.Sub(acc.seenAt).Seconds()
	offered, ownChurn := float64(t.Offered-acc.seen.Offered), float64(t.OwnChurn-acc.seen.OwnChurn)
	if acc.flooding {
		acc.regret += acc.wouldSpare(offered) - acc.wouldChurn(seconds, ownChurn, now)
	} else {
		spared, churn := float64(t.Spared-acc.seen.Spared), float64(t.Churn-acc.seen.Churn)
		acc.regret += churn - spared
		keep := math.Exp(-seconds / autoMemory.Seconds())
		acc.seconds, acc.offered, acc.spared = acc.seconds*keep+seconds, acc.offered*keep+offered, acc.spared*keep+spared
		acc.churn, acc.ownChurn, acc.held = acc.churn*keep+churn, acc.ownChurn*keep+ownChurn, float64(t.Held)
	}
	acc.regret, acc.seen, acc.seenAt = max(acc.regret, 0), t, now

	if spell := now.Sub(acc.since); acc.regret > acc.held+autoLeastRegret && spell >= acc.hold {
		if spell > 2*autoLongestHold {
			acc.hold = 0
		}
		acc.flooding, acc.since, acc.regret = !acc.flooding, now, 0
		acc.hold = min(max(2*acc.hold, autoFirstHold), autoLongestHold)
	} else {
		// Old regret must not outvote what happens while a hold runs out.
		acc.regret = min(acc.regret, 2*(acc.held+autoLeastRegret))
	}
	return acc.flooding
}

func (acc *account) wouldSpare(offered float64) float64 {
	if acc.offered == 0 {
		return offered
	}
	return offered * acc.spared / acc.offered
}

// wouldChurn guesses at the updates that a flooding broker is not sent.
func (acc *account) wouldChurn(seconds, ownChurn float64, now time.Time) float64 {
	share := seconds / max(acc.seconds, 1)
	if acc.ownChurn >= autoOwnSample {
		share = ownChurn / acc.ownChurn
	}
	return acc.churn * share * math.Exp2(-now.Sub(acc.since).Seconds()/(autoFade*acc.hold.Seconds()))
}
