package main

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/siftbus/siftbus/client"
)

// broker is a process of ours.
type broker struct {
	*lab
	pid                  int
	listen, gossip, http string
	tls                  *tls.Config // nil if it has none
	topic                string      // that its connections subscribe to
}

// startBroker adds to the default settings only addresses, the profiler's pages and the given flags.
func startBroker(l *lab, flags ...string) *broker {
	free := l.freeAddresses(3)
	b := &broker{lab: l, listen: free[0], gossip: free[1], http: free[2], topic: topic}
	b.pid = l.serve(l.binary(), append([]string{"serve", "--listen", b.listen, "--gossip", b.gossip, "--http", b.http, "--pprof"}, flags...)...)
	l.brokers = append(l.brokers, b)
	return b
}

func (b *broker) get(path string) []byte {
	scheme := "http://"
	if b.tls != nil {
		scheme = "https://"
	}
	web := http.Client{Transport: &http.Transport{TLSClientConfig: b.tls, DisableKeepAlives: true}}
	response, err := web.Get(scheme + b.http + path)
	b.must(err)
	return b.readAnswer(response)
}

func (l *lab) readAnswer(response *http.Response) []byte {
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode/100 != 2 {
		err = fmt.Errorf("%s: %s: %s", response.Request.URL, response.Status, body)
	}
	l.must(err)
	return body
}

// heapBytes is the memory that the broker still uses after collecting its garbage.
func (b *broker) heapBytes() float64 {
	_, figure, _ := bytes.Cut(b.get("/debug/pprof/heap?gc=1&debug=1"), []byte("# HeapAlloc = "))
	var size float64
	_, err := fmt.Fscan(bytes.NewReader(figure), &size)
	b.must(err)
	return size
}

// connection is a client of ours.
type connection struct {
	*lab
	client *client.Client
	topic  string
}

func (b *broker) connect() connection {
	var options []client.Option
	if b.tls != nil {
		options = append(options, client.WithTLS(b.tls))
	}
	c, err := client.Dial(b.ctx, b.listen, options...)
	b.must(err)
	b.atEnd(c.Abort)
	return connection{b.lab, c, b.topic}
}

// subscribe makes any notice a failure.
func (c connection) subscribe(filter string, deliver func(body []byte), options ...client.SubscribeOption) *client.Subscription {
	handler := client.Handler(func(e client.Event, err error) {
		switch {
		case err == nil:
			deliver(e.Body)
		case !errors.Is(err, client.ErrClosed):
			c.fail(err)
		}
	})
	s, err := c.client.Subscribe(c.ctx, c.topic, filter, append(options, handler)...)
	c.must(err)
	return s
}

func (c connection) publish(topic string, body []byte) {
	c.send(client.Event{Topic: topic, Body: body})
}

func (c connection) send(e client.Event) {
	if err := c.client.PublishAsync(c.ctx, e, nil); err != nil {
		c.must(err)
	}
}

func (c connection) flush() { c.must(c.client.Flush(c.ctx)) }

// flow returns one that is published at this broker.
func (b *broker) flow(f *feed) *flow {
	w := newFlow(b.lab, f)
	w.publisher = b.connect()
	return w
}
