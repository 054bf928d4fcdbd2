package workload

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/internal/yamlfile"
)

// Limits on a workload. The products bound the time and the memory of a run.
const (
	MaxSubscriptions = 1_000_000 // those that churn adds included
	maxEvents        = 1_000_000
	MaxEventBytes    = 512 << 20 // of all events together
	maxTopics        = 10_000
	MaxDuration      = time.Hour

	maxTableEntries = 20_000_000     // brokers times subscriptions
	maxEventCopies  = 100_000_000    // brokers times events
	maxScanned      = 10_000_000_000 // subscriptions times events
)

// Between returns a *yamlfile.KeyError unless a setting is within its bounds.
func Between[N ~int | ~int64 | ~float64](key string, value, least, most N) error {
	if least <= value && value <= most {
		return nil
	}
	return &yamlfile.KeyError{Key: key, Err: fmt.Errorf("%v is not between %v and %v", value, least, most)}
}

// Check returns a *yamlfile.KeyError for the first setting that is wrong. It reads no files.
func (w Workload) Check() error {
	err := cmp.Or(
		Between("workload.subscriptions", *cmp.Or(w.Subscriptions, new(0)), 0, MaxSubscriptions),
		Between("workload.events", *cmp.Or(w.Events, new(0)), 0, maxEvents),
		Between("workload.duration", w.Duration, yamlfile.Duration(time.Millisecond), yamlfile.Duration(MaxDuration)),
		Between("workload.batch", w.Batch, 1, 1000),
		Between("workload.publishers", w.Publishers, 1, 100_000),
		Between("workload.locality", w.Locality, 0, 1),
		Between("workload.churn", w.Churn, 0, 100_000),
		Between("workload.topics", w.Topics, 1, maxTopics),
		Between("workload.skew", w.Skew, 0, 5),
		Between("workload.selectivity", w.Selectivity, 1.0/valueRange, 1),
		Between("workload.event_size", w.EventSize, 32, 1<<20),
	)
	for i, files := range w.Files {
		wrong := event.CheckTopic(files.Topic)
		if files.Topic == "" || files.Events == "" || files.Filters == "" {
			wrong = errors.New("it needs a topic, a file of events and a file of filters")
		}
		if wrong != nil {
			err = cmp.Or[error](err, &yamlfile.KeyError{Key: fmt.Sprintf("workload.files[%d]", i), Err: wrong})
		}
	}
	return err
}

func (w Workload) checkTotals(brokers, subscriptions, events int) error {
	n, standing, e := int64(brokers), int64(subscriptions), int64(events)
	all := standing + int64(w.replaced(subscriptions))
	var err error
	switch {
	case all > MaxSubscriptions:
		err = fmt.Errorf("with churn there are %d subscriptions, over the limit of %d", all, MaxSubscriptions)
	case n*all > maxTableEntries:
		err = fmt.Errorf("%d brokers times %d subscriptions is over the limit of %d", n, all, maxTableEntries)
	case n*e > maxEventCopies:
		err = fmt.Errorf("%d brokers times %d events is over the limit of %d", n, e, maxEventCopies)
	case all*e > maxScanned:
		err = fmt.Errorf("%d subscriptions times %d events is over the limit of %d", all, e, int64(maxScanned))
	case len(w.Files) == 0 && e*int64(w.EventSize) > MaxEventBytes:
		err = fmt.Errorf("%d events of %v are over the limit of %v in all", e, w.EventSize, yamlfile.Size(MaxEventBytes))
	default:
		return nil
	}
	return &yamlfile.KeyError{Key: "workload", Err: err}
}
