package sim

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/siftbus/siftbus/routing"
)

// worthChanging is how many times the bytes of the best the default must take, to be advised against.
const worthChanging = 1.05

// recommend goes by bytes. What is delivered differs only by what was on its way at a fault.
func recommend(results []Result) (strategy, sentence string) {
	ranked := slices.SortedStableFunc(slices.Values(results), func(a, b Result) int { return cmp.Compare(a.TotalBytes, b.TotalBytes) })
	best, worst := ranked[0], ranked[len(ranked)-1]
	near := func(r Result) bool { return float64(r.TotalBytes) <= worthChanging*float64(ranked[0].TotalBytes) }
	if i := slices.IndexFunc(ranked, func(r Result) bool { return r.Strategy == routing.Advertisement }); i >= 0 && near(ranked[i]) {
		best = ranked[i]
	}
	size := humanize.Bytes(uint64(best.TotalBytes))
	switch {
	case len(ranked) == 1:
		return best.Strategy, fmt.Sprintf("Only %s was run: it moves %s.", best.Strategy, size)
	case near(worst):
		return best.Strategy, fmt.Sprintf("Use %s: it moves %s, and no other strategy differs by more than 5%%.", best.Strategy, size)
	}
	less := func(other Result) string {
		return fmt.Sprintf("%d%% less than %s", 100*(other.TotalBytes-best.TotalBytes)/other.TotalBytes, other.Strategy)
	}
	sentence = fmt.Sprintf("Use %s: it moves %s, ", best.Strategy, size)
	if next := ranked[slices.IndexFunc(ranked, func(r Result) bool { return !near(r) })]; next.Strategy != worst.Strategy {
		sentence += less(next) + " and "
	}
	return best.Strategy, sentence + less(worst) + "."
}
