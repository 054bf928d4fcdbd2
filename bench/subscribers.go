package main

import (
	"fmt"

	"github.com/tidwall/gjson"
)

// subjects has 100 connections that each want one city.
func subjects(l *lab) (ours, peer trial) {
	f, b, s := newFeed(l.size(1_500_000), 10), startBroker(l), startNATS(l)
	here, there := b.flow(f), s.flow(f)
	names := subjectNames(cities)
	there.topicOf = func(r reading) string { return names[r.city] }
	for city, events := range f.groups(cities, func(r reading) int32 { return r.city }) {
		b.connect().subscribe(fmt.Sprintf(`city == "city-%d"`, city), here.expect(events))
		s.connect().subscribe(names[city], there.expect(events))
	}
	return here.rate, there.rate
}

// selectRanges has 100 connections that each want 1% by a range. The peer gets fewer events, so
// that its rounds take about as long as ours.
func selectRanges(l *lab) (ours, peer trial) {
	const parts = 100
	f, b, s := newFeed(l.size(1_500_000), 10), startBroker(l), startNATS(l)
	here, there := b.flow(f), s.flow(f.first(f.len()/50))
	for part, events := range f.groups(parts, partOf(parts)) {
		b.connect().subscribe(valueRange(part, parts), here.expect(events))
	}
	for part, events := range there.feed.groups(parts, partOf(parts)) {
		low, high, deliver := float64(part*1000/parts), float64((part+1)*1000/parts), there.expect(events)
		s.connect().subscribe(topic, func(body []byte) {
			if value := gjson.GetBytes(body, "value").Num; value >= low && value < high {
				deliver(body)
			}
		})
	}
	return here.rate, there.rate
}

// fanout has 10 connections that all want everything. The rate counts each event once.
func fanout(l *lab) (ours, peer trial) {
	f, b, s := newFeed(l.size(500_000), 10), startBroker(l), startNATS(l)
	here, there, all := b.flow(f), s.flow(f), f.all()
	for range 10 {
		b.connect().subscribe("", here.expect(all))
		s.connect().subscribe(topic, there.expect(all))
	}
	return here.rate, there.rate
}

// overlay has three brokers: the publisher on one, and a subscriber for half the range on each other.
func overlay(l *lab) (ours, peer trial) {
	f, entry, cluster := newFeed(l.size(1_500_000), 10), startBroker(l), startNATSCluster(l, 3)
	here, there := entry.flow(f), cluster[0].flow(f)
	names, halfOf := subjectNames(2), partOf(2)
	there.topicOf = func(r reading) string { return names[halfOf(r)] }
	for half, events := range f.groups(2, halfOf) {
		startBroker(l, "--join", entry.gossip).connect().subscribe(valueRange(half, 2), here.expect(events))
		c := cluster[1+half].connect()
		c.subscribe(names[half], there.expect(events))
		c.awaitKnownAt(cluster[0])
	}
	return here.rate, there.rate
}

func subjectNames(n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprintf("%s.%d", topic, i))
	}
	return names
}
