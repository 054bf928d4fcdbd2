package filter

import (
	"math/bits"

	"github.com/siftbus/siftbus/filter/internal/order"
)

const (
	columnSlices = 16

	cutBits  = 15
	eachLane = 0x0001_0001_0001_0001 // a word holds four cuts, so that one subtraction compares all
	laneTops = eachLane << cutBits
)

// column cuts an axis into slices, for the rows of one leaf. For ranges the slices are in order,
// cut where the rows' intervals end. For equalities they are hashed, which suits any later row too.
type column struct {
	axis   axis
	hashed bool
	shift  uint8                    // which bits count: of the hash, or of a digit's distance from base
	base   uint64                   // just below the first cut
	cuts   [columnSlices / 4]uint64 // where each slice begins, in those bits
}

// orderedColumn returns a column with about as many of the sorted edges in each slice.
func orderedColumn(a axis, edges []uint64) column {
	edge := func(slice int) uint64 { return edges[slice*len(edges)/columnSlices] }
	c := column{axis: a, base: edge(1)}
	c.shift = uint8(max(0, bits.Len64(edge(columnSlices-1)-c.base)-(cutBits-1)))
	c.base -= min(c.base, 1<<c.shift)
	for slice := 1; slice < columnSlices; slice++ {
		c.cuts[slice/4] |= c.coarse(edge(slice)) << (16 * (slice % 4))
	}
	return c
}

// hashedColumn returns the nth of several independent columns for one axis.
func hashedColumn(a axis, n int) column { return column{axis: a, hashed: true, shift: uint8(60 - 4*n)} }

// isEquality reports whether an interval is one value, but for the byte that counts a string's length.
func isEquality(in order.Interval) bool { return in.Lo>>8 == in.Hi>>8 }

func (c *column) coarse(digit uint64) uint64 {
	return min((max(digit, c.base)-c.base)>>c.shift, 1<<cutBits-1)
}

// slice returns the slice that a digit falls in.
func (c *column) slice(digit uint64) int {
	if c.hashed {
		hi, lo := bits.Mul64(digit>>8, 0x9e37_79b9_7f4a_7c15)
		return int((hi ^ lo) * 0xd6e8_feb8_6659_fd93 >> c.shift % columnSlices)
	}
	lanes, begun := c.coarse(digit)*eachLane|laneTops, 0
	for _, cuts := range &c.cuts {
		begun += bits.OnesCount64((lanes - cuts) & laneTops)
	}
	return begun - 1
}

// slices returns the first and the last slice that an interval may touch.
func (c *column) slices(in order.Interval) (first, last int) {
	if c.hashed && !isEquality(in) {
		return 0, columnSlices - 1
	}
	return c.slice(in.Lo), c.slice(in.Hi)
}
