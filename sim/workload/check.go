package workload

import (
	"cmp"
	"fmt"
	"time"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/internal/yamlfile"
)

// Limits on a workload. The products bound the time and the memory of a run.
const (
	maxSubscriptions = 1_000_000 // those that churn adds included
	maxEvents        = 1_000_000
	maxEventBytes    = 512 << 20 // of all events together
	maxTopics        = 10_000
	MaxDuration      = time.Hour

	maxTableEntries = 20_000_000     // brokers times subscriptions
	maxEventCopies  = 100_000_000    // brokers times events
	maxScanned      = 10_000_000_000 // subscriptions times events
)

// Check returns a *yamlfile.KeyError for the first setting that is wrong. It reads no files.
func (w Workload) Check() error {
	var check yamlfile.Checker
	check.That("workload.subscriptions", yamlfile.Between(*cmp.Or(w.Subscriptions, new(0)), 0, maxSubscriptions))
	check.That("workload.events", yamlfile.Between(*cmp.Or(w.Events, new(0)), 0, maxEvents))
	check.That("workload.duration", yamlfile.Between(w.Duration, yamlfile.Duration(time.Millisecond), yamlfile.Duration(MaxDuration)))
	check.That("workload.batch", yamlfile.Between(w.Batch, 1, 1000))
	check.That("workload.publishers", yamlfile.Between(w.Publishers, 1, 100_000))
	check.That("workload.locality", yamlfile.Between(w.Locality, 0, 1))
	check.That("workload.churn", yamlfile.Between(w.Churn, 0, 100_000))
	check.That("workload.topics", yamlfile.Between(w.Topics, 1, maxTopics))
	check.That("workload.skew", yamlfile.Between(w.Skew, 0, 5))
	check.That("workload.selectivity", yamlfile.Between(w.Selectivity, 1.0/valueRange, 1))
	check.That("workload.event_size", yamlfile.Between(w.EventSize, 32, 1<<20))
	for i, files := range w.Files {
		key := fmt.Sprintf("workload.files[%d]", i)
		check.Require(key, files.Topic != "" && files.Events != "" && files.Filters != "", "it needs a topic, a file of events and a file of filters")
		check.That(key, event.CheckTopic(files.Topic))
	}
	return check.Err()
}

func (w Workload) checkTotals(brokers, subscriptions, events int) error {
	n, standing, e := int64(brokers), int64(subscriptions), int64(events)
	all := standing + int64(w.replaced(subscriptions))
	var err error
	switch {
	case all > maxSubscriptions:
		err = fmt.Errorf("with churn there are %d subscriptions, over the limit of %d", all, maxSubscriptions)
	case n*all > maxTableEntries:
		err = fmt.Errorf("%d brokers times %d subscriptions is over the limit of %d", n, all, maxTableEntries)
	case n*e > maxEventCopies:
		err = fmt.Errorf("%d brokers times %d events is over the limit of %d", n, e, maxEventCopies)
	case all*e > maxScanned:
		err = fmt.Errorf("%d subscriptions times %d events is over the limit of %d", all, e, int64(maxScanned))
	case len(w.Files) == 0 && e*int64(w.EventSize) > maxEventBytes:
		err = fmt.Errorf("%d events of %v are over the limit of %v in all", e, w.EventSize, yamlfile.Size(maxEventBytes))
	default:
		return nil
	}
	return yamlfile.Wrong("workload", err)
}
