// Package direct gives a gRPC stream a connection of its own, with no HTTP/2 in between.
//
// To share a connection among streams, gRPC passes every message through a goroutine at each end
// and copies it in and out of frames. That doubles an event's latency, and a Siftbus stream never
// shares its connection. So a [Conn] asks to upgrade it, as a WebSocket does, and then the caller
// itself writes and reads the same messages, each behind its length. Where the answer is no, as at
// a proxy, the stream is ordinary gRPC. A [Server] takes both kinds on one port, with one set of
// handlers.
package direct

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"

	"github.com/siftbus/siftbus/proto/wire"
)

// protocol is what the Upgrade header asks for.
const protocol = "siftbus/1"

// A frame is one of these bytes, four of length, and then that many.
const (
	takenFrame   = 'T' // the handler has taken the call, as gRPC says with a header
	messageFrame = 'M'
	beatFrame    = 'B' // the sender is alive
	endFrame     = 'E' // from a server, with a byte of status code and then its message

	headBytes = 5
	// copyBelow is the size up to which copying a frame into one piece beats writing its parts.
	copyBelow = 16 << 10
)

// stream is what both ends do alike. One goroutine may send while another receives.
type stream struct {
	ctx    context.Context // its end closes the connection
	cancel context.CancelCauseFunc
	conn   net.Conn

	reading sync.Mutex
	in      *bufio.Reader
	limit   int   // of a message that is received
	ended   error // what reading returns from now on

	writing sync.Mutex
	unsent  *[]byte
}

func (s *stream) Context() context.Context { return s.ctx }

// SendMsg returns once the operating system has the message, unless it is a wire.NotLast.
func (s *stream) SendMsg(message any) error {
	parts, err := wire.Codec{}.Marshal(message)
	defer parts.Free()
	if err != nil {
		return status.Error(codes.Internal, err.Error())
	}
	_, more := message.(wire.NotLast)
	return s.send(messageFrame, parts, more)
}

func (s *stream) send(kind byte, parts mem.BufferSlice, more bool) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.ctx.Err() != nil {
		return s.broken(nil)
	}
	size := parts.Len()
	s.begin(kind, size)
	var err error
	if size < copyBelow {
		for _, part := range parts {
			*s.unsent = append(*s.unsent, part.ReadOnlyData()...)
		}
		if more && len(*s.unsent) < copyBelow {
			return nil
		}
		_, err = s.conn.Write(*s.unsent)
	} else {
		pieces := net.Buffers{*s.unsent}
		for _, part := range parts {
			pieces = append(pieces, part.ReadOnlyData())
		}
		_, err = pieces.WriteTo(s.conn)
	}
	wire.Pool.Put(s.unsent)
	if s.unsent = nil; err != nil {
		return s.broken(err)
	}
	return nil
}

// begin adds the head of a frame to what is unsent, and returns that.
func (s *stream) begin(kind byte, size int) *[]byte {
	s.unsent = wire.Grow(s.unsent, headBytes+min(size, copyBelow))
	*s.unsent = binary.BigEndian.AppendUint32(append(*s.unsent, kind), uint32(size))
	return s.unsent
}

// RecvMsg returns io.EOF only if the other side has said that it is done.
func (s *stream) RecvMsg(message any) error {
	s.reading.Lock()
	defer s.reading.Unlock()
	size, err := s.next(messageFrame)
	if err != nil {
		return err
	}
	if own, ok := message.(*[]byte); ok {
		*own = make([]byte, size)
		return s.fill(*own)
	}
	buffer := wire.Pool.Get(max(size, wire.LeastReturned))
	*buffer = (*buffer)[:size]
	parts := mem.BufferSlice{mem.NewBuffer(buffer, wire.Pool)}
	defer parts.Free()
	if err := s.fill(*buffer); err != nil {
		return err
	}
	if err := (wire.Codec{}).Unmarshal(parts, message); err != nil {
		return status.Error(codes.Internal, err.Error())
	}
	return nil
}

// next reads up to the contents of the next frame of a kind, and returns their size.
func (s *stream) next(wanted byte) (size int, err error) {
	for s.ended == nil {
		head, err := s.in.Peek(headBytes)
		if err != nil {
			s.ended = s.broken(err)
			break
		}
		kind, size := head[0], binary.BigEndian.Uint32(head[1:])
		_, _ = s.in.Discard(headBytes)
		switch {
		case size > uint32(s.limit):
			s.ended = status.Errorf(codes.ResourceExhausted, "a message of %d bytes is over the limit of %d", size, s.limit)
		case kind == wanted:
			return int(size), nil
		case kind == endFrame:
			s.readEnd(make([]byte, size))
		case size > 0 || kind != beatFrame && kind != takenFrame:
			s.ended = status.Errorf(codes.Internal, "a frame of kind %q is out of place", kind)
		}
	}
	return 0, s.ended
}

func (s *stream) readEnd(contents []byte) {
	switch {
	case s.fill(contents) != nil:
	case len(contents) == 0 || codes.Code(contents[0]) == codes.OK:
		s.ended = io.EOF
	default:
		s.ended = status.Error(codes.Code(contents[0]), string(contents[1:]))
	}
}

func (s *stream) fill(contents []byte) error {
	if _, err := io.ReadFull(s.in, contents); err != nil || s.ctx.Err() != nil {
		s.ended = s.broken(err)
	}
	return s.ended
}

// broken describes a failure of the connection in gRPC's terms.
func (s *stream) broken(err error) error {
	switch cause := context.Cause(s.ctx); {
	case errors.Is(cause, ErrSilent):
		return status.Error(codes.Unavailable, cause.Error())
	case cause != nil:
		return status.FromContextError(s.ctx.Err()).Err()
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return status.Error(codes.Unavailable, "the connection was closed")
	}
	return status.Error(codes.Unavailable, err.Error())
}
