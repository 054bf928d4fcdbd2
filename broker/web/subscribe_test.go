package web_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/siftbus/siftbus/broker/brokertest"
	"github.com/siftbus/siftbus/broker/config"
	"github.com/siftbus/siftbus/client"
)

func TestBadSubscriptionsAreExplained(t *testing.T) {
	s := start(t)
	for path, want := range map[string]answer{
		filtered("t", "a > 1 &&\n  b = 2"): {Code: "bad_filter", Line: 2, Column: 5},
		"t..u":                             {Code: "bad_topic"},
		"t?filtr=a":                        {Code: "bad_request"},
		"t?filter=a&&b":                    {Code: "bad_request"},
		"t?filter=a%zz":                    {Code: "bad_request"},
		"t?filter=a&filter=b":              {Code: "bad_request"},
		"t?format=xml":                     {Code: "bad_request"},
		"t?from=earliest":                  {Code: "bad_request"},
		"t?latest=perhaps":                 {Code: "bad_request"},
	} {
		a := s.decode(s.request(http.MethodGet, "/v1/topics/"+path, nil))
		if a.Status != 400 || a.Code != want.Code || a.Line != want.Line || a.Column != want.Column || a.Error == "" {
			t.Errorf("%s: %+v", path, a)
		}
	}
	if a := s.decode(s.request(http.MethodGet, "/nothing", nil)); a.Status != 404 {
		t.Errorf("%+v", a)
	}
	if a := s.decode(s.request(http.MethodDelete, "/v1/topics/t", nil)); a.Status != 405 {
		t.Errorf("%+v", a)
	}
	if warned := s.open(filtered("t", "city == Oslo")).notice("subscribed"); !strings.Contains(warned, "Oslo") {
		t.Errorf("no warning in %s", warned)
	}
}

func TestNoEventForgesAField(t *testing.T) {
	s := start(t)
	bodies, envelopes, c := s.subscribe("t"), s.subscribe("t?format=event"), brokertest.Dial(t, s.broker)
	for _, forged := range []string{"x\n\nevent: gap\ndata: {}", "x\rid: 7\r\r"} {
		e := client.Event{Topic: "t", Raw: true, Body: []byte(forged), Key: []byte(forged)}
		e.ID.Given = forged
		if err := c.PublishAsync(t.Context(), e, nil); err != nil {
			t.Fatal(err)
		}
		bodies.expect(strconv.Quote(forged))
		var got struct{ ID, Key, Body string }
		if err := json.Unmarshal([]byte(envelopes.next().data), &got); err != nil || got.Body != forged || got.Key != forged || got.ID != forged {
			t.Errorf("%+v, %v", got, err)
		}
	}
	s.publish("t?raw", "event: gap\n\n <b>\n")
	bodies.expect("event: gap", "", " <b>")
}

func TestReconnectingToALiveTopicStartsWithAGap(t *testing.T) {
	s := start(t)
	first := s.subscribe("t")
	if first.lastID == "" {
		t.Fatal("with no id before the first event, a browser would reconnect in silence")
	}
	again := s.open("t", "Last-Event-ID", first.lastID)
	again.notice("gap")
	again.notice("subscribed")
	s.publish("t", "{}")
	again.expect("{}")
}

func TestAnIdleStreamHasHeartbeats(t *testing.T) {
	events := start(t, func(c *config.Config) { c.Heartbeat = config.Duration(10 * time.Millisecond) }).subscribe("t")
	for _, want := range []string{": heartbeat", "", ": heartbeat"} {
		if !events.lines.Scan() || events.lines.Text() != want {
			t.Fatalf("got %q, want %q", events.lines.Text(), want)
		}
	}
}

func TestALostBrokerIsANotice(t *testing.T) {
	overlay := brokertest.New(t)
	a, b := visit(t, overlay.Start("a")), visit(t, overlay.Start("b"))
	events := a.subscribe("t")
	b.publish("t", "{}")
	events.expect("{}")
	b.broker.Close()
	if data := events.notice("unreachable"); !strings.Contains(data, `"brokers":["b"]`) {
		t.Error(data)
	}
}

func TestASlowReaderOfLatestIsNotStale(t *testing.T) {
	s := start(t)
	events := s.subscribe("t?latest=true")
	const count, keys = 20_000, 4
	pad := strings.Repeat("x", 1000)
	for n := 0; n < count; { // in many requests, so that the stream has every chance to take them
		var body strings.Builder
		for end := n + 20; n < end; n++ {
			fmt.Fprintf(&body, `{"n":%d,"k":%d,"pad":%q}`+"\n", n, n%keys, pad)
		}
		s.publish("t?key=k", body.String())
	}
	read := 0
	for newest := 0; newest < keys; read++ {
		var body struct{ N int }
		if err := json.Unmarshal([]byte(events.next().data), &body); err != nil {
			t.Fatal(err)
		}
		if body.N >= count-keys {
			newest++
		}
	}
	if read > count/20 {
		t.Errorf("%d stale events came before the newest", read)
	}
}

func TestReadersThatLeaveOrLoseTheirTokenAreLetGo(t *testing.T) {
	overlay := brokertest.New(t)
	s := visit(t, overlay.Start("a", tokens(grants)))
	s.subscribe("t", bearer("reader")...).body.Close()
	brokertest.Eventually(t, "the reader that left is forgotten", func() bool { return s.broker.Status().Subscriptions == 0 })

	s.subscribe("t", bearer("reader")...)
	s.publish("t", strings.Repeat(`{"pad":"`+strings.Repeat("x", 100_000)+`"}`, 200), bearer("admin")...)
	if s.broker.Status().QueuedBytes == 0 {
		t.Fatal("the reader has not stalled")
	}
	if err := s.broker.Reload(overlay.Config("a", tokens(grants), func(c *config.Config) { c.Join, c.Tokens = nil, nil })); err != nil {
		t.Fatal(err)
	}
	brokertest.Eventually(t, "the stalled reader is forgotten", func() bool { return s.broker.Status().Subscriptions == 0 })
}

func TestAFullBrokerRefusesButLetsABrowserTryAgain(t *testing.T) {
	s := start(t, func(c *config.Config) { c.Limits.Connections = 1 })
	s.subscribe("t")
	if a := s.post("t", "{}"); a.Status != 503 || !strings.Contains(a.Error, "1 connections") {
		t.Errorf("%+v", a)
	}
	if a := s.decode(s.request(http.MethodGet, "/v1/topics/t", nil)); a.Status != 503 {
		t.Errorf("%+v", a)
	}
	s.open("t", "Accept", "text/event-stream", "Last-Event-ID", "4").notice("end")
}

func TestFiveThousandStreamsEachGetTheirOwn(t *testing.T) {
	count := 5000
	if testing.Short() {
		count = 500
	}
	s := start(t)
	conns, sources := make([]net.Conn, count), make([]*source, count)
	var body strings.Builder
	for n := range count {
		conn, err := net.Dial("tcp", s.broker.HTTPAddress())
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(2 * time.Minute))
		fmt.Fprintf(conn, "GET /v1/topics/%s HTTP/1.1\r\nHost: localhost\r\n\r\n", filtered("t", fmt.Sprintf("n == %d || last", n)))
		fmt.Fprintf(&body, "{\"n\":%d}\n", n)
		conns[n] = conn
	}
	for n, conn := range conns {
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		if err != nil {
			t.Fatal(err)
		}
		sources[n] = &source{T: t, lines: bufio.NewScanner(response.Body)}
		sources[n].notice("subscribed")
	}
	s.publish("t", body.String()+`{"last":true}`)
	for n, events := range sources {
		events.expect(fmt.Sprintf(`{"n":%d}`, n), `{"last":true}`)
	}
}
