package routing

import (
	"math"
	"slices"

	"github.com/siftbus/siftbus/event"
)

// Role is the part that a broker plays for a batch.
type Role uint8

const (
	// AsEntry is for a client's events. Those that other brokers match are forwarded to them.
	AsEntry Role = iota
	// AsPatientEntry matches a client's events here, and has their ticket wait even for homes that
	// are unreachable, until they are forgotten or their backlog overflows.
	AsPatientEntry
	// AsMatcher is for events that their entry has forwarded.
	AsMatcher
)

// Sorter decides which brokers get each event of a batch. Many can run at once, beside the node,
// and the zero value is ready to use. Between Begin and End it holds up changes to the node's
// table, so the caller must not block or call the node.
type Sorter struct {
	table      *table
	assignment *assignment
	origin     Origin
	role       Role
	sorted     bool // any event

	topic   string // what follows holds for this topic
	rule    *dealtRule
	regions []*heldRegion
	adverts []*advert
	run     eventRun

	piles    []pile // by matcher
	homes    []*home
	unlisted []string
	spared   int
}

// pile gathers the events that have the same matcher.
type pile struct {
	events event.Pack
	count  int
	picks  []pick // by the home's place
}

type pick struct {
	bits  Bits
	count int
}

// Sorted is a sorter's result. Unless it is Empty, it must be given to Send.
type Sorted struct {
	parcels    []parcel
	topics     []string
	stranded   []string
	patient    bool
	generation int
}

// Empty reports whether the events concern no other broker.
func (s Sorted) Empty() bool {
	return len(s.parcels) == 0 && len(s.topics) == 0 && len(s.stranded) == 0
}

type parcel struct {
	lane  Lane
	batch *Batch
	to    []destination
}

type destination struct {
	peer  *peer
	picks Bits
}

// Begin starts a batch. It returns the number of the assignment of events to matchers, which
// changes when the node calls Host.Reassigned.
func (s *Sorter) Begin(n *Node, origin Origin, role Role) (assignment uint64) {
	s.table, s.origin, s.role, s.topic, s.sorted = &n.table, origin, role, "", false
	s.table.mu.RLock()
	if !s.table.active.Load() {
		s.table.active.Store(true)
	}
	s.assignment = entryOnly
	if role == AsEntry {
		s.assignment = s.table.assignment
	}
	if role != AsMatcher {
		s.origin.Scheme, s.origin.Order = s.assignment.scheme, s.assignment.scheme
	}
	for len(s.piles) < len(s.assignment.matchers) {
		s.piles = append(s.piles, pile{})
	}
	return s.table.assignment.number
}

// Origin is what the home's Repeats need for the events that are matched here.
func (s *Sorter) Origin() Origin {
	origin := s.origin
	origin.holed = &s.table.holed
	return origin
}

// Sort takes the next event, which r has read. If this broker is its matcher, the caller must
// match it against its own subscribers, and admit it with the order that is returned.
func (s *Sorter) Sort(r *event.Reader) (order uint64, here bool) {
	s.sorted = true
	if len(s.table.homes) == 0 && len(s.assignment.matchers) == 1 {
		return s.origin.Order, true
	}
	e := r.Event()
	if e.Topic != s.topic || s.table.byContent > 0 {
		s.lookUp(r)
	}
	i := s.rule.matcherOf(r)
	pile, matcher := &s.piles[i], &s.assignment.matchers[i]
	if matcher.peer != nil {
		pile.add(e)
		return 0, false
	}
	for len(pile.picks) < len(s.table.homes) {
		pile.picks = append(pile.picks, pick{})
	}

	// The one rule: a home is left out only if it has confirmed a claim that contains the event,
	// and none of its filters matches.
	claimed, picked := s.claimedSince(r), 0
	if claimed != unclaimed {
		s.homes = s.table.filters.AppendMatches(s.homes[:0], r)
		for _, h := range s.homes {
			if h.place != nowhere {
				picked += pile.pick(h)
			}
		}
	}
	for _, h := range s.table.homes {
		if h.inDoubt(claimed) {
			picked += pile.pick(h)
		}
	}
	if picked > 0 {
		pile.add(e)
	}
	s.spared += len(s.table.homes) - picked
	s.run.add(e, len(s.table.homes)-picked)
	return s.origin.Order + matcher.order, true
}

func (s *Sorter) lookUp(r *event.Reader) {
	s.meterRun()
	topic := r.Event().Topic
	s.topic, s.rule = topic, s.assignment.ruleFor(topic)
	s.lookUpRegions(r)
	s.adverts = s.table.adverts.AppendMatches(s.adverts[:0], r)
	for _, a := range s.adverts {
		a.touch()
	}
	if len(s.adverts) == 0 && len(s.unlisted) <= maxAutomatic && !slices.Contains(s.unlisted, topic) {
		s.unlisted = append(s.unlisted, topic)
	}
}

func (s *Sorter) lookUpRegions(r *event.Reader) {
	s.regions = s.table.regions.AppendMatches(s.regions[:0], r)
	s.regions = slices.DeleteFunc(s.regions, func(h *heldRegion) bool { return h.excepts(r.Event().Topic) })
}

func (h *home) inDoubt(claimedSince uint64) bool { return h.confirmed < claimedSince }

const unclaimed = math.MaxUint64

// claimedSince is the number of the oldest claim from which on the event has been claimed.
func (s *Sorter) claimedSince(r *event.Reader) uint64 {
	since := uint64(unclaimed)
	for _, h := range s.regions {
		if h.Cells == nil || h.Owned.Has(h.Cells.slotOf(r)) {
			since = min(since, h.since)
		}
	}
	return since
}

func (p *pile) add(e *event.Event) {
	p.events = p.events.Append(e)
	p.count++
}

// pick marks the event that is about to be added as one for h, and counts 1 if it was not.
func (p *pile) pick(h *home) int {
	pick := &p.picks[h.place]
	if pick.bits.Has(p.count) {
		return 0
	}
	pick.bits = pick.bits.With(p.count)
	pick.count++
	return 1
}

// End finishes the batch.
func (s *Sorter) End() Sorted {
	defer s.table.mu.RUnlock()
	s.meterRun()
	sorted := Sorted{topics: s.unlisted, patient: s.role == AsPatientEntry, generation: s.table.generation}
	for i, matcher := range s.assignment.matchers {
		if s.piles[i].count > 0 {
			sorted.parcels = append(sorted.parcels, s.wrap(&s.piles[i], matcher))
		}
	}
	if s.sorted && s.role == AsEntry {
		sorted.stranded = s.table.stranded
	}
	if !sorted.Empty() {
		s.table.unsent[sorted.generation].Add(1)
	}
	if s.spared > 0 {
		s.table.copiesSpared.Add(uint64(s.spared))
	}
	s.unlisted, s.spared = nil, 0
	return sorted
}

// wrap empties a pile into a parcel.
func (s *Sorter) wrap(pile *pile, matcher matcher) parcel {
	batch := &Batch{Origin: s.origin, Events: slices.Clone(pile.events), Count: pile.count}
	batch.Order += matcher.order
	pile.events, pile.count = pile.events[:0], 0
	if matcher.peer != nil {
		return parcel{lane: ForwardLane, batch: batch, to: []destination{{peer: matcher.peer}}}
	}
	parcel := parcel{lane: DeliverLane, batch: batch}
	for _, h := range s.table.homes {
		pick := &pile.picks[h.place]
		if pick.count == 0 {
			continue
		}
		to := destination{peer: h.peer}
		if pick.count < batch.Count {
			to.picks = slices.Clone(pick.bits)
		}
		parcel.to = append(parcel.to, to)
		s.table.copiesSent.Add(uint64(pick.count))
		pick.bits, pick.count = pick.bits[:0], 0
	}
	return parcel
}
