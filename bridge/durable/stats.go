package durable

import (
	"sync/atomic"
)

// Stats is what has happened to one topic since the start.
type Stats struct {
	Topic                           string
	Stored, Failed                  uint64 // events that were published
	FetchedRecords, FetchedBytes    uint64 // by all readers and members; the bytes are keys and values
	Raw                             uint64 // fetched records that were not JSON objects
	DeadLetters                     uint64
	Lag                             int64 // of the main reader, in records
	Behind, CatchUpReaders, Members int   // subscriptions behind the main reader, their readers, and members
}

type counters struct {
	stored, failed, records, bytes, raw, dead atomic.Uint64
}

// Stats describes the topics that have been used.
func (s *Store) Stats() (all []Stats) {
	for _, t := range s.allTopics() {
		c := &t.counts
		stats := Stats{
			Topic: t.name, Stored: c.stored.Load(), Failed: c.failed.Load(),
			FetchedRecords: c.records.Load(), FetchedBytes: c.bytes.Load(), Raw: c.raw.Load(), DeadLetters: c.dead.Load(),
		}
		t.mu.Lock()
		stats.Behind, stats.CatchUpReaders, stats.Members = len(t.waiting), len(t.catchingUp), len(t.members)
		for _, r := range t.catchingUp {
			stats.Behind += len(r.riders)
		}
		if t.main != nil {
			for p, next := range t.main.next {
				stats.Lag += max(t.ends[p]-next, 0)
			}
		}
		t.mu.Unlock()
		all = append(all, stats)
	}
	return all
}
