//go:build !linux

package direct

import "net"

type socket struct{ *net.TCPConn }

func newSocket(conn net.Conn) *socket { return &socket{conn.(*net.TCPConn)} }

// writeNow leaves everything to a write that may wait.
func (*socket) writeNow([]byte) int { return 0 }
