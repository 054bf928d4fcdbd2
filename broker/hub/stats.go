package hub

import (
	"time"

	"github.com/siftbus/siftbus/broker/queue"
	"github.com/siftbus/siftbus/routing"
)

// Stats is a hub's sizes now, and its counts since it started.
type Stats struct {
	routing.Report
	Subscriptions int
	QueuedBytes   int // for subscribers; the Report has those for peers

	Published uint64 // events taken from clients
	Received  uint64 // events from other brokers
	Refused   uint64
	Unmatched uint64 // events that were matched here and that no subscriber here wanted
	Delivered uint64 // one for each event and subscription that it matched
	Matching  time.Duration

	// Deliveries that were dropped, each with a gap.
	DroppedSlowReader, DroppedBrokerFull, DroppedOvertaken uint64
}

// Stats describes the hub.
func (h *Hub) Stats() Stats {
	stats := Stats{
		Subscriptions:     int(h.accounts.subscriptions.Load()),
		QueuedBytes:       h.queues.Bytes(),
		Published:         h.counts.published.Load(),
		Received:          h.counts.received.Load(),
		Refused:           h.counts.refused.Load(),
		Unmatched:         h.counts.unmatched.Load(),
		Delivered:         h.counts.delivered.Load(),
		Matching:          time.Duration(h.counts.matching.Load()),
		DroppedSlowReader: h.queues.Dropped(queue.SlowReader),
		DroppedBrokerFull: h.queues.Dropped(queue.BrokerFull),
		DroppedOvertaken:  h.counts.overtaken.Load(),
	}
	h.Do(func(n *routing.Node) { stats.Report = n.Report() })
	return stats
}
