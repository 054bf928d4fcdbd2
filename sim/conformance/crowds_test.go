package conformance

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/sim/network"
)

// crowdSize is more than a home hides or reveals in its first three pieces.
const crowdSize = 240

// addCrowd gives one home many narrow filters, wide ones that come and go over them, and long lists.
// Events follow each change closely, while it is still being made a piece at a time.
func (g *generator) addCrowd(home int, span time.Duration) {
	subscribe := func(text string, from, until time.Duration) {
		g.plan.Subscriptions = append(g.plan.Subscriptions, network.Subscription{Home: home, Filter: on("crowd", text), From: from, Until: until})
	}
	for id := range crowdSize {
		subscribe(fmt.Sprintf("id == %d", id), g.within(100*ms), 0)
	}
	for range 4 {
		list := strings.ReplaceAll(fmt.Sprint(g.Perm(2 * crowdSize)[:crowdSize+g.IntN(crowdSize)]), " ", ",")
		from := 200*ms + g.within(span)
		until := from + 1 + g.within(pick(g.Rand, ms/20, time.Second))
		subscribe(pick(g.Rand, "", fmt.Sprintf("id >= %d", g.IntN(crowdSize/2)), "id in "+list), from, until)
		for range 100 {
			g.plan.Events = append(g.plan.Events, network.Event{
				Event: event.Event{Topic: "crowd", Body: fmt.Appendf(nil, `{"id": %d}`, g.IntN(crowdSize))},
				At:    pick(g.Rand, from, until, until) + g.within(pick(g.Rand, 5*ms, 60*ms)), Publisher: g.IntN(len(g.plan.Publishers)),
			})
		}
	}
}

// The other searches have too few filters at a home for any change to need a second piece.
func TestFaultSearchAmongCrowds(t *testing.T) {
	slow(t)
	for seed := range *seeds / 5 {
		tr := seededTrial(seed + 1)
		g := &generator{Rand: rand.New(rand.NewPCG(seed, 2)), plan: tr.plan}
		g.addCrowd(tr.plan.Subscriptions[0].Home, 2*time.Second)
		if faults := tr.faults(run(t, g.plan)); len(faults) > 0 {
			t.Errorf("seed %d, %s: %d faults, the first: %s", seed+1, tr.weather.name, len(faults), faults[0])
		}
	}
}
