package client_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"reflect"
	"testing"
	"time"

	"go.uber.org/goleak"

	. "github.com/siftbus/siftbus/broker/brokertest"
	"github.com/siftbus/siftbus/client"
)

func TestEnvelopeArrivesAsPublished(t *testing.T) {
	c := Dial(t, New(t).Start("a"))
	s := Subscribe(t, c, "air.*", `$key == "k" && $headers.source == "edge"`)
	sent := client.Event{
		Topic: "air.oslo", Key: []byte("k"), Time: time.Unix(5, 6), Body: []byte("\xff not JSON"), Raw: true,
		Headers: []client.Header{{Name: "source", Value: []byte("\x00")}, {Name: "source", Value: []byte("edge")}},
	}
	sent.ID.Given = "reading-1"
	for range 2 {
		if _, err := c.Publish(Context(t), sent); err != nil {
			t.Fatal(err)
		}
	}
	first, err := s.Next(Context(t))
	second, err2 := s.Next(Context(t))
	sent.ID.Publisher, sent.ID.Sequence = second.ID.Publisher, 1
	if err := errors.Join(err, err2); err != nil || !reflect.DeepEqual(first, sent) || second.ID.Sequence != 2 {
		t.Errorf("got %+v and %+v, %v", first, second.ID, err)
	}
}

func TestManySubscriptionsShareAStream(t *testing.T) {
	c := Dial(t, New(t).Start("a"))
	var subscriptions []*client.Subscription
	for k := range 10 {
		subscriptions = append(subscriptions, Subscribe(t, c, "air", fmt.Sprint("k == ", k)))
	}
	everything := Subscribe(t, c, "air", "")
	Publish(t, c, "air", 0, 10_000)
	for k, s := range subscriptions {
		Expect(t, s, k, 10_000, 10)
	}
	Expect(t, everything, 0, 10_000, 1)
}

func TestLatestSkipsWhatWasNotRead(t *testing.T) {
	c := Dial(t, New(t).Start("a"))
	s, end := Subscribe(t, c, "prices", "", client.Latest()), Subscribe(t, c, "end", "")
	for n := range 3000 {
		e := Numbered("prices", n)
		e.Key = fmt.Append(nil, n%3)
		if err := c.PublishAsync(t.Context(), e, nil); err != nil {
			t.Fatal(err)
		}
	}
	Publish(t, c, "end", 0, 1)
	Expect(t, end, 0, 1, 1)
	Expect(t, s, 2997, 3000, 1)
}

func TestEventsWaitForTheBrokerToComeBack(t *testing.T) {
	o := New(t)
	a, b := o.Start("a"), o.Start("b")
	s, c := Subscribe(t, Dial(t, b), "air", ""), Dial(t, a)
	Publish(t, c, "air", 0, 1)
	Expect(t, s, 0, 1, 1)
	a.Close()
	_ = AwaitNotice(t, s, client.Unreachable) // a restart before b has seen the crash would be a gap
	expired, cancel := context.WithCancel(t.Context())
	cancel()
	if err := errors.Join(c.PublishAsync(t.Context(), Numbered("air", 1), nil), c.Flush(expired)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	o.Restart(a)
	Publish(t, c, "air", 2, 3)
	Expect(t, s, 1, 3, 1)
}

func TestAfterALossTheNextBrokerIsTriedFirst(t *testing.T) {
	o := New(t)
	a, b := o.Start("a"), o.Start("b")
	front, cut := frontOf(t, a.Address())
	back := make(chan string, 1)
	c, err := client.Dial(t.Context(), front+","+b.Address(), client.WithConnectionHandler(func(address string, err error) {
		if err == nil {
			back <- address
		}
	}))
	if err != nil {
		t.Fatal(err)
	}
	defer c.Abort()
	Subscribe(t, c, "air", "")
	if cut(); <-back != b.Address() {
		t.Error("the client went back to the broker that it had just lost")
	}
}

// frontOf returns the address of a TCP proxy, and a function that breaks its connections so far.
func frontOf(t *testing.T, address string) (front string, cut func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	accepted := make(chan net.Conn, 16)
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := net.Dial("tcp", address); err == nil {
				accepted <- near
				go func() { _, _ = io.Copy(far, near); _ = far.Close() }()
				go func() { _, _ = io.Copy(near, far); _ = near.Close() }()
			}
		}
	}()
	return listener.Addr().String(), func() {
		for range len(accepted) {
			_ = (<-accepted).Close()
		}
	}
}

// lateTimer is a context whose deadline has passed, and whose timer has yet to fire.
type lateTimer struct{ context.Context }

func (lateTimer) Deadline() (time.Time, bool) { return time.Now().Add(-time.Millisecond), true }

func TestACallersDeadlineIsNotTheBrokersFault(t *testing.T) {
	address := New(t).Start("a").Address()
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := client.Dial(lateTimer{ctx}, address); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestClosingEndsEverything(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	a := New(t).Start("a")
	c := Dial(t, a)
	s := Subscribe(t, c, "air", "")
	Publish(t, c, "air", 0, 1)
	Expect(t, s, 0, 1, 1)

	a.Close()
	_ = AwaitNotice(t, s, client.Gap)
	var unanswered error
	if err := c.PublishAsync(t.Context(), Numbered("air", 1), func(_ client.Receipt, err error) { unanswered = err }); err != nil {
		t.Fatal(err)
	}
	c.Abort()
	for _, err := range s.Events(t.Context()) {
		t.Errorf("the loop got %v", err)
	}
	_, subscribeErr := c.Subscribe(t.Context(), "air", "")
	for _, err := range []error{unanswered, subscribeErr, c.Send(t.Context(), Numbered("air", 2))} {
		if !errors.Is(err, client.ErrClosed) {
			t.Errorf("got %v", err)
		}
	}
	if _, err := client.Dial(t.Context(), a.Address()); !errors.Is(err, client.ErrUnavailable) {
		t.Errorf("got %v", err)
	}
}
