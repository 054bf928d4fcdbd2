package direct

import (
	"context"
	"slices"

	"github.com/siftbus/siftbus/proto/wire"
)

type streamKey struct{}

// Offer sends an encoded message on the stream of a handler's context if that needs no waiting,
// and reports whether it has. So a goroutine that must not wait for a slow reader can still spare
// a small message the way through another. Streams over HTTP/2 or TLS take no offers.
func Offer(ctx context.Context, message []byte) (taken bool) {
	s, _ := ctx.Value(streamKey{}).(*stream)
	if s == nil || len(message) >= copyBelow || ctx.Err() != nil {
		return false
	}
	socket, plain := s.conn.(*socket)
	if !plain || !s.writing.TryLock() {
		return false
	}
	frame := s.begin(messageFrame, len(message))
	*frame, s.unsent = append(*frame, message...), nil
	defer wire.Pool.Put(frame)
	rest := slices.Clone((*frame)[socket.writeNow(*frame):])
	if len(rest) == 0 {
		s.writing.Unlock()
		return true
	}
	go func() {
		defer s.writing.Unlock()
		if _, err := socket.Write(rest); err != nil {
			s.cancel(err)
		}
	}()
	return true
}
