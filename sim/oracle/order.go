package oracle

import (
	"fmt"
	"slices"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/routing"
	"github.com/siftbus/siftbus/sim/network"
)

// lane is events that must keep their order: one publisher's, and under rendezvous one cell's.
type lane struct {
	publisher int
	cell      string
}

// lanesOf gives two events the same lane if no policy in the plan puts them in different cells.
func lanesOf(plan network.Plan) []lane {
	var policies []routing.Policy
	for _, b := range plan.Brokers {
		policies = append(policies, b.Policy)
	}
	for _, c := range plan.Changes {
		policies = append(policies, c.Policy)
	}
	lanes := make([]lane, len(plan.Events))
	var reader event.Reader
	for i := range plan.Events {
		e := &plan.Events[i]
		_ = reader.Read(&e.Event)
		lanes[i].publisher = e.Publisher
		for _, policy := range policies {
			rule := slices.IndexFunc(policy, func(r routing.Rule) bool { return event.PatternCovers(r.Topics, e.Topic) })
			if rule >= 0 && policy[rule].Strategy == routing.Rendezvous {
				lanes[i].cell += e.Topic + " " + sliceOf(policy[rule].Cells, &reader) + "\n"
			}
		}
	}
	return lanes
}

func sliceOf(cells routing.Cells, r *event.Reader) string {
	if cells.Field == nil {
		return ""
	}
	switch v := r.Get(cells.Field); {
	case cells.Hashed > 0:
		return v.String()
	case v.IsNumber():
		return fmt.Sprint(slices.IndexFunc(cells.Cuts, func(cut float64) bool { return v.Float() < cut }))
	}
	return "odd"
}
