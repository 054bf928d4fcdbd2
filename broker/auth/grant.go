// Package auth says who a client is and what it may do.
package auth

import (
	"errors"
	"fmt"
	"slices"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter"
)

// ErrDenied is wrapped by every refusal of a grant's.
var ErrDenied = errors.New("permission denied")

// Grant is what one set of credentials allows. It is not changed once it is in use.
type Grant struct {
	// Name tells clients apart: event ids and the limits below are per name.
	Name      string
	Publish   []string // topic patterns
	Subscribe []string // topic patterns
	Groups    []string // patterns of the names of the groups that it may join
	// Filter, if set, must match every event that is published or delivered.
	Filter *filter.Filter
	// Inspect allows a view of the broker: its status, traces, subscriptions and groups.
	Inspect bool

	MaxSubscriptions int     // on one broker; 0 for no limit of its own
	MaxRate          float64 // events a second on one broker; 0 for no limit
}

var everything = []string{event.AllTopics}

// Open is the grant of every client of a broker that asks for no credentials.
var Open = &Grant{Publish: everything, Subscribe: everything, Groups: everything, Inspect: true}

// CheckPublish reports why the grant does not allow publishing on a topic or a pattern.
func (g *Grant) CheckPublish(topic string) error { return g.check("publish to", g.Publish, topic) }

// CheckGroup reports why the grant does not allow joining a group.
func (g *Grant) CheckGroup(name string) error { return g.check("join the group", g.Groups, name) }

// CheckInspect reports why the grant does not allow a view of the broker.
func (g *Grant) CheckInspect() error {
	if !g.Inspect {
		return fmt.Errorf("%w: %q may not inspect the broker", ErrDenied, g.Name)
	}
	return nil
}

// SeesTopic reports whether an inspecting client may be told of a topic or a pattern: it must be
// able to subscribe to it.
func (g *Grant) SeesTopic(pattern string) bool { return covers(g.Subscribe, pattern) }

// SeesEverything reports whether no event is outside the grant.
func (g *Grant) SeesEverything() bool { return g.Filter == nil && g.SeesTopic(event.AllTopics) }

// Sees reports whether an inspecting client may be shown a subscription. One that is held to a
// filter sees only its own, and a name is not enough for that, since JWTs may share one.
func (g *Grant) Sees(owner *Grant, topic string) bool {
	return g.SeesTopic(topic) &&
		(g.Filter == nil || owner.Name == g.Name && owner.Filter != nil && owner.Filter.Text() == g.Filter.Text())
}

func covers(allowed []string, pattern string) bool {
	return slices.ContainsFunc(allowed, func(wide string) bool { return event.PatternCovers(wide, pattern) })
}

// CheckEvent reports why the grant does not allow publishing the event that r has read.
func (g *Grant) CheckEvent(r *event.Reader) error {
	if g.Filter != nil && !g.Filter.Matches(r) {
		return fmt.Errorf("%w: %q may publish only events that match %s", ErrDenied, g.Name, g.Filter.Text())
	}
	return nil
}

// Narrow limits a subscription to what the grant allows. A pattern that reaches past the grant's
// topics is refused, so that nobody waits for events that will never come.
func (g *Grant) Narrow(f *filter.Filter) (*filter.Filter, error) {
	if err := g.check("subscribe to", g.Subscribe, f.Topic()); err != nil {
		return nil, err
	}
	if g.Filter == nil {
		return f, nil
	}
	return filter.And(f, g.Filter), nil
}

func (g *Grant) check(verb string, allowed []string, pattern string) error {
	if covers(allowed, pattern) {
		return nil
	}
	return fmt.Errorf("%w: %q may not %s %q, only %q", ErrDenied, g.Name, verb, pattern, allowed)
}
