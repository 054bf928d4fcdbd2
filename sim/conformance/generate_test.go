package conformance

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter"
	"github.com/siftbus/siftbus/routing"
	"github.com/siftbus/siftbus/sim/network"
)

const ms = time.Millisecond

// generator builds a random plan.
type generator struct {
	*rand.Rand
	graph
	plan   network.Plan
	policy func(*rand.Rand) routing.Policy
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func (g *generator) within(d time.Duration) time.Duration { return time.Duration(g.Int64N(int64(d))) }

func (g *generator) anyBroker() int { return g.IntN(len(g.brokers)) }

var (
	topics   = []string{"air.oslo", "air.rome", "sea.oslo", "sea.deep.cold", "news"}
	patterns = append([]string{">", "air.*", "*.oslo", "sea.>"}, topics...)
	fieldX   = event.BodyPath("x")
	fieldK   = event.BodyPath("k")
)

type mix struct {
	name   string
	policy func(*rand.Rand) routing.Policy
}

// mixes are the ways of giving brokers their policies. The first are the same on every broker.
var mixes = func() (mixes []mix) {
	for _, rule := range rules() {
		name := rule.Strategy
		if rule.Cells.Field != nil {
			name += " by " + rule.Cells.String()
		}
		mixes = append(mixes, mix{name, func(*rand.Rand) routing.Policy { return routing.Policy{rule} }})
	}
	return append(mixes,
		mix{"mixed by broker", func(r *rand.Rand) routing.Policy { return routing.Policy{pick(r, rules()...)} }},
		mix{"mixed by topic", func(r *rand.Rand) (policy routing.Policy) {
			for range r.IntN(4) {
				rule := pick(r, rules()...)
				rule.Topics = pick(r, patterns...)
				policy = append(policy, rule)
			}
			return policy
		}})
}()

func rules() (rules []routing.Rule) {
	for _, strategy := range routing.Strategies() {
		rules = append(rules, routing.Uniform(strategy)...)
	}
	for _, cells := range []routing.Cells{{Field: fieldK, Hashed: 5}, {Field: fieldX, Cuts: []float64{25, 50, 75}}} {
		rules = append(rules, routing.Rule{Topics: event.AllTopics, Strategy: routing.Rendezvous, Cells: cells})
	}
	return rules
}

func newGenerator(r *rand.Rand, shape graph, m mix) *generator {
	g := &generator{Rand: r, graph: shape, policy: m.policy}
	budget, idle := pick(r, 0, 0, 1, 4), pick(r, 0, time.Second)
	for i := range g.brokers {
		b := &g.brokers[i]
		b.Policy, b.FilterBudget, b.IdleAfter = m.policy(r), budget, idle
	}
	wires, longest := map[edge]network.Wire{}, pick(r, ms, 10*ms, 30*ms)
	for a := range g.brokers {
		for b := range g.brokers {
			wires[edge{a, b}] = network.Wire{Delay: g.within(longest), Bandwidth: pick(r, 0, 125e6, 1e6)}
		}
	}
	g.plan = network.Plan{
		Seed: r.Uint64(), Brokers: g.brokers, Jitter: pick(r, 0, ms, 10*ms), GossipDelay: pick[time.Duration](r, 1, 3, 6) * time.Second,
		Wire: func(from, to int) network.Wire { return wires[edge{from, to}] },
	}
	return g
}

func on(pattern, text string) *filter.Filter {
	f, err := filter.MustCompile(text).On(pattern)
	if err != nil {
		panic(err)
	}
	return f
}

func (g *generator) filter() *filter.Filter {
	x, k := g.IntN(10)*10, g.IntN(4)
	return on(pick(g.Rand, patterns...), pick(g.Rand,
		"", "x == nil", `x == "odd"`,
		fmt.Sprintf("x > %d", x), fmt.Sprintf("x < %d", x), fmt.Sprintf("x in %d..%d", x, x+30), fmt.Sprintf("x != %d", x),
		fmt.Sprintf(`k == "k%d"`, k), fmt.Sprintf(`k in ["k%d", 7]`, k), fmt.Sprintf(`k startsWith "k" && !(x >= %d)`, x),
		fmt.Sprintf(`k == "k%d" || x %% 2 == 0`, k),
	))
}

func (g *generator) event() event.Event {
	x := pick(g.Rand, fmt.Sprint(g.IntN(100)), fmt.Sprint(g.IntN(100)), fmt.Sprint(g.IntN(5)*25), `"odd"`, "null", "49.5")
	k := pick(g.Rand, `"k0"`, `"k1"`, `"k2"`, `"k3"`, "7", "[1]")
	body := pick(g.Rand, `{"x": %[1]s, "k": %[2]s}`, `{"x": %[1]s, "k": %[2]s}`, `{"x": %[1]s, "y": %[2]s}`, `{"y": %[1]s, "k": %[2]s}`)
	return event.Event{Topic: pick(g.Rand, topics...), Body: fmt.Appendf(nil, body, x, k)}
}

// subscribe adds subscriptions on some homes, which begin in a span. Some of them end.
func (g *generator) subscribe(count int, homes []int, span time.Duration) {
	for range count {
		s := network.Subscription{Home: pick(g.Rand, homes...), Filter: g.filter(), From: g.within(span)}
		if g.IntN(3) == 0 {
			s.Until = s.From + 1 + g.within(pick(g.Rand, 50*ms, 5*time.Second))
		}
		g.plan.Subscriptions = append(g.plan.Subscriptions, s)
	}
}

func (g *generator) addPublishers(span time.Duration) {
	for range 2 + g.IntN(3) {
		p := network.Publisher{Entry: g.anyBroker(), Patient: g.IntN(8) == 0}
		if g.IntN(2) == 0 {
			p.Advertise, p.From = []*filter.Filter{g.filter(), g.filter()}, g.within(span)
			p.Until = pick(g.Rand, 0, p.From+g.within(span))
		}
		g.plan.Publishers = append(g.plan.Publishers, p)
	}
}

// publish adds small batches of events in a span.
func (g *generator) publish(batches int, from, span time.Duration) {
	for range batches {
		at, publisher := max(from+g.within(span), 0), g.IntN(len(g.plan.Publishers))
		for range 1 + g.IntN(3) {
			g.plan.Events = append(g.plan.Events, network.Event{Event: g.event(), At: at, Publisher: publisher})
		}
	}
}

// publishThroughout adds events all over a span, and many around each change, where races are.
func (g *generator) publishThroughout(span time.Duration) {
	g.addPublishers(span)
	g.publish(60, 0, span)
	for _, c := range g.plan.Changes {
		g.publish(8, c.At-50*ms, 100*ms)
		g.publish(8, c.At, 400*ms)
	}
}

func (g *generator) change(at time.Duration, kind network.ChangeKind, brokers ...int) *network.Change {
	g.plan.Changes = append(g.plan.Changes, network.Change{At: at, Kind: kind, Brokers: brokers})
	return &g.plan.Changes[len(g.plan.Changes)-1]
}

func (g *generator) all() (brokers []int) {
	for i := range g.brokers {
		brokers = append(brokers, i)
	}
	return brokers
}

func (g *generator) allBut(some []int) []int {
	return slices.DeleteFunc(g.all(), func(b int) bool { return slices.Contains(some, b) })
}

// changePolicies has brokers take new policies from the mix and, if asked, from any other.
func (g *generator) changePolicies(span time.Duration, anyMix bool) {
	for range g.IntN(4) {
		policy := g.policy
		if anyMix {
			policy = pick(g.Rand, mixes...).policy
		}
		g.change(g.within(span), network.SetPolicy, pick(g.Rand, g.all(), []int{g.anyBroker()})...).Policy = policy(g.Rand)
	}
}
