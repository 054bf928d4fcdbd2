package workload

import (
	"math"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/siftbus/siftbus/sim/network"
	"github.com/siftbus/siftbus/sim/oracle"
)

const brokers, begin = 20, 2 * time.Second

// fill makes a plan on a ring.
func fill(t *testing.T, change func(*Workload)) network.Plan {
	t.Helper()
	w, plan := Default(), network.Plan{Seed: 7, Brokers: make([]network.Broker, brokers)}
	change(&w)
	var ring [][]int
	for i := range brokers {
		ring = append(ring, []int{(i + 1) % brokers, (i + brokers - 1) % brokers})
	}
	if err := w.Fill(&plan, ring, func(int) (time.Duration, time.Duration) { return time.Second, begin }); err != nil {
		t.Fatal(err)
	}
	return plan
}

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if math.Abs(got-want) > 0.1*want {
		t.Errorf("%s is %v, want about %v", what, got, want)
	}
}

func TestSelectivityAndSize(t *testing.T) {
	plan := fill(t, func(w *Workload) { w.Topics, w.Selectivity, w.Subscriptions, w.EventSize = 1, 0.1, new(50), 32 })
	near(t, "the share that matches", float64(len(slices.Concat(oracle.Scan(plan)...)))/(50*DefaultEvents), 0.1)
	if slices.ContainsFunc(plan.Events, func(e network.Event) bool { return len(e.Body) != 32 }) {
		t.Error("an event is not of the size that was asked for")
	}
}

func TestSkew(t *testing.T) {
	counts := map[string]float64{}
	for _, e := range fill(t, func(w *Workload) { w.Topics, w.Skew = 3, 1 }).Events {
		counts[e.Topic]++
	}
	near(t, "the first topic over the third", counts["sensors.t1"]/counts["sensors.t3"], 3)
}

func TestLocality(t *testing.T) {
	plan, local := fill(t, func(w *Workload) { w.Publishers, w.Locality = 1, 0.6 }), 0.0
	for _, s := range plan.Subscriptions {
		if (s.Home-plan.Publishers[0].Entry+1+brokers)%brokers <= 2 {
			local++
		}
	}
	near(t, "the share beside the publisher", local/DefaultSubscriptions, 0.6+0.4*3/brokers)
}

func TestChurnKeepsTheCount(t *testing.T) {
	plan := fill(t, func(w *Workload) { w.Subscriptions, w.Churn = new(30), 25 })
	if len(plan.Subscriptions) != 30+250 {
		t.Errorf("%d subscriptions, want 280", len(plan.Subscriptions))
	}
	for at := begin; at < begin+11*time.Second; at += 333 * time.Millisecond {
		live := slices.DeleteFunc(slices.Clone(plan.Subscriptions), func(s network.Subscription) bool {
			return s.From > at || s.Until != 0 && s.Until <= at
		})
		if len(live) != 30 {
			t.Errorf("%d subscriptions at %v", len(live), at)
		}
	}
}

func TestPublishersAdvertiseWhatTheyPublish(t *testing.T) {
	for _, test := range []struct {
		topics, publishers, adverts int
		shared                      bool
	}{{10, 4, 10, false}, {3, 8, 8, false}, {3, 4, 12, true}, {1, 99, brokers, false}} {
		plan := fill(t, func(w *Workload) { w.Topics, w.Publishers, w.SharedTopics = test.topics, test.publishers, test.shared })
		type pair struct {
			publisher int
			topic     string
		}
		published, adverts := map[pair]bool{}, 0
		for _, e := range plan.Events {
			published[pair{e.Publisher, e.Topic}] = true
		}
		for i, p := range plan.Publishers {
			for _, f := range p.Advertise {
				adverts++
				delete(published, pair{i, f.Topic()})
			}
		}
		if adverts != test.adverts || len(published) > 0 {
			t.Errorf("%+v: %d advertisements, and none for %v", test, adverts, published)
		}
	}
}

func TestBatches(t *testing.T) {
	batches := map[time.Duration]int{}
	for _, e := range fill(t, func(w *Workload) { w.Batch = 50 }).Events {
		batches[e.At]++
	}
	near(t, "the number of batches", float64(len(batches)), DefaultEvents/50)
}

func TestFilesArePlayedInOrder(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{"a": `[{"n":1},{"n":2}]`, "b": `{"n":3}`, "f": "\ufeffn > 1\r\n\r\nn == 1"} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	plan := fill(t, func(w *Workload) { w.Files, w.Events = []Files{{"x", "a", "f"}, {"y", "b", "f"}}, new(4) })
	var got []string
	for _, e := range plan.Events {
		got = append(got, e.Topic+string(e.Body))
	}
	for _, s := range plan.Subscriptions {
		got = append(got, s.Filter.Topic()+" "+s.Filter.Text())
	}
	want := []string{`x{"n":1}`, `y{"n":3}`, `x{"n":2}`, `x{"n":1}`, "x n > 1", "y n > 1", "x n == 1", "y n == 1"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
