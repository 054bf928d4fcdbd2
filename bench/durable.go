package main

import (
	"context"
	"encoding/json"
	"errors"
	"sync"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/vm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/siftbus/siftbus/client"
)

// durable is the p99 from publish to delivery through Kafka at 10,000 events a second.
func durable(l *lab) (ours, peer trial) {
	const perSecond = 10_000
	startKafka(l)
	f, ourTopic, peerTopic := newFeed(l.size(2*perSecond), 10), kafkaTopic(l), kafkaTopic(l)
	here, there := newSchedule(newFlow(l, f), perSecond), newSchedule(newFlow(l, f), perSecond)

	b := startBroker(l, "--kafka", l.kafka, "--durable", ourTopic)
	b.topic = ourTopic
	here.publisher = keyed{b.connect()}
	b.connect().subscribe(everyValue, here.timed(here.expectByKey(f.all())))

	there.publisher = producer{l, kafkaClient(l, kgo.ProducerLinger(0)), peerTopic}
	deliver := there.timed(there.expectByKey(f.all()))
	go consume(l.ctx, l, kafkaClient(l, kgo.ConsumeTopics(peerTopic)), func(fetches kgo.Fetches) {
		fetches.EachRecord(func(r *kgo.Record) { deliver(r.Value) })
	})
	// Kafka's JVM gets faster for its first twenty seconds, which would favour whoever goes second.
	for range 4 {
		here.p99()
		there.p99()
	}
	return here.p99, there.p99
}

// replay picks 1% of a Kafka topic, from its start. The rate is of the records that are read.
func replay(l *lab) (ours, peer trial) {
	startKafka(l)
	f, name := newFeed(l.size(1_500_000), 10), kafkaTopic(l)
	filler := producer{l, kafkaClient(l), name}
	for i := range f.len() {
		filler.publish(name, f.body(i))
	}
	filler.flush()
	condition, wanted := valueRange(42, 100), f.groups(100, partOf(100))[42]
	here, there := newFlow(l, f), newFlow(l, f)

	b := startBroker(l, "--kafka", l.kafka, "--durable", name)
	b.topic = name
	subscriber, deliverHere := b.connect(), here.expectByKey(wanted)
	ours = func() float64 {
		var s *client.Subscription
		figure := here.timeRound(func() { s = subscriber.subscribe(condition, deliverHere, client.From("earliest")) })
		s.Close()
		return figure
	}

	program, err := expr.Compile(condition, expr.Env(&decoded{}), expr.AsBool())
	l.must(err)
	deliverThere := there.expectByKey(wanted)
	peer = func() float64 {
		var reading sync.WaitGroup
		ctx, stop := context.WithCancel(l.ctx)
		c := kafkaClient(l)
		defer c.Close()
		defer reading.Wait()
		defer stop()
		return there.timeRound(func() {
			c.AddConsumeTopics(name)
			reading.Go(func() { consume(ctx, l, c, func(fetches kgo.Fetches) { pick(l, fetches, program, deliverThere) }) })
		})
	}
	return ours, peer
}

// decoded is an event as a program that knows its fields would read it, which is faster than a map.
type decoded struct {
	ID      string  `json:"id"`
	At      int64   `json:"at"`
	Station string  `json:"station"`
	City    string  `json:"city"`
	Kind    string  `json:"kind"`
	Value   float64 `json:"value" expr:"value"`
	Unit    string  `json:"unit"`
	Lat     float64 `json:"lat"`
	Lon     float64 `json:"lon"`
	Mag     float64 `json:"mag"`
	OK      bool    `json:"ok"`
	Version int     `json:"version"`
}

// pick filters each partition on a goroutine of its own.
func pick(l *lab, fetches kgo.Fetches, program *vm.Program, deliver func([]byte)) {
	var partitions sync.WaitGroup
	defer partitions.Wait()
	fetches.EachPartition(func(p kgo.FetchTopicPartition) {
		partitions.Go(func() {
			var machine vm.VM
			var e decoded
			for _, r := range p.Records {
				e = decoded{}
				err := json.Unmarshal(r.Value, &e)
				matches, runErr := machine.Run(program, &e)
				if err != nil || runErr != nil {
					l.must(errors.Join(err, runErr))
				}
				if matches == true {
					deliver(r.Value)
				}
			}
		})
	})
}
