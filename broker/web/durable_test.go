package web_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/siftbus/siftbus/broker/brokertest"
	"github.com/siftbus/siftbus/broker/config"
)

func durable(t *testing.T, topics ...string) brokertest.Option {
	data := t.TempDir()
	return func(c *config.Config) {
		c.Durable, c.Kafka.Brokers, c.Data = topics, []string{config.EmbeddedKafka}, data
	}
}

func TestADurableStreamResumesAtAnyEventOnAnyBroker(t *testing.T) {
	overlay := brokertest.New(t)
	a, relay := visit(t, overlay.Start("a", durable(t, "t"))), visit(t, overlay.Start("b"))
	beforeAll := a.subscribe("t")
	beforeAll.body.Close()
	var body strings.Builder
	for n := range 60 {
		fmt.Fprintf(&body, `{"n":%d}`, n)
	}
	relay.publish("t?key=n&ack=durable", body.String())

	seen, path := map[int]bool{}, filtered("t", "n % 2 == 0")
	take := func(events *source, count int) string {
		defer events.body.Close()
		for range count {
			var e struct{ N int }
			m := events.next()
			if err := json.Unmarshal([]byte(m.data), &e); err != nil || m.name != "" || seen[e.N] || e.N%2 != 0 {
				t.Fatalf("got %q after %v", m, seen)
			}
			seen[e.N] = true
		}
		return events.lastID
	}
	// As a browser does, it keeps the URL, and adds the header.
	id := take(a.subscribe(path+"&from=earliest"), 7)
	id = take(relay.subscribe(path+"&from=earliest", "Last-Event-ID", id), 13)
	take(a.subscribe(path+"&cursor="+url.QueryEscape(id)), 10)

	clear(seen)
	take(a.subscribe(path, "Last-Event-ID", beforeAll.lastID), 30)
	a.open(path, "Last-Event-ID", "12").notice("gap")
}
