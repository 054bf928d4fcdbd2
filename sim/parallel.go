package sim

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"golang.org/x/sync/semaphore"

	"github.com/siftbus/siftbus/routing"
)

// These are bytes of the process, with the garbage collector's headroom.
const (
	memoryBudget = 6_500_000_000
	pairBytes    = 3500 // what one broker keeps for another
	entryBytes   = 200  // a filter that one broker holds for another
)

// memory estimates what a run takes at its peak.
func (t *trial) memory(strategy string) int64 {
	brokers, holders := int64(len(t.plan.Brokers)), int64(len(t.plan.Publishers))
	if strategy == routing.Filtering {
		holders = brokers
	}
	return brokers*brokers*pairBytes + int64(len(t.plan.Subscriptions))*holders*entryBytes
}

// sideBySide starts each run once there is a core and memory for it, until ctx ends. The smallest
// go first, so that one that must run alone keeps no others from sharing the machine.
func sideBySide(ctx context.Context, runs int, memory func(int) int64, run func(int)) {
	order := make([]int, runs)
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(memory(a), memory(b)) })
	budget, oneCore := semaphore.NewWeighted(memoryBudget), memoryBudget/int64(runtime.GOMAXPROCS(0))
	for _, i := range order {
		share := min(max(memory(i), oneCore), memoryBudget)
		if budget.Acquire(ctx, share) != nil {
			return
		}
		go func() {
			defer budget.Release(share)
			run(i)
		}()
	}
}
