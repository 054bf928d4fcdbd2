package main

import (
	"bufio"
	"bytes"
	"fmt"
	"net/http"
	"net/url"
)

// overHTTP posts JSON Lines, and reads them from one event stream.
func overHTTP(l *lab) (ours, peer trial) {
	f, b := newFeed(l.size(relayEvents), 10), startBroker(l)
	w, address := newFlow(l, f), "http://"+b.http+"/v1/topics/"+topic
	followStream(l, address+"?filter="+url.QueryEscape(everyValue), w.expect(f.all()))
	post := func() {
		response, err := http.Post(address, "application/jsonl", bytes.NewReader(f.lines))
		l.must(err)
		l.readAnswer(response)
	}
	return func() float64 { return w.timeRound(post) }, startNATS(l).relay(f)
}

// longestLine has room for the largest event.
const longestLine = 2 << 20

// followStream returns once the subscription is confirmed. Any later notice is a failure.
func followStream(l *lab, address string, deliver func(body []byte)) {
	response, err := http.Get(address)
	l.must(err)
	l.atEnd(func() { response.Body.Close() })
	lines := bufio.NewScanner(response.Body)
	lines.Buffer(make([]byte, longestLine), longestLine)
	for lines.Scan() && lines.Text() != "event: subscribed" {
	}
	for lines.Scan() && lines.Text() != "" {
	}
	if response.StatusCode != http.StatusOK {
		l.must(fmt.Errorf("%s: %s", address, response.Status))
	}
	go func() {
		for lines.Scan() {
			if body, isData := bytes.CutPrefix(lines.Bytes(), []byte("data: ")); isData {
				deliver(body)
			} else if bytes.HasPrefix(lines.Bytes(), []byte("event:")) {
				l.fail(fmt.Errorf("the stream said %q", lines.Text()))
			}
		}
	}()
}
