// Package demo tells a small story on three real brokers: a sensor feed at one, alerts at the others.
package demo

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/siftbus/siftbus/broker"
	"github.com/siftbus/siftbus/broker/config"
	"github.com/siftbus/siftbus/client"
)

const entry = "field"

var (
	brokerNames = []string{entry, "city", "depot"}
	alerts      = []struct{ name, home, filter string }{
		{"smog", "city", `pm25 > 150`},
		{"frost", "city", `city == "Oslo" && temp < 0`},
		{"battery", "depot", `battery < 5`},
	}
)

type demo struct {
	brokers map[string]*broker.Broker
	clients map[string]*client.Client
	alerts  atomic.Int64
	data    string // the embedded Kafka's folder

	mu   sync.Mutex
	out  io.Writer
	stop context.CancelCauseFunc
}

// Run tells the story until the context ends, or for a duration if that is not 0.
func Run(ctx context.Context, out io.Writer, duration time.Duration) error {
	d := &demo{brokers: map[string]*broker.Broker{}, clients: map[string]*client.Client{}, out: out}
	var err error
	if d.data, err = os.MkdirTemp("", "siftbus-demo-"); err != nil {
		return err
	}
	defer d.close()
	// The steps around the feed are short, and are finished even if the context ends.
	steady := context.WithoutCancel(ctx)
	ctx, d.stop = context.WithCancelCause(ctx)
	defer d.stop(nil)
	if err := d.start(steady); err != nil {
		return err
	}
	if err := d.subscribe(steady); err != nil {
		return err
	}
	d.say("\n3. %d made-up sensors publish %s readings a second at %s. Only the alerts leave it.\n",
		sensors, humanize.Comma(int64(sensors*time.Second/period)), entry)
	d.say("   Watch it:  http://%s/", d.brokers[entry].HTTPAddress())
	d.say("   Join in:   siftbus sub -s %s %s 'city == \"Lima\" && pm25 > 59'", d.brokers["city"].Address(), topic)
	if duration > 0 {
		defer time.AfterFunc(duration, func() { d.stop(nil) }).Stop()
		d.say("   It ends in %v.\n", duration)
	} else {
		d.say("   Ctrl-C ends it, and shows what the filters saved, and a replay.\n")
	}
	if err := feed(ctx, d.clients[entry]); err != nil {
		return err
	}
	if err := d.conclude(steady); err != nil {
		return err
	}
	return d.replay(steady)
}

// say prints a line. The demo ends if nobody reads it any more.
func (d *demo) say(format string, args ...any) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if _, err := fmt.Fprintf(d.out, format+"\n", args...); err != nil {
		d.stop(err)
	}
}

func (d *demo) start(ctx context.Context) error {
	const anyPort = "127.0.0.1:0"
	settings := config.Default()
	settings.Cluster, settings.Timing.Settle = "demo-"+rand.Text(), 0
	settings.Listen, settings.Gossip, settings.HTTP = anyPort, anyPort, anyPort
	d.say("1. Three brokers start, and find each other by gossip.\n")
	for _, settings.Name = range brokerNames {
		if settings.Name == keeper {
			settings.Kafka.Brokers, settings.Durable, settings.Data = []string{config.EmbeddedKafka}, []string{history}, d.data
		}
		b, err := broker.Start(ctx, settings, slog.New(slog.DiscardHandler))
		if err != nil {
			return err
		}
		d.brokers[b.Name()] = b
		settings.Join = []string{b.GossipAddress()}
		c, err := client.Dial(ctx, b.Address())
		if err != nil {
			return err
		}
		d.clients[b.Name()] = c
		d.say("   %-8s %s", b.Name(), b.Address())
	}
	return d.clients[entry].Advertise(ctx, topic, "")
}

func (d *demo) subscribe(ctx context.Context) error {
	d.say("\n2. Subscribers say what they want. Their filters travel to the broker that has the feed.\n")
	for _, alert := range alerts {
		show := client.Handler(func(e client.Event, err error) {
			if err == nil {
				d.say("   %-8s %s", alert.name, e.Body)
				d.alerts.Add(1)
			} else if notice, isNotice := errors.AsType[*client.Notice](err); isNotice {
				d.say("   %-8s %v", alert.name, notice)
			}
		})
		if _, err := d.clients[alert.home].Subscribe(ctx, topic, alert.filter, show); err != nil {
			return err
		}
		d.say("   %-8s at %-6s %s", alert.name, alert.home, alert.filter)
	}
	return nil
}

// conclude waits for the last alerts, and gives the brokers' own counts.
func (d *demo) conclude(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if err := d.clients[entry].Flush(ctx); err != nil {
		return err
	}
	// A confirmation comes after all the events that were queued for its connection.
	for _, alert := range alerts {
		last, err := d.clients[alert.home].Subscribe(ctx, topic, alert.filter)
		if err != nil {
			return err
		}
		last.Close()
	}
	status := d.brokers[entry].Status()
	published, sent := int64(status.EventsPublished), int64(status.CopiesSent)
	flooded := published * int64(len(brokerNames)-1)
	d.say("\n4. %s readings raised %s alerts.\n", humanize.Comma(published), humanize.Comma(d.alerts.Load()))
	d.say("   Sending every reading to every broker would have taken %s messages between brokers.", humanize.Comma(flooded))
	d.say("   With the filters at the source it took %s: they saved %.2f%%.", humanize.Comma(sent), 100*float64(flooded-sent)/float64(flooded))
	return nil
}

func (d *demo) close() {
	for _, c := range d.clients {
		c.Abort()
	}
	for _, b := range d.brokers {
		b.Close()
	}
	_ = os.RemoveAll(d.data)
}
