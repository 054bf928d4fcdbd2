package client

import (
	"context"
	"unicode/utf8"

	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

// Ack is what a publish waits for.
type Ack pb.Ack

const (
	// AckDefault is AckRouted on a live topic, and AckDurable on a durable one.
	AckDefault = Ack(pb.Ack_ACK_UNSPECIFIED)
	// AckNone waits only until the broker has checked the event, and promises nothing.
	AckNone = Ack(pb.Ack_ACK_NONE)
	// AckRouted waits until every reachable broker that wants the event has it.
	AckRouted = Ack(pb.Ack_ACK_ROUTED)
	// AckDurable waits until Kafka has the event. It is refused on a live topic.
	AckDurable = Ack(pb.Ack_ACK_DURABLE)
	// AckComplete is AckRouted that also waits for unreachable brokers, until they have the event
	// or are forgotten. One is skipped only if the events kept for it had to be dropped.
	AckComplete = Ack(pb.Ack_ACK_COMPLETE)
)

// Receipt is the answer to a publish.
type Receipt struct {
	// Skipped names the brokers that may want the event and could not be reached. It is kept for
	// them while there is room, and their subscribers are told if it is lost.
	Skipped []string
}

// Publish sends an event and waits for its acknowledgement, by default AckDefault.
// If the context ends first, the event may still be delivered.
func (c *Client) Publish(ctx context.Context, e Event, ack ...Ack) (Receipt, error) {
	type answer struct {
		receipt Receipt
		err     error
	}
	answered := make(chan answer, 1)
	if err := c.PublishAsync(ctx, e, func(r Receipt, err error) { answered <- answer{r, err} }, ack...); err != nil {
		return Receipt{}, err
	}
	select {
	case a := <-answered:
		return a.receipt, a.err
	case <-ctx.Done():
		return Receipt{}, context.Cause(ctx)
	}
}

// PublishAsync sends an event, and calls done with its answer. It copies the event, and waits
// only if the window is full. Callbacks run one at a time, in the order of their events, and must
// not wait for the client. If done is nil, a refusal is returned by the next Flush.
func (c *Client) PublishAsync(ctx context.Context, e Event, done func(Receipt, error), ack ...Ack) error {
	if len(ack) == 0 {
		return c.publisher.add(ctx, &e, AckDefault, done)
	}
	return c.publisher.add(ctx, &e, ack[0], done)
}

// Send sends an event and forgets it: it is PublishAsync with no callback and AckNone.
func (c *Client) Send(ctx context.Context, e Event) error {
	return c.publisher.add(ctx, &e, AckNone, nil)
}

// Flush waits until every event given so far has been answered. It returns the first refusal,
// since the last Flush, of an event that had no callback.
func (c *Client) Flush(ctx context.Context) error { return c.publisher.flush(ctx) }

// Advertise announces that this client will publish events on a topic or pattern that match a
// filter, so that only the subscriptions that overlap them need travel to its broker. Other events
// are still delivered. The advertisement lasts as long as the client.
func (c *Client) Advertise(ctx context.Context, topic, filter string) error {
	if err := checkText(topic, filter); err != nil {
		return err
	}
	return c.publisher.advertise(ctx, &pb.Advertisement{Topic: topic, Filter: filter})
}

// maxFilterBytes is far over the broker's limit, and far under the size that would end a stream.
const maxFilterBytes = 4 << 20

// checkText refuses here what could not even be sent.
func checkText(topic, filter string) error {
	switch {
	case !utf8.ValidString(topic) || len(topic) > maxFilterBytes:
		return &Error{ErrBadTopic, "bad topic: it must be words of ASCII letters, digits, _ and -"}
	case !utf8.ValidString(filter):
		return &Error{ErrBadFilter, "the filter is not valid UTF-8"}
	case len(filter) > maxFilterBytes:
		return &Error{ErrBadFilter, "the filter is over the limit of 1 MiB"}
	}
	return nil
}
