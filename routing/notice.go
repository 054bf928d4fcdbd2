package routing

import (
	"fmt"
	"time"
)

// NoticeKind says what a Notice is about.
type NoticeKind uint8

const (
	Gap         NoticeKind = iota // events were or may have been lost
	Unreachable                   // the broker's events may be missing until CaughtUp follows
	CaughtUp
	Gone // it crashed, and nothing suggests that it held events that were acknowledged
)

// Notice tells this broker's subscribers about another broker.
type Notice struct {
	Kind    NoticeKind
	Broker  string
	Message string

	since, until time.Time
}

// ConcernsAll reports whether the notice is for every subscription.
func (n Notice) ConcernsAll() bool { return n.until.IsZero() }

// Concerns reports whether the notice is for a subscription with this Confirmation.At.
func (n Notice) Concerns(confirmed time.Time) bool {
	return n.ConcernsAll() || !confirmed.Before(n.since) && !confirmed.After(n.until)
}

func (m *member) notice(kind NoticeKind, format string) Notice {
	return Notice{Kind: kind, Broker: m.Name, Message: fmt.Sprintf(format, m.Name)}
}
