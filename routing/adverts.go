package routing

import (
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter"
)

// Past these numbers, automatic advertisements widen to prefixes, and explicit ones are left to
// the automatic ones. That bounds the claim, and the traffic that announces it.
const (
	maxAutomatic = 128
	maxExplicit  = 512
	// maxAdvertBytes leaves a long explicit advertisement to the automatic ones too.
	maxAdvertBytes = 4 << 10
)

// advert is events that are published at this broker: what a publisher has announced, or a topic
// on which something else has been published.
type advert struct {
	filter    *filter.Filter
	handle    filter.Handle
	automatic bool
	holders   int         // publishers that have announced it
	used      atomic.Bool // set by sorters
	lastUsed  time.Time
	meter     meter
}

func (a *advert) touch() {
	if !a.used.Load() {
		a.used.Store(true)
	}
}

// Advertise announces that events which match f will be published here, until withdraw is called.
// The advertisement stays for a while after that, as its publisher is likely to be back.
func (n *Node) Advertise(f *filter.Filter) (withdraw func()) {
	explicit := 0
	var found *advert
	for _, a := range n.adverts {
		if !a.automatic {
			explicit++
			if a.filter.Topic() == f.Topic() && a.filter.Text() == f.Text() {
				found = a
			}
		}
	}
	if found == nil {
		if explicit >= maxExplicit || len(f.Text()) > maxAdvertBytes {
			return func() {}
		}
		found = n.addAdvert(f, false)
	}
	found.holders++
	return func() { found.holders, found.lastUsed = found.holders-1, n.now }
}

// Publishing advertises a whole topic until it has been idle for a while. Send does this for
// events outside every advertisement; a host that calls it earlier spares them being flooded.
func (n *Node) Publishing(topic string) {
	var patterns []string
	for _, a := range n.adverts {
		if a.filter.Text() == "" && event.PatternCovers(a.filter.Topic(), topic) {
			return
		}
		if a.automatic {
			patterns = append(patterns, a.filter.Topic())
		}
	}
	if len(patterns) < maxAutomatic {
		n.addAdvert(allOn(topic), true)
		return
	}
	patterns = widenPatterns(append(patterns, topic), maxAutomatic/2)
	n.dropAdverts(func(a *advert) bool {
		i := slices.Index(patterns, a.filter.Topic())
		if a.automatic && i >= 0 {
			patterns = slices.Delete(patterns, i, i+1)
		}
		return a.automatic && i < 0
	})
	for _, pattern := range patterns {
		n.addAdvert(allOn(pattern), true)
	}
}

// widenPatterns replaces patterns that share their first words by one, using the longest prefixes
// that leave no more than limit.
func widenPatterns(patterns []string, limit int) []string {
	depth := 0
	for _, pattern := range patterns {
		depth = max(depth, strings.Count(pattern, "."))
	}
	for ; len(patterns) > limit; depth-- {
		sharing := map[string]int{}
		for _, pattern := range patterns {
			sharing[prefixPattern(pattern, depth)]++
		}
		for i, pattern := range patterns {
			if prefix := prefixPattern(pattern, depth); sharing[prefix] > 1 {
				patterns[i] = prefix
			}
		}
		slices.Sort(patterns)
		patterns = slices.Compact(patterns)
	}
	return patterns
}

func prefixPattern(pattern string, depth int) string {
	words := strings.Split(pattern, ".")
	if len(words) <= depth {
		return pattern
	}
	return strings.Join(append(words[:depth], ">"), ".")
}

func (n *Node) addAdvert(f *filter.Filter, automatic bool) *advert {
	a := &advert{filter: f, automatic: automatic, lastUsed: n.now}
	n.table.mu.Lock()
	defer n.table.mu.Unlock()
	a.handle = n.table.adverts.Add(f, a)
	n.table.byContent += testsContent(f)
	n.adverts, n.claimStale = append(n.adverts, a), true
	return a
}

func (n *Node) dropAdverts(drop func(*advert) bool) {
	n.adverts = slices.DeleteFunc(n.adverts, func(a *advert) bool {
		if !drop(a) {
			return false
		}
		n.table.mu.Lock()
		defer n.table.mu.Unlock()
		n.table.adverts.Remove(a.handle)
		n.table.byContent -= testsContent(a.filter)
		n.claimStale = true
		return true
	})
}

func (n *Node) expireAdverts() {
	n.dropAdverts(func(a *advert) bool {
		if a.used.Swap(false) && a.automatic {
			a.lastUsed = n.now
		}
		return a.holders == 0 && n.now.Sub(a.lastUsed) >= n.config.IdleAfter
	})
}
