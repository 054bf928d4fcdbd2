package main

import (
	"crypto/tls"
	"net"
	"time"

	"github.com/nats-io/nats.go"
)

// natsLead keeps what a subscriber has yet to read at about half of the 64 MiB at which the server
// cuts it off.
const natsLead = 150_000

// natsServer is a process of the version in go.mod.
type natsServer struct {
	*lab
	address string
	tls     *tls.Config // nil if it has none
}

func startNATS(l *lab, flags ...string) *natsServer {
	s := &natsServer{lab: l, address: l.freeAddresses(1)[0]}
	host, port, _ := net.SplitHostPort(s.address)
	binary := l.output(command("go", "tool", "-n", "nats-server"))
	l.serve(binary, append([]string{"--addr", host, "--port", port}, flags...)...)
	return s
}

func startNATSCluster(l *lab, size int) (servers []*natsServer) {
	routes := l.freeAddresses(size)
	for _, route := range routes {
		servers = append(servers, startNATS(l, "--cluster_name", "bench", "--cluster", "nats://"+route, "--routes", "nats://"+routes[0]))
	}
	return servers
}

type natsConnection struct {
	*lab
	conn *nats.Conn
}

func (s *natsServer) connect() natsConnection {
	options := []nats.Option{
		nats.NoReconnect(),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { s.fail(err) }),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				s.fail(err)
			}
		}),
	}
	if s.tls != nil {
		options = append(options, nats.Secure(s.tls))
	}
	conn, err := nats.Connect(s.address, options...)
	s.must(err)
	s.atEnd(conn.Close)
	return natsConnection{s.lab, conn}
}

func (c natsConnection) subscribe(subject string, deliver func(body []byte)) {
	s, err := c.conn.Subscribe(subject, func(m *nats.Msg) { deliver(m.Data) })
	c.must(err)
	c.must(s.SetPendingLimits(-1, -1))
	c.flush()
}

// awaitKnownAt waits until the subscriptions so far have reached another server of the cluster.
func (c natsConnection) awaitKnownAt(other *natsServer) {
	probe, asker := nats.NewInbox(), other.connect()
	_, err := c.conn.Subscribe(probe, func(m *nats.Msg) { _ = m.Respond(nil) })
	for c.must(err); ; time.Sleep(10 * time.Millisecond) {
		if _, err := asker.conn.Request(probe, nil, time.Second); err == nil {
			return
		}
		c.must(nil)
	}
}

func (c natsConnection) publish(subject string, body []byte) {
	if err := c.conn.Publish(subject, body); err != nil {
		c.must(err)
	}
}

func (c natsConnection) flush() { c.must(c.conn.FlushTimeout(time.Minute)) }

// flow returns one that is published at this server.
func (s *natsServer) flow(f *feed) *flow {
	w := newFlow(s.lab, f)
	w.publisher, w.lead = s.connect(), natsLead
	return w
}
