// Package workload makes the subscriptions, publishers and events of a simulated run, from a few
// numbers or from the user's own files.
package workload

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter"
	"github.com/siftbus/siftbus/internal/yamlfile"
	"github.com/siftbus/siftbus/sim/network"
)

// Workload is the part of a scenario that says what the clients do. Start from Default.
type Workload struct {
	// Subscriptions is how many are in force at a time, and Events how many are published in all.
	// If nil, they are as many as Files have, or else the defaults.
	Subscriptions *int              `yaml:"subscriptions"`
	Events        *int              `yaml:"events"`
	Duration      yamlfile.Duration `yaml:"duration"`
	Batch         int               `yaml:"batch"` // events that a publisher sends at once

	Publishers   int  `yaml:"publishers"`    // how many brokers publish, if there are as many
	SharedTopics bool `yaml:"shared_topics"` // each publishes on all topics, not only on its own
	Advertise    bool `yaml:"advertise"`     // they announce their topics before they publish

	Locality float64 `yaml:"locality"` // the share of subscribers at or beside a publisher of their topic
	Churn    float64 `yaml:"churn"`    // subscriptions replaced each second

	Topics      int           `yaml:"topics"`
	Skew        float64       `yaml:"skew"`        // the Zipf exponent of the topics' popularity
	Selectivity float64       `yaml:"selectivity"` // the share of its topic's events that a filter matches
	EventSize   yamlfile.Size `yaml:"event_size"`

	// Files takes the place of the four settings above.
	Files []Files `yaml:"files"`
}

// The counts of a generated workload that sets none.
const (
	DefaultSubscriptions = 1000
	DefaultEvents        = 5000
)

// Default returns a workload of many topics, on which a few brokers publish, each on its own.
func Default() Workload {
	return Workload{
		Duration: yamlfile.Duration(10 * time.Second), Batch: 1, Publishers: 4, Advertise: true,
		Topics: 50, Skew: 0.5, Selectivity: 0.05, EventSize: 200,
	}
}

// source supplies topics, filters and events.
type source interface {
	topics() []string
	counts() (subscriptions, events int)
	nextFilter() (topic int, f *filter.Filter)
	nextEvent() (topic int, body []byte)
}

// Each choice has its own random numbers, so that changing one count leaves the rest as it was.
const (
	publisherStream = iota
	entryStream
	homeStream
	churnStream
	filterStream
	eventStream
)

func stream(seed, which uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, which)) }

// builder fills in one plan.
type builder struct {
	Workload
	plan      *network.Plan
	source    source
	neighbors [][]int
	homes     *rand.Rand
}

// Timing says when a number of subscriptions are made, and when the events then begin.
// Advertisements are made at time 0.
type Timing func(subscriptions int) (subscribe, begin time.Duration)

// Fill adds the clients to a plan that has its seed and brokers.
func (w Workload) Fill(plan *network.Plan, neighbors [][]int, timing Timing) error {
	if err := w.Check(); err != nil {
		return err
	}
	b := &builder{Workload: w, plan: plan, neighbors: neighbors, homes: stream(plan.Seed, homeStream)}
	if len(w.Files) == 0 {
		b.source = newGenerator(w, plan.Seed)
	} else {
		var err error
		if b.source, err = readFiles(w.Files); err != nil {
			return err
		}
	}
	subscriptions, events := b.source.counts()
	subscriptions, events = *cmp.Or(w.Subscriptions, &subscriptions), *cmp.Or(w.Events, &events)
	if err := w.checkTotals(len(plan.Brokers), subscriptions, events); err != nil {
		return err
	}
	subscribe, begin := timing(subscriptions)
	b.addPublishers()
	b.addSubscriptions(subscriptions, subscribe, begin)
	return b.addEvents(events, begin)
}

func (b *builder) addPublishers() {
	brokers := stream(b.plan.Seed, publisherStream).Perm(len(b.plan.Brokers))
	for _, entry := range brokers[:min(b.Publishers, len(brokers))] {
		b.plan.Publishers = append(b.plan.Publishers, network.Publisher{Entry: entry})
	}
	if !b.Advertise {
		return
	}
	everything := filter.MustCompile("")
	for topic, name := range b.source.topics() {
		all, _ := everything.On(name) // the topics have been checked
		for p, step := b.publishersOf(topic); p < len(b.plan.Publishers); p += step {
			b.plan.Publishers[p].Advertise = append(b.plan.Publishers[p].Advertise, all)
		}
	}
}

// publishersOf says that a topic's publishers are first, first+step and so on.
func (b *builder) publishersOf(topic int) (first, step int) {
	if b.SharedTopics {
		return 0, 1
	}
	return topic % len(b.plan.Publishers), len(b.source.topics())
}

func (b *builder) pickPublisher(topic int, random *rand.Rand) int {
	first, step := b.publishersOf(topic)
	return first + step*random.IntN((len(b.plan.Publishers)-first+step-1)/step)
}

func (b *builder) addSubscriptions(count int, first, begin time.Duration) {
	live := make([]int, count)
	for i := range live {
		live[i] = b.subscribe(first)
	}
	random, replaced := stream(b.plan.Seed, churnStream), b.replaced(count)
	for i := range replaced {
		at, old := begin+b.share(i+1, replaced+1), &live[random.IntN(count)]
		b.plan.Subscriptions[*old].Until = at
		*old = b.subscribe(at)
	}
}

func (w Workload) replaced(subscriptions int) int {
	return min(subscriptions, 1) * int(w.Churn*time.Duration(w.Duration).Seconds())
}

func (w Workload) share(part, whole int) time.Duration {
	return time.Duration(float64(w.Duration) * float64(part) / float64(whole))
}

func (b *builder) subscribe(at time.Duration) (place int) {
	topic, f := b.source.nextFilter()
	home := b.homes.IntN(len(b.plan.Brokers))
	if b.homes.Float64() < b.Locality {
		home = b.plan.Publishers[b.pickPublisher(topic, b.homes)].Entry
		if i := b.homes.IntN(len(b.neighbors[home]) + 1); i > 0 {
			home = b.neighbors[home][i-1]
		}
	}
	b.plan.Subscriptions = append(b.plan.Subscriptions, network.Subscription{Home: home, Filter: f, From: at})
	return len(b.plan.Subscriptions) - 1
}

// addEvents spreads the events evenly over the duration. Each waits for the last of its batch.
func (b *builder) addEvents(count int, begin time.Duration) error {
	random, topics, bytes := stream(b.plan.Seed, entryStream), b.source.topics(), 0
	events, batches := make([]network.Event, count), make([][]int, len(b.plan.Publishers))
	for i := range events {
		topic, body := b.source.nextEvent()
		if bytes += len(body); bytes > maxEventBytes {
			return fmt.Errorf("%d events are over the limit of %v in all", count, yamlfile.Size(maxEventBytes))
		}
		p := b.pickPublisher(topic, random)
		events[i] = network.Event{Event: event.Event{Topic: topics[topic], Body: body}, Publisher: p}
		if len(batches[p]) == b.Batch {
			batches[p] = batches[p][:0]
		}
		batches[p] = append(batches[p], i)
		for _, waiting := range batches[p] {
			events[waiting].At = begin + b.share(i, count)
		}
	}
	slices.SortStableFunc(events, func(a, b network.Event) int { return cmp.Compare(a.At, b.At) })
	b.plan.Events = events
	return nil
}
