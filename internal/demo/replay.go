package demo

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/siftbus/siftbus/client"
)

const (
	keeper   = "depot" // the broker with the embedded Kafka
	history  = "history"
	recorded = 20_000
	question = `city == "Delhi" && pm25 > 150`
)

// replay records readings on a durable topic, and only then subscribes to some of them.
func (d *demo) replay(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	d.say("\n5. A durable topic is kept in Kafka, here a stand-in inside %s. %s readings go to %q.", keeper, humanize.Comma(recorded), history)
	random, matches := rand.New(rand.NewPCG(3, 4)), 0
	for i := range recorded {
		r := measure(random, i%sensors)
		if err := publish(ctx, d.clients[entry], history, r); err != nil {
			return err
		}
		if r.City == "Delhi" && r.PM25 > 150 {
			matches++
		}
	}
	if err := d.clients[entry].Flush(ctx); err != nil {
		return err
	}
	d.say("   A latecomer at city replays them from the earliest, with the filter %s.\n", question)
	s, err := d.clients["city"].Subscribe(ctx, history, question, client.From("earliest"))
	if err != nil {
		return err
	}
	defer s.Close()
	for range matches {
		e, err := s.Next(ctx)
		var r reading
		if err == nil {
			err = json.Unmarshal(e.Body, &r)
		}
		if err != nil {
			return err
		}
		partition, offset, _ := client.Place(e)
		d.say("   replayed %s in %s read %.1f (partition %d, offset %d)", r.Sensor, r.City, r.PM25, partition, offset)
	}
	return nil
}
