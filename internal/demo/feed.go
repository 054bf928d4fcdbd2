package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/siftbus/siftbus/client"
)

const (
	topic   = "air"
	sensors = 200
	period  = 100 * time.Millisecond // between the readings of one sensor
)

var cities = []string{"Oslo", "Delhi", "Lima", "Cairo", "Osaka"}

type reading struct {
	Sensor  string  `json:"sensor"`
	City    string  `json:"city"`
	PM25    float64 `json:"pm25"`
	Temp    float64 `json:"temp"`
	Battery int     `json:"battery"`
}

// measure makes up a reading. About one in a thousand is out of the ordinary.
func measure(random *rand.Rand, sensor int) reading {
	between := func(low, high float64) float64 { return math.Round(10*(low+random.Float64()*(high-low))) / 10 }
	r := reading{
		Sensor: fmt.Sprintf("s%03d", sensor), City: cities[sensor%len(cities)],
		PM25: between(3, 60), Temp: between(4, 28), Battery: 20 + random.IntN(80),
	}
	switch dice := random.IntN(10_000); {
	case dice < 4:
		r.PM25 = between(151, 320)
	case dice < 7:
		r.Battery = random.IntN(5)
	case dice < 20 && r.City == "Oslo":
		r.Temp = between(-12, -1)
	}
	return r
}

func publish(ctx context.Context, c *client.Client, topic string, r reading) error {
	body, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return c.PublishAsync(ctx, client.Event{Topic: topic, Key: []byte(r.Sensor), Body: body}, nil)
}

// feed publishes a reading of every sensor once a period, until the context ends.
func feed(ctx context.Context, c *client.Client) error {
	random := rand.New(rand.NewPCG(1, 2))
	for ticks := time.Tick(period); ; {
		for sensor := range sensors {
			if err := publish(context.WithoutCancel(ctx), c, topic, measure(random, sensor)); err != nil {
				return err
			}
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			return nil
		}
	}
}
