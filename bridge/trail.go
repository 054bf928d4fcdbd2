package bridge

import (
	"context"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/siftbus/siftbus/event"
)

// trailHeader lists, with spaces between, the places that bridges have taken an event from and to.
// No bridge takes it to one of them again. So nothing loops, whatever the bridges and their rules,
// while a chain of different topics, clusters or overlays still works.
const trailHeader = "siftbus-via"

// places names the topics of both sides.
type places struct {
	overlay, kafka string
	durable        []string // the topics that the overlay is known to keep in this very Kafka
}

func (p *places) inKafka(topic string) string { return "kafka:" + p.kafka + "/" + topic }

func (p *places) inOverlay(topic string) string {
	if slices.Contains(p.durable, topic) {
		return p.inKafka(topic)
	}
	return "siftbus:" + p.overlay + "/" + topic
}

// findPlaces asks both sides who they are. Where it cannot tell that a durable topic and a Kafka
// topic are one, it takes them for two: then an event may be stored once more, but is never lost.
func (b *Bridge) findPlaces(ctx context.Context) error {
	c, err := b.dial(ctx)
	if err != nil {
		return err
	}
	defer c.Abort()
	var cluster kadm.Metadata
	if err := b.awaitKafka(ctx, func(ctx context.Context) (err error) {
		cluster, err = kadm.NewClient(b.admin).BrokerMetadata(ctx)
		return err
	}); err != nil {
		return err
	}
	b.places = places{overlay: b.config.Cluster, kafka: cluster.Cluster}

	nodes := slices.Clone(b.config.Kafka.Brokers)
	for _, node := range cluster.Brokers {
		nodes = append(nodes, net.JoinHostPort(node.Host, strconv.Itoa(int(node.Port))))
	}
	status, err := c.Status(ctx)
	if err != nil {
		b.log.Info("cannot ask which topics are durable", "error", err)
	} else if slices.ContainsFunc(status.Kafka, func(node string) bool { return slices.Contains(nodes, node) }) {
		b.places.durable = status.Durable
	}
	return nil
}

// hop is a move from one place to another.
type hop struct {
	from, to string
	fresh    []byte // the trail of an event that had none
}

func newHop(from, to string) hop { return hop{from, to, []byte(from + " " + to)} }

// take adds the hop to an event's trail, unless it leads to where the event has been.
func (h *hop) take(e *event.Event) (taken bool) {
	if h.from == h.to {
		return false
	}
	i := slices.IndexFunc(e.Headers, func(header event.Header) bool { return header.Name == trailHeader })
	if i < 0 {
		e.Headers = append(e.Headers, event.Header{Name: trailHeader, Value: h.fresh})
		return true
	}
	trail := strings.Fields(string(e.Headers[i].Value))
	if slices.Contains(trail, h.to) {
		return false
	}
	if !slices.Contains(trail, h.from) {
		trail = append(trail, h.from)
	}
	e.Headers[i].Value = []byte(strings.Join(append(trail, h.to), " "))
	return true
}
