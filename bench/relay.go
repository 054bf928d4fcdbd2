package main

import (
	"crypto/tls"
	"fmt"

	"github.com/siftbus/siftbus/internal/pki"
)

const relayEvents = 2_000_000

// everyValue is a range filter that every event passes.
var everyValue = valueRange(0, 1)

// relay has one publisher and one subscriber.
func relay(l *lab) (ours, peer trial) {
	f, b := newFeed(l.size(relayEvents), 10), startBroker(l)
	l.notes["idle_broker_resident_MB"] = l.residentBytes(b.pid) / 1e6
	return b.relay(f), startNATS(l).relay(f)
}

// relayTLS is relay with TLS on every connection.
func relayTLS(l *lab) (ours, peer trial) {
	authority, err := pki.NewAuthority("bench")
	l.must(err)
	pair, err := authority.Issue("127.0.0.1")
	l.must(err)
	ca, cert, key := l.writeFile("ca.pem", authority.Cert), l.writeFile("cert.pem", pair.Cert), l.writeFile("key.pem", pair.Key)
	roots, err := pki.LoadRoots(ca)
	l.must(err)

	b := startBroker(l, "--config", l.writeFile("broker.yaml", fmt.Appendf(nil, "tls: {ca: %q, cert: %q, key: %q}", ca, cert, key)))
	s := startNATS(l, "--tls", "--tlscert", cert, "--tlskey", key)
	b.tls, s.tls = &tls.Config{RootCAs: roots}, &tls.Config{RootCAs: roots}
	f := newFeed(l.size(relayEvents), 10)
	return b.relay(f), s.relay(f)
}

func (b *broker) relay(f *feed) trial {
	w := b.flow(f)
	b.connect().subscribe(everyValue, w.expect(f.all()))
	return w.rate
}

func (s *natsServer) relay(f *feed) trial {
	w := s.flow(f)
	s.connect().subscribe(topic, w.expect(f.all()))
	return w.rate
}
