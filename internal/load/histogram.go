package load

import (
	"math"
	"math/bits"
	"time"
)

// precision is how many leading bits of a duration are kept, which is to within about 3%.
const precision = 6

// histogram counts durations in a fixed space.
type histogram struct {
	counts  [64 << (precision - 1)]uint64
	total   uint64
	longest time.Duration
}

func (h *histogram) add(d time.Duration) {
	nanos := uint64(max(d, 0))
	shift := max(bits.Len64(nanos)-precision, 0)
	h.counts[shift<<(precision-1)+int(nanos>>shift)]++
	h.total++
	h.longest = max(h.longest, d)
}

func (h *histogram) merge(other *histogram) {
	for i, count := range other.counts {
		h.counts[i] += count
	}
	h.total += other.total
	h.longest = max(h.longest, other.longest)
}

// quantile returns a duration that this fraction of them did not exceed.
func (h *histogram) quantile(fraction float64) time.Duration {
	wanted, passed := uint64(math.Ceil(fraction*float64(h.total))), uint64(0)
	for i, count := range h.counts {
		if passed += count; passed >= wanted {
			shift := max(i>>(precision-1)-1, 0)
			return min(time.Duration(i-shift<<(precision-1)+1)<<shift-1, h.longest)
		}
	}
	return h.longest
}
