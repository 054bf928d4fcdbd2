package broker_test

import (
	"errors"
	"io"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"

	"github.com/siftbus/siftbus/broker"
	. "github.com/siftbus/siftbus/broker/brokertest"
	"github.com/siftbus/siftbus/broker/config"
	"github.com/siftbus/siftbus/client"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
	"github.com/siftbus/siftbus/proto/wire"
)

func stockConn(t *testing.T, b *broker.Broker, options ...grpc.DialOption) *grpc.ClientConn {
	t.Helper()
	conn, err := grpc.NewClient(b.Address(), append(options, grpc.WithTransportCredentials(insecure.NewCredentials()))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func TestBadEventsAreRefusedOneByOne(t *testing.T) {
	t.Parallel()
	c := Dial(t, New(t).Start("a"))
	s := Subscribe(t, c, ">", "")
	json := func(body string) client.Event { return client.Event{Topic: "air", Body: []byte(body)} }
	cases := []struct {
		event client.Event
		kind  error
		cause string
	}{
		{json(`{"n":`), client.ErrBadEvent, "invalid JSON"},
		{json(`[1]`), client.ErrBadEvent, "object"},
		{json(``), client.ErrBadEvent, "invalid JSON"},
		{json("{\"s\":\"\xff\"}"), client.ErrBadEvent, "UTF-8"},
		{json(`{"a":` + strings.Repeat("[", 200) + strings.Repeat("]", 200) + `}`), client.ErrLimit, "200 levels"},
		{json(`{"s":"` + strings.Repeat("x", 5<<20) + `"}`), client.ErrLimit, "limit of 1048576 bytes"},
		{client.Event{Topic: "a b", Body: []byte("{}")}, client.ErrBadTopic, `"a b"`},
		{client.Event{Topic: "a\xff", Body: []byte("{}")}, client.ErrBadTopic, "not an ASCII letter"},
		{client.Event{Topic: "air.*", Body: []byte("{}")}, client.ErrBadTopic, "wildcards"},
		{client.Event{Body: []byte("{}")}, client.ErrBadTopic, "empty"},
		{client.Event{Topic: "air", Body: []byte("{}"), Headers: []client.Header{{Name: "\xff"}}}, client.ErrBadEvent, "header"},
	}
	answers := 0
	for n, bad := range cases {
		err := errors.Join(
			c.PublishAsync(t.Context(), bad.event, func(_ client.Receipt, err error) {
				if answers++; !errors.Is(err, bad.kind) || !strings.Contains(err.Error(), bad.cause) {
					t.Errorf("case %d: got %v, want %v and %q", n, err, bad.kind, bad.cause)
				}
			}),
			c.PublishAsync(t.Context(), Numbered("air", n), nil))
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := c.Flush(Context(t)); err != nil || answers != len(cases) {
		t.Fatalf("%d answers, and %v", answers, err)
	}
	Expect(t, s, 0, len(cases), 1)

	if err := errors.Join(c.Send(t.Context(), json("{")), c.Flush(Context(t))); !errors.Is(err, client.ErrBadEvent) {
		t.Errorf("a forgotten event's refusal: Flush returned %v", err)
	}
	if _, err := c.Publish(Context(t), json("{}"), client.AckDurable); !errors.Is(err, client.ErrBadRequest) {
		t.Errorf("a durable acknowledgement on a live topic: got %v", err)
	}
}

func TestRefusedSubscriptionsLeaveTheOthers(t *testing.T) {
	t.Parallel()
	c := Dial(t, New(t).Start("a", func(c *config.Config) { c.Limits.Subscriptions = 2 }))
	s, second := Subscribe(t, c, "air", "k == 1"), Subscribe(t, c, "other", "")
	for _, bad := range []struct {
		topic, filter string
		kind          error
	}{{"air", `city = "Oslo"`, client.ErrBadFilter}, {"air", "\xff", client.ErrBadFilter}, {"a..b", "", client.ErrBadTopic}, {"air", "", client.ErrLimit}} {
		if _, err := c.Subscribe(Context(t), bad.topic, bad.filter); !errors.Is(err, bad.kind) {
			t.Errorf("%q %q: got %v, want %v", bad.topic, bad.filter, err, bad.kind)
		}
	}
	if err := s.SetFilter(Context(t), "k >"); !errors.Is(err, client.ErrBadFilter) {
		t.Errorf("got %v", err)
	}
	Publish(t, c, "air", 0, 100)
	Expect(t, s, 1, 100, 10)
	second.Close()
	Eventually(t, "there is room again", func() bool {
		_, err := c.Subscribe(Context(t), "air", "")
		return err == nil
	})
}

func TestConnectionLimitIsNamed(t *testing.T) {
	t.Parallel()
	a := New(t).Start("a", func(c *config.Config) { c.Limits.Connections = 1 })
	Subscribe(t, Dial(t, a), "air", "")
	if _, err := Dial(t, a).Subscribe(Context(t), "air", ""); !errors.Is(err, client.ErrLimit) || !strings.Contains(err.Error(), "limit of 1 connections") {
		t.Errorf("got %v", err)
	}
}

func TestStockClientNeedsOnlyTopicAndJSON(t *testing.T) {
	t.Parallel()
	service := pb.NewBrokerServiceClient(stockConn(t, New(t).Start("a")))
	subscribe, err := service.Subscribe(Context(t))
	if err != nil {
		t.Fatal(err)
	}
	err = errors.Join(subscribe.Send(&pb.SubscribeRequest{Subscribe: []*pb.Subscription{{Topic: "air", Filter: "n > 1"}}}), subscribe.CloseSend())
	if response, recvErr := subscribe.Recv(); errors.Join(err, recvErr) != nil || response.Notices[0].Kind != pb.NoticeKind_NOTICE_KIND_SUBSCRIBED {
		t.Fatalf("got %v, %v, %v", response, err, recvErr)
	}

	publish, err := service.Publish(Context(t))
	if err != nil {
		t.Fatal(err)
	}
	json := func(body string) *pb.Event { return &pb.Event{Topic: "air", Body: &pb.Event_Json{Json: body}} }
	err = errors.Join(publish.Send(&pb.PublishRequest{Events: []*pb.Event{json(`{"n":1}`), json("{"), json(`{"n":2}`)}}), publish.CloseSend())
	if answer, recvErr := publish.Recv(); errors.Join(err, recvErr) != nil || answer.Accepted != 2 || answer.Refused[0].Index != 1 {
		t.Fatalf("got %v, %v, %v", answer, err, recvErr)
	}
	if _, err := publish.Recv(); !errors.Is(err, io.EOF) {
		t.Errorf("the stream ended with %v", err)
	}
	if response, err := subscribe.Recv(); err != nil || response.Events[0].GetJson() != `{"n":2}` || response.Events[0].GetTimeUnixNano() == 0 {
		t.Errorf("got %v, %v", response, err)
	}
}

func TestMalformedFrameEndsOnlyItsStream(t *testing.T) {
	t.Parallel()
	a := New(t).Start("a")
	c := Dial(t, a)
	s, conn := Subscribe(t, c, "air", ""), stockConn(t, a, wire.DialOptions()...)
	for _, method := range []string{pb.BrokerService_Publish_FullMethodName, pb.BrokerService_Subscribe_FullMethodName} {
		for _, frame := range []string{"\x0a\x7f", "\x0a\x02\x0a\x05", "\xff\xff\xff"} {
			stream, err := conn.NewStream(Context(t), &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, method)
			if err == nil {
				err = stream.SendMsg(mem.BufferSlice{mem.SliceBuffer(frame)})
			}
			for err == nil {
				err = stream.RecvMsg(new([]byte))
			}
			if code := status.Code(err); code != codes.InvalidArgument && code != codes.Internal {
				t.Errorf("%s %q: got %v", method, frame, err)
			}
		}
	}
	Publish(t, c, "air", 0, 10)
	Expect(t, s, 0, 10, 1)
}

func TestChangingAFilterLeavesNoHole(t *testing.T) {
	eachStrategy(t, func(t *testing.T, o *Overlay) {
		a, b := o.Start("a"), o.Start("b")
		s, publisher := Subscribe(t, Dial(t, a), "air", "k == 1"), Dial(t, b)
		const rounds, each = 50, 500
		for round := range rounds {
			for n := round * each; n < (round+1)*each; n++ {
				if err := publisher.PublishAsync(t.Context(), Numbered("air", n), nil); err != nil {
					t.Fatal(err)
				}
			}
			// All of these mean the same, and none covers another.
			if err := s.SetFilter(Context(t), []string{"n % 10 == 1", "k * 2 == 2", "k == 1"}[round%3]); err != nil {
				t.Fatal(err)
			}
		}
		Expect(t, s, 1, rounds*each, 10)
		if err := s.SetFilter(Context(t), "k == 2"); err != nil {
			t.Fatal(err)
		}
		Publish(t, publisher, "air", 0, 100)
		Expect(t, s, 2, 100, 10)
	})
}

func TestListingFindsAMisspeltField(t *testing.T) {
	t.Parallel()
	o := New(t)
	a, b := o.Start("a"), o.Start("b")
	c := Dial(t, a)
	good := Subscribe(t, c, "air", "k > 7")
	Subscribe(t, c, "air", "kk > 7")
	Publish(t, Dial(t, b), "air", 0, 50)
	Expect(t, good, 8, 10, 1)
	listing, err := c.Subscriptions(Context(t), "", 0)
	if err != nil || listing.Total != 2 {
		t.Fatalf("got %v, %v", listing, err)
	}
	wrong, right := listing.Subscriptions[0], listing.Subscriptions[1]
	if wrong.Unknown != 50 || wrong.Sampled != 50 || len(wrong.MissingFields) != 1 || wrong.MissingFields[0] != "kk" ||
		right.Matched != 10 || right.Unknown != 0 || len(right.MissingFields) != 0 {
		t.Errorf("got %v", listing)
	}
}
