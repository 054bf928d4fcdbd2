package web_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/siftbus/siftbus/broker/auth"
	"github.com/siftbus/siftbus/broker/brokertest"
	"github.com/siftbus/siftbus/broker/config"
)

func TestEveryFormOfBodyIsPublished(t *testing.T) {
	s := start(t)
	events := s.subscribe(filtered("t", "n > 0"))
	for _, body := range []string{
		"{\"n\":1.50}\n{\"n\":0}\n{\"n\":2}\n",
		"\xef\xbb\xbf{\"n\":1.50}\r\n\r\n{\"n\":0}\r\n{\"n\":2}",
		"[\n{\r\n  \"n\":1.50\r\n},\n{\"n\":0}, {\"n\":2}]",
		"{\n\"n\":1.50\n}{\"n\":0}\n{\n\"n\":2\n}",
	} {
		if a := s.post("t", body, "Content-Type", "application/x-www-form-urlencoded"); a.Status != 200 || a.Accepted != 3 {
			t.Fatalf("%q: %+v", body, a)
		}
		events.expect(`{"n":1.50}`, `{"n":2}`)
	}
}

func TestALargeBodyArrivesInOrderAtAnotherBroker(t *testing.T) {
	overlay := brokertest.New(t)
	a, b := visit(t, overlay.Start("a")), overlay.Start("b")
	sub := brokertest.Subscribe(t, brokertest.Dial(t, b), "t", "k == 3")
	var body strings.Builder
	const count = 60_000
	for n := range count {
		fmt.Fprintf(&body, `{"n":%d,"k":%d,"pad":%q}`+"\n", n, n%10, strings.Repeat("x", 150))
	}
	if got := a.post("t", body.String()); got.Status != 200 || got.Accepted != count {
		t.Fatalf("%+v", got)
	}
	brokertest.Expect(t, sub, 3, count, 10)
}

func TestALineIsSentWhenItArrives(t *testing.T) {
	s := start(t)
	events := s.subscribe("t")
	body, feed := io.Pipe()
	answered := make(chan answer)
	go func() { answered <- s.decode(s.request(http.MethodPost, "/v1/topics/t", body)) }()
	for n := range 200 { // more batches than may be unanswered
		fmt.Fprintf(feed, "{\"n\":%d}\n", n)
		events.expect(fmt.Sprintf(`{"n":%d}`, n))
	}
	fmt.Fprintln(feed, "oops")
	if a := <-answered; a.Status != 400 || a.Accepted != 200 || a.Line != 201 {
		t.Fatalf("with the body still open: %+v", a)
	}
	feed.Close()
}

func TestTheEnvelopeComesFromTheQuery(t *testing.T) {
	s := start(t)
	events := s.subscribe(filtered("t.*", `$key == "1.50" && $headers.from == "a=b"`) + "&format=event")
	s.publish("t.x?key=device.id&header=from%3Da%3Db&advertise=true&ack=none", `{"device":{"id":1.5}} {"device":{"id":1.50}}`)
	var got struct {
		ID, Topic, Key string
		Headers        map[string]string
		Body           json.RawMessage
	}
	if err := json.Unmarshal([]byte(events.next().data), &got); err != nil {
		t.Fatal(err)
	}
	if got.ID == "" || got.Topic != "t.x" || got.Key != "1.50" || got.Headers["from"] != "a=b" || string(got.Body) != `{"device":{"id":1.50}}` {
		t.Fatalf("%+v", got)
	}
}

func TestBadPublishesAreExplained(t *testing.T) {
	s := start(t, func(c *config.Config) { c.Limits.EventSize, c.Limits.EventDepth = 100, 3 })
	for _, c := range []struct {
		path, body             string
		status, accepted, line int
		says                   string
	}{
		{"t", "{}\n{}\n{\"a\":}\n{}\n", 400, 2, 3, "line 3"},
		{"t", "a,b\n1,2\n", 400, 0, 1, "CSV"},
		{"t", "{}\n{\"a\":\"" + strings.Repeat("x", 4<<20) + "\"}", 413, 1, 2, "100 bytes"},
		{"t?header=h%3D" + strings.Repeat("x", 99), "{}", 413, 0, 1, "100 bytes"},
		{"t", `{"a":[[[1]]]}`, 400, 0, 1, "3"},
		{"t?key=a", "{}\n{\"a\":[]}", 400, 1, 2, "string or a number"},
		{"t?ack=durable", "{}", 400, 0, 1, "live topic"},
		{"t?ack=maybe", "{}", 400, 0, 0, "routed"},
		{"t?header=h", "{}", 400, 0, 0, "NAME=VALUE"},
		{"t?advertise=a%3D1", "{}", 400, 0, 1, "=="},
		{"t?kee=a", "{}", 400, 0, 0, "kee"},
		{"t.*", "{}", 400, 0, 0, "topic"},
		{"t/u", "{}", 400, 0, 0, "topic"},
		{"", "{}", 400, 0, 0, "topic"},
	} {
		if a := s.post(c.path, c.body); a.Status != c.status || a.Accepted != c.accepted || a.Line != c.line || !strings.Contains(a.Error, c.says) {
			t.Errorf("%.40s with %.40q: %+v", c.path, c.body, a)
		}
	}
}

func TestRefusedEventsAreListedAndTheRestGoOn(t *testing.T) {
	s := start(t, tokens(map[string]auth.Claims{
		"acme": {Publish: all, Filter: `tenant == "acme"`}, "slow": {Publish: all, MaxRate: 0.001},
	}))
	a := s.post("t", "{\"tenant\":\"acme\"}\n\n{\"tenant\":\"other\"}\n{\"tenant\":\"acme\"}\n"+strings.Repeat("{}\n", 500), bearer("acme")...)
	if a.Status != 403 || a.Accepted != 2 || a.Refused != 501 || len(a.Refusals) != 100 || a.Refusals[0].Line != 3 || a.Refusals[1].Line != 5 {
		t.Errorf("%+v", a)
	}
	if a := s.post("t", "{}{}{}", bearer("slow")...); a.Status != 429 || a.Accepted != 1 || a.Refused != 2 {
		t.Errorf("%+v", a)
	}
}

func TestASkippedHomeIsNamed(t *testing.T) {
	overlay := brokertest.New(t, brokertest.Strategy("flooding"))
	a, b := visit(t, overlay.Start("a")), overlay.Start("b")
	b.Close()
	if got := a.post("t", "{}"); got.Status != 200 || got.Accepted != 1 || !slices.Equal(got.Skipped, []string{"b"}) {
		t.Fatalf("%+v", got)
	}
}

func TestDrainingEndsStreamsAndAnswersUploads(t *testing.T) {
	s := start(t)
	events := s.subscribe("t")
	body, feed := io.Pipe()
	defer feed.Close()
	answered := make(chan answer)
	go func() {
		a := s.decode(s.request(http.MethodPost, "/v1/topics/t", body))
		feed.Close()
		answered <- a
	}()
	fmt.Fprintln(feed, "{}")
	events.expect("{}")
	s.broker.Drain()
	if a := <-answered; a.Status != 503 || a.Accepted != 1 {
		t.Errorf("%+v", a)
	}
	last := events.next()
	if last.name == "draining" { // a lone broker may end the stream first
		last = events.next()
	}
	if last.name != "end" || !strings.Contains(last.data, "shutting down") {
		t.Errorf("the stream ended with %q", last)
	}
}
