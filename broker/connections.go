package broker

import (
	"net"
	"slices"
	"sync"
	"time"
)

// spareConnections are accepted past the limit: for other brokers and probes, and so that a
// client can be told why it is refused. Past those too, a connection is closed at once.
const spareConnections = 1024

// connections is the open connections of all the listeners. They are not wrapped to learn when
// they close, since gRPC sets timeouts, and Go writes several buffers at once, only on a plain one.
type connections struct {
	mu      sync.Mutex
	all     []*net.TCPConn // with those that have closed since the last count
	counted int
	at      time.Time
}

func (c *connections) count() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.recount()
	return c.counted
}

func (c *connections) recount() {
	c.all = slices.DeleteFunc(c.all, func(conn *net.TCPConn) bool {
		socket, err := conn.SyscallConn()
		return err != nil || socket.Control(func(uintptr) {}) != nil
	})
	c.counted, c.at = len(c.all), time.Now()
}

func (c *connections) add(conn *net.TCPConn, limit int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	// Counting takes a while, so a flood at the limit must not cause it for every connection.
	if n := len(c.all); n >= limit && (n > c.counted || time.Since(c.at) > 100*time.Millisecond) || n > 2*c.counted {
		c.recount()
	}
	if len(c.all) >= limit {
		return false
	}
	c.all = append(c.all, conn)
	return true
}

func (b *Broker) limitConnections(listener net.Listener) net.Listener {
	return limitedListener{listener, &b.connections, b.config.Limits.Connections + spareConnections}
}

type limitedListener struct {
	net.Listener
	open  *connections
	limit int
}

func (l limitedListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil || l.open.add(conn.(*net.TCPConn), l.limit) {
			return conn, err
		}
		_ = conn.Close()
	}
}
