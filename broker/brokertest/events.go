package brokertest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/siftbus/siftbus/client"
)

// Numbered is an event whose body has the field n, and k for the last digit of n.
func Numbered(topic string, n int) client.Event {
	return client.Event{Topic: topic, Body: fmt.Appendf(nil, `{"n":%d,"k":%d}`, n, n%10)}
}

// Publish publishes the events numbered from first up to before end, and waits for their answers.
func Publish(t testing.TB, c *client.Client, topic string, first, end int) {
	t.Helper()
	for n := first; n < end; n++ {
		if err := c.PublishAsync(t.Context(), Numbered(topic, n), nil); err != nil {
			t.Fatal(err)
		}
	}
	if err := c.Flush(Context(t)); err != nil {
		t.Fatal(err)
	}
}

// Subscribe returns a confirmed subscription.
func Subscribe(t testing.TB, c *client.Client, topic, filter string, options ...client.SubscribeOption) *client.Subscription {
	t.Helper()
	s, err := c.Subscribe(Context(t), topic, filter, options...)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// Context ends with the test, or when something has plainly hung.
func Context(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

// Next returns the number of the next event, or else the notice that came first.
func Next(ctx context.Context, t testing.TB, s *client.Subscription) (int, *client.Notice) {
	t.Helper()
	e, err := s.Next(ctx)
	if notice, ok := errors.AsType[*client.Notice](err); ok {
		return 0, notice
	}
	var body struct{ N int }
	if err == nil {
		err = json.Unmarshal(e.Body, &body)
	}
	if err != nil {
		t.Fatalf("waiting for an event: %v", err)
	}
	return body.N, nil
}

// Expect reads the events numbered first, first+step... up to before end. Any other event, and any
// gap, fails the test.
func Expect(t testing.TB, s *client.Subscription, first, end, step int) {
	t.Helper()
	ctx := Context(t)
	for want := first; want < end; {
		switch got, notice := Next(ctx, t, s); {
		case notice == nil && got == want:
			want += step
		case notice == nil:
			t.Fatalf("got event %d, want %d", got, want)
		case notice.Kind == client.Gap:
			t.Fatalf("before event %d: %v", want, notice)
		}
	}
}

// AwaitNotice reads up to a notice of one kind. An event, or a gap that was not asked for, fails
// the test.
func AwaitNotice(t testing.TB, s *client.Subscription, kind client.NoticeKind) *client.Notice {
	t.Helper()
	for ctx := Context(t); ; {
		switch got, notice := Next(ctx, t, s); {
		case notice == nil:
			t.Fatalf("got event %d, want the notice %q", got, kind)
		case notice.Kind == kind:
			return notice
		case notice.Kind == client.Gap:
			t.Fatalf("got %v, want the notice %q", notice, kind)
		}
	}
}
