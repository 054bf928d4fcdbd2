//go:build browser

package browsertest

import (
	"fmt"
	"slices"
	"testing"

	"github.com/siftbus/siftbus/broker/auth"
	"github.com/siftbus/siftbus/broker/brokertest"
	"github.com/siftbus/siftbus/broker/config"
	"github.com/siftbus/siftbus/client"
)

func TestTheOverlayIsDrawnAndAKilledBrokerIsUnreachable(t *testing.T) {
	overlay := brokertest.New(t)
	a, _, c := overlay.Start("a"), overlay.Start("b"), overlay.Start("c")
	p := open(t, a)
	p.await(".broker .strong", "a", "b", "c")
	p.await(".link:not(.down) .strong", "0/s", "0/s", "0/s")

	brokertest.Subscribe(t, brokertest.Dial(t, c), "t", "k < 2")
	brokertest.Publish(t, brokertest.Dial(t, a), "t", 0, 1001)
	p.await(`.link[data-between="a c"] .saving`, "79% saved")
	p.await(`.link[data-between="a b"] .saving`, "100% saved")

	c.Close()
	p.await(".broker.unreachable text", "c", "unreachable")
	p.await("#members .state", "reachable", "reachable", "unreachable")
}

func TestATypedFilterShowsItsErrorAndThenOnlyItsMatches(t *testing.T) {
	b := brokertest.New(t).Start("a")
	p := open(t, b)
	p.enter("#filter", `s != "😀" AND k == 3`)
	p.await("#underlay mark", "AND")
	p.awaitPart("#problem", "&&")

	p.enter("#filter", "k == 3")
	p.awaitPart("#listening", "listening")
	p.await("#problem", "")
	brokertest.Publish(t, brokertest.Dial(t, b), "t", 0, 20)
	p.enter("#publish-body", `{"k":3,"n":12345678901234567890.10}`)
	p.MustElement("#publish button").MustClick()
	p.await("#events code", `{"k":3,"n":12345678901234567890.10}`, `{"n":13,"k":3}`, `{"n":3,"k":3}`)
	p.await("#receipt", "Published 1 event.")
}

func TestMarkupStaysText(t *testing.T) {
	b := brokertest.New(t).Start("a")
	p, c := open(t, b), brokertest.Dial(t, b)
	const markup = `<img src=x onerror='document.title=1'><i>x</i>`
	filter, body := fmt.Sprintf("$key == %q", markup), fmt.Sprintf(`{%q:%q}`, markup, markup)
	p.enter("#filter", filter)
	p.awaitPart("#listening", "listening")
	publish(t, c, client.Event{Topic: "t", Key: []byte(markup), Body: []byte(body)})
	publish(t, c, client.Event{Topic: "t", Key: []byte(markup), Body: []byte(markup), Raw: true})
	p.await("#events code", markup, body)
	p.await("#events small span", "t · "+markup, "t · "+markup)
	p.awaitPart("#subscriptions", filter)
	if made := p.texts("main img, main i"); len(made) > 0 {
		t.Errorf("%d elements came from events", len(made))
	}
}

func TestTheConsoleAsksForAToken(t *testing.T) {
	const token = "a-token-for-the-console"
	p := open(t, brokertest.New(t).Start("a", func(c *config.Config) {
		c.Tokens = []config.Token{{Name: "admin", Token: token, Claims: auth.Claims{Inspect: true}}}
	}))
	p.await("#connection", "locked")
	p.enter("#token", token)
	reloaded := p.MustWaitNavigation()
	p.MustElement("#sign-in button").MustClick()
	reloaded()
	p.await(".broker .strong", "a")
}

func TestAnEventSourceResumesWithNothingLost(t *testing.T) {
	overlay, data := brokertest.New(t), t.TempDir()
	store := overlay.Start("store", func(c *config.Config) {
		c.Durable, c.Kafka.Brokers, c.Data = []string{"t"}, []string{config.EmbeddedKafka}, data
	})
	home, c := overlay.Start("home"), brokertest.Dial(t, store)
	p := open(t, home)
	p.MustEval(`() => {
		const log = (kind, text) => document.body.append(Object.assign(document.createElement("p"), {className: kind, textContent: text}));
		const source = new EventSource("/v1/topics/t?filter=" + encodeURIComponent("k % 2 == 0"));
		source.onmessage = e => log("got", JSON.parse(e.data).n);
		for (const name of ["subscribed", "gap"]) source.addEventListener(name, () => log("told", name));
	}`)
	var want []string
	for n := 0; n < 300; n += 2 {
		want = append(want, fmt.Sprint(n))
	}
	arrived := func(count int) func() bool { return func() bool { return len(p.texts(".got")) >= count } }

	p.await(".told", "subscribed")
	brokertest.Publish(t, c, "t", 0, 100)
	brokertest.Eventually(t, "the first events arrive", arrived(50))
	home.Close()
	brokertest.Publish(t, c, "t", 100, 200)
	overlay.Restart(home)
	p.await(".told", "subscribed", "subscribed")
	brokertest.Publish(t, c, "t", 200, 300)
	brokertest.Eventually(t, "all events arrive", arrived(150))
	slices.Sort(want)
	if got := slices.Sorted(slices.Values(p.texts(".got"))); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestGroupsAreListed(t *testing.T) {
	data := t.TempDir()
	b := brokertest.New(t).Start("a", func(c *config.Config) {
		c.Durable, c.Kafka.Brokers, c.Data = []string{"orders"}, []string{config.EmbeddedKafka}, data
	})
	brokertest.Subscribe(t, brokertest.Dial(t, b), "orders", "", client.Group("packers"))
	open(t, b).await("#groups td:nth-child(-n+4)", "packers", "orders", "stable", "1")
}
