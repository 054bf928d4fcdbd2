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
	ledgers map[[2]string]*ledger // by the advertisement's topic and filter
}

func (a *auto) Claim(s Scope) (regions []Region) {
	ledgers := make(map[[2]string]*ledger, len(s.Advertised))
	for i, f := range s.Advertised {
		key := [2]string{f.Topic(), f.Text()}
		if ledgers[key] != nil {
			continue
		}
		l := a.ledgers[key]
		if l == nil || s.Traffic[i].Offered < l.seen.Offered || s.Traffic[i].Churn < l.seen.Churn {
			l = &ledger{seen: s.Traffic[i], seenAt: s.Now, since: s.Now}
		}
		if ledgers[key] = l; !l.floods(s.Traffic[i], s.Now) {
			regions = append(regions, Region{Filter: f})
		}
	}
	a.ledgers = ledgers
	return regions
}

// ledger is the account of one advertisement.
type ledger struct {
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
func (l *ledger) floods(t Traffic, now time.Time) bool {
	seconds := now.Sub(l.seenAt).Seconds()
	offered, ownChurn := float64(t.Offered-l.seen.Offered), float64(t.OwnChurn-l.seen.OwnChurn)
	if l.flooding {
		l.regret += l.wouldSpare(offered) - l.wouldChurn(seconds, ownChurn, now)
	} else {
		spared, churn := float64(t.Spared-l.seen.Spared), float64(t.Churn-l.seen.Churn)
		l.regret += churn - spared
		keep := math.Exp(-seconds / autoMemory.Seconds())
		l.seconds, l.offered, l.spared = l.seconds*keep+seconds, l.offered*keep+offered, l.spared*keep+spared
		l.churn, l.ownChurn, l.held = l.churn*keep+churn, l.ownChurn*keep+ownChurn, float64(t.Held)
	}
	l.regret, l.seen, l.seenAt = max(l.regret, 0), t, now

	if spell := now.Sub(l.since); l.regret > l.held+autoLeastRegret && spell >= l.hold {
		if spell > 2*autoLongestHold {
			l.hold = 0
		}
		l.flooding, l.since, l.regret = !l.flooding, now, 0
		l.hold = min(max(2*l.hold, autoFirstHold), autoLongestHold)
	} else {
		// Old regret must not outvote what happens while a hold runs out.
		l.regret = min(l.regret, 2*(l.held+autoLeastRegret))
	}
	return l.flooding
}

func (l *ledger) wouldSpare(offered float64) float64 {
	if l.offered == 0 {
		return offered
	}
	return offered * l.spared / l.offered
}

// wouldChurn guesses at the updates that a flooding broker is not sent.
func (l *ledger) wouldChurn(seconds, ownChurn float64, now time.Time) float64 {
	share := seconds / max(l.seconds, 1)
	if l.ownChurn >= autoOwnSample {
		share = ownChurn / l.ownChurn
	}
	return l.churn * share * math.Exp2(-now.Sub(l.since).Seconds()/(autoFade*l.hold.Seconds()))
}
