package direct

import (
	"io"
	"net"
	"os"
	"syscall"
	"unsafe"
)

// socket reads and writes without telling Go's scheduler, which would wake a thread to watch over
// each call. They cannot block, and on a quiet line that thread costs a fifth of an event's latency.
type socket struct {
	*net.TCPConn
	raw         syscall.RawConn
	read, write call
}

// call is the one system call that is in progress in a direction. It is kept, so none allocates.
type call struct {
	trap   uintptr
	buffer []byte
	count  int
	err    syscall.Errno
	try    func(fd uintptr) (done bool)
}

func newSocket(conn net.Conn) *socket {
	s := &socket{TCPConn: conn.(*net.TCPConn), read: call{trap: syscall.SYS_READ}, write: call{trap: syscall.SYS_WRITE}}
	s.raw, _ = s.SyscallConn() // it fails only for a nil connection
	s.read.try = func(fd uintptr) bool { return s.read.make(fd) != syscall.EAGAIN }
	s.write.try = func(fd uintptr) bool { _ = s.write.make(fd); return true }
	return s
}

func (c *call) make(fd uintptr) syscall.Errno {
	for {
		count, _, err := syscall.RawSyscall(c.trap, fd, uintptr(unsafe.Pointer(unsafe.SliceData(c.buffer))), uintptr(len(c.buffer)))
		if c.count, c.err = max(int(count), 0), err; err != syscall.EINTR {
			return err
		}
	}
}

func (s *socket) Read(p []byte) (int, error) {
	s.read.buffer = p
	err := s.raw.Read(s.read.try)
	switch s.read.buffer = nil; {
	case err != nil:
		return 0, err
	case s.read.err != 0:
		return 0, os.NewSyscallError("read", s.read.err)
	case s.read.count == 0 && len(p) > 0:
		return 0, io.EOF
	}
	return s.read.count, nil
}

// writeNow writes what the kernel takes at once. Writing the rest shows any error.
func (s *socket) writeNow(p []byte) (count int) {
	s.write.buffer, s.write.count = p, 0
	_ = s.raw.Write(s.write.try)
	s.write.buffer = nil
	return s.write.count
}

func (s *socket) Write(p []byte) (int, error) {
	count := s.writeNow(p)
	if count == len(p) {
		return count, nil
	}
	rest, err := s.TCPConn.Write(p[count:])
	return count + rest, err
}
