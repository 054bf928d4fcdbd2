package hub

import (
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/siftbus/siftbus/broker/auth"
	"github.com/siftbus/siftbus/event"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
	"github.com/siftbus/siftbus/proto/wire"
	"github.com/siftbus/siftbus/routing"
)

func newHub(t *testing.T) *Hub {
	limits := Limits{EventBytes: 1 << 20, EventDepth: 10, Subscriptions: 10, SubscriberQueue: 1 << 20, TotalQueue: 1 << 20}
	h := New(routing.Config{Member: routing.Member{Name: "a", Boot: 1}}, limits, nil, slog.New(slog.DiscardHandler))
	go h.Run(t.Context())
	return h
}

func TestAnUnreadableEventFromAPeerIsAGap(t *testing.T) {
	h := newHub(t)
	s := h.NewSubscriber(auth.Open)
	defer s.Close()
	s.Request(&pb.SubscribeRequest{Subscribe: []*pb.Subscription{{Id: 1, Topic: "air"}}})
	var bodies []string
	var notices []pb.NoticeKind
	read := func() error {
		encoded, err := s.Next(t.Context())
		var response pb.SubscribeResponse
		if err == nil {
			err = proto.Unmarshal(*encoded, &response)
		}
		for _, e := range response.Events {
			bodies = append(bodies, e.GetJson())
		}
		for _, notice := range response.Notices {
			notices = append(notices, notice.Kind)
		}
		return err
	}
	if err := read(); err != nil {
		t.Fatal(err)
	}

	batch := &routing.Batch{Origin: routing.Origin{Publisher: 7}, Count: 2}
	for i, body := range []string{`{"n":`, `{"n":2}`} {
		batch.Events = batch.Events.Append(&event.Event{Topic: "air", Body: []byte(body), ID: event.ID{Publisher: 7, Sequence: uint64(i + 1)}})
	}
	h.handle(&routing.Inbound{Lane: routing.DeliverLane, Batch: batch})
	s.Finish(errors.New("finished"))
	for read() == nil {
	}
	want := []pb.NoticeKind{pb.NoticeKind_NOTICE_KIND_SUBSCRIBED, pb.NoticeKind_NOTICE_KIND_GAP}
	if !slices.Equal(bodies, []string{`{"n":2}`}) || !slices.Equal(notices, want) {
		t.Errorf("got the events %q and the notices %v", bodies, notices)
	}
}

func TestTheAnswerToVeryManyBadEventsIsBounded(t *testing.T) {
	p := newHub(t).NewPublisher(auth.Open)
	defer p.Close()
	empty := event.Pack{event.PackTag, 0}
	if _, err := p.Publish(t.Context(), slices.Repeat(empty, maxBatchEvents+1), &pb.PublishRequest{}); !errors.Is(err, errLimit) {
		t.Errorf("one event too many: got %v", err)
	}

	events := slices.Repeat(empty, maxBatchEvents-2).Append(&event.Event{Topic: "air", Body: []byte("{}")})
	reply, err := p.Publish(t.Context(), events.Append(&event.Event{Topic: "air", Body: []byte("{")}), &pb.PublishRequest{})
	if err != nil {
		t.Fatal(err)
	}
	answer, err := reply.Wait(t.Context())
	if err != nil || answer.Accepted != 1 || len(answer.Refused) != maxBatchEvents-1 {
		t.Fatalf("%d accepted, %d refused, and %v", answer.GetAccepted(), len(answer.GetRefused()), err)
	}
	first, last := answer.Refused[0], answer.Refused[len(answer.Refused)-1]
	if first.Error.Code != pb.ErrorCode_ERROR_CODE_BAD_TOPIC || !strings.Contains(first.Error.Message, "empty") ||
		last.Error.Code != pb.ErrorCode_ERROR_CODE_BAD_EVENT || last.Index != maxBatchEvents-1 {
		t.Errorf("the first refusal is %v, and the last %v", first, last)
	}
	if size := proto.Size(answer); size > wire.MaxMessageBytes/4 {
		t.Errorf("the answer takes %d bytes", size)
	}
}
