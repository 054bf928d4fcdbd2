package wire

import (
	"math/bits"
	"sync"
)

// Pool holds buffers in sizes that are powers of two. Unlike gRPC's own it does not clear them,
// which would cost as much as filling them.
var Pool = &pool{}

// LeastReturned is the smallest buffer that gRPC gives back to its pool.
const LeastReturned = 2 << 10

const (
	smallestPower = 8
	largestPower  = 22
)

type pool struct{ bySize [largestPower + 1]sync.Pool }

// Get returns a buffer of this length, with whatever it held before.
func (p *pool) Get(length int) *[]byte {
	power := max(bits.Len(uint(max(length, 1)-1)), smallestPower)
	if power > largestPower {
		return new(make([]byte, length))
	}
	buffer, _ := p.bySize[power].Get().(*[]byte)
	if buffer == nil {
		buffer = new(make([]byte, 1<<power))
	}
	*buffer = (*buffer)[:length]
	return buffer
}

// Put takes back a buffer that nobody uses any more.
func (p *pool) Put(buffer *[]byte) {
	if power := bits.Len(uint(cap(*buffer))) - 1; smallestPower <= power && power <= largestPower {
		p.bySize[power].Put(buffer)
	}
}

// Grow returns a buffer with the same bytes and room for more. It takes back the old one, which
// may be nil.
func Grow(buffer *[]byte, more int) *[]byte {
	var old []byte
	if buffer != nil {
		if old = *buffer; cap(old)-len(old) >= more {
			return buffer
		}
		defer Pool.Put(buffer)
	}
	grown := Pool.Get(len(old) + more)
	*grown = append((*grown)[:0], old...)
	return grown
}
