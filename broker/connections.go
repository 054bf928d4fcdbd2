package broker

import (
	"net"
	"sync/atomic"
)

// spareConnections are accepted past the limit: for other brokers and probes, and so that a
// client can be told why it is refused. Past those too, a connection is closed at once.
const spareConnections = 1024

// limitConnections counts a listener's open connections.
func (b *Broker) limitConnections(listener net.Listener) net.Listener {
	return limitedListener{listener, b}
}

type limitedListener struct {
	net.Listener
	broker *Broker
}

func (l limitedListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if l.broker.connections.Add(1) <= int64(l.broker.config.Limits.Connections+spareConnections) {
			return &countedConn{TCPConn: conn.(*net.TCPConn), broker: l.broker}, nil
		}
		l.broker.connections.Add(-1)
		_ = conn.Close()
	}
}

// countedConn embeds the TCP connection itself, so that gRPC can still wait on its socket without
// holding a buffer.
type countedConn struct {
	*net.TCPConn
	broker *Broker
	closed atomic.Bool
}

func (c *countedConn) Close() error {
	if !c.closed.Swap(true) {
		c.broker.connections.Add(-1)
	}
	return c.TCPConn.Close()
}
