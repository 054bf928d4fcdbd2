package direct

import (
	"bufio"
	"io"
	"math"
	"net"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/mem"
)

// upgrader sees each new connection once it is secure, and takes those that ask for an upgrade
// away from gRPC.
type upgrader struct {
	credentials.TransportCredentials
	server *Server
}

func (s upgrader) Clone() credentials.TransportCredentials {
	return upgrader{s.TransportCredentials.Clone(), s.server}
}

// serverBuffer is small, as every connection has one.
const serverBuffer = 4 << 10

func (s upgrader) ServerHandshake(socket net.Conn) (net.Conn, credentials.AuthInfo, error) {
	secure, info, err := s.TransportCredentials.ServerHandshake(newSocket(socket))
	if err != nil {
		return nil, nil, err
	}
	conn := &peeked{Conn: secure, listening: &listening{LimitedReader: io.LimitedReader{R: secure, N: maxHeaderBytes}}}
	conn.in = bufio.NewReaderSize(conn.listening, serverBuffer)
	start, err := conn.in.Peek(len("GET"))
	if err == nil && string(start) != "GET" && string(start) != "POS" { // a POST is told of its mistake
		conn.listening.N = math.MaxInt64
		return conn, info, nil
	}
	if err != nil || s.server.upgrade(socket, conn) != nil {
		_ = socket.Close()
	}
	return nil, nil, credentials.ErrConnDispatched
}

// peeked is a connection whose first bytes have been looked at.
type peeked struct {
	net.Conn
	listening *listening
	in        *bufio.Reader
	busy      bool // the last read filled its buffer
}

func (c *peeked) Read(p []byte) (int, error) { return c.in.Read(p) }

// ReadOnReady is how gRPC reads without holding a large buffer for an idle connection.
func (c *peeked) ReadOnReady(size int, pool mem.BufferPool) (*[]byte, int, error) {
	if !c.busy {
		if _, err := c.in.Peek(1); err != nil {
			return nil, 0, err
		}
	}
	buffer := pool.Get(size)
	n, err := c.in.Read(*buffer)
	c.busy = n == size || n == serverBuffer
	return buffer, n, err
}
