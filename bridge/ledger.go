package bridge

import (
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"
)

// ledger accounts for every event of one rule, in the metrics and the log.
type ledger struct {
	name string
	log  *slog.Logger

	forwarded, filtered, looped, refused, retried, lost, gaps prometheus.Counter

	firstLoop  sync.Once
	refusals   atomic.Int64
	refusalLog rate.Sometimes // a topic of nothing but bad events must not fill the disk
	troubleLog rate.Sometimes
}

func (m *monitor) newLedger(direction, from, to string) *ledger {
	outcome := func(name string) prometheus.Counter { return m.events.WithLabelValues(direction, from, to, name) }
	return &ledger{
		name: fmt.Sprintf("%s %s:%s", direction, from, to),
		log:  m.log.With(direction, from+":"+to),

		forwarded: outcome("forwarded"), filtered: outcome("filtered"), looped: outcome("looped"),
		refused: outcome("refused"), retried: outcome("retried"), lost: outcome("lost"),
		gaps: m.gaps.WithLabelValues(direction, from, to),

		refusalLog: rate.Sometimes{First: 100, Interval: time.Second},
		troubleLog: rate.Sometimes{Interval: 5 * time.Second},
	}
}

// describe names the rule in the error that ended it.
func (l *ledger) describe(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", l.name, err)
}

func (l *ledger) noteLoop(place string) {
	l.looped.Inc()
	l.firstLoop.Do(func() { l.log.Info("leaving out the events that have been there before", "place", place) })
}

func (l *ledger) noteRefusal(id string, err error) {
	l.refused.Inc()
	total := l.refusals.Add(1)
	l.refusalLog.Do(func() { l.log.Error("an event was refused, and is left out", "id", id, "error", err, "refused", total) })
}

// noteGap takes the number lost, or 0 if that is not known.
func (l *ledger) noteGap(lost uint64, cause string) {
	l.gaps.Inc()
	l.lost.Add(float64(lost))
	l.log.Error("gap", "lost", lost, "cause", cause)
}

// noteTrouble logs what is being waited out.
func (l *ledger) noteTrouble(message string, err error) {
	l.troubleLog.Do(func() { l.log.Warn(message, "error", err) })
}
