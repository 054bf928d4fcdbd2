package wire_test

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/siftbus/siftbus/event"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
	"github.com/siftbus/siftbus/proto/wire"
)

// randomEvent returns the same event in both forms, built apart from each other.
func randomEvent(random *rand.Rand) (event.Event, *pb.Event) {
	text := func() string {
		// Around the sizes at which a length takes one more byte.
		sizes := []int{0, 0, 1, 100, 127, 16_300}
		if random.IntN(500) == 0 {
			return strings.Repeat("x", 3<<20)
		}
		return strings.Repeat("x", sizes[random.IntN(len(sizes))]+random.IntN(2)*random.IntN(100))
	}
	e, message := event.Event{Topic: "t", Raw: true}, &pb.Event{Topic: "t"}
	switch body := text(); random.IntN(3) {
	case 0:
		e.Body, e.Raw, message.Body = []byte(body), false, &pb.Event_Json{Json: body}
	case 1:
		e.Body, message.Body = []byte(body), &pb.Event_Raw{Raw: []byte(body)}
	}
	if key := text(); random.IntN(2) == 0 {
		e.Key, message.Key = []byte(key), []byte(key)
	}
	for range random.IntN(3) {
		name, value := text(), []byte(text())
		e.Headers = append(e.Headers, event.Header{Name: name, Value: value})
		message.Headers = append(message.Headers, &pb.Header{Name: name, Value: value})
	}
	if nanos := random.Int64N(1<<62) - 1<<40; random.IntN(2) == 0 {
		e.Time, message.TimeUnixNano = time.Unix(0, nanos), &nanos
	}
	if random.IntN(2) == 0 {
		e.ID = event.ID{Publisher: random.Uint64() | 1, Sequence: random.Uint64() >> random.IntN(64), Given: text()}
		message.Publisher, message.Sequence, message.Id = e.ID.Publisher, e.ID.Sequence, e.ID.Given
	}
	return e, message
}

func TestHandWrittenEncodingAgreesWithGeneratedCode(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var reused event.Event
	for range 2000 {
		e, want := randomEvent(random)
		want.Subscriptions = []uint64{random.Uint64(), 7}
		ids := binary.AppendUvarint(binary.AppendUvarint(nil, want.Subscriptions[0]), 7)

		var got pb.SubscribeResponse
		if err := proto.Unmarshal(event.Pack(nil).AppendDelivery(event.Pack(nil).Append(&e), ids), &got); err != nil {
			t.Fatal(err)
		}
		if len(got.Events) != 1 || !proto.Equal(got.Events[0], want) {
			t.Fatalf("generated code read %.300v, want %.300v", got.Events, want)
		}

		encoded, err := proto.Marshal(&pb.SubscribeResponse{Events: []*pb.Event{want}})
		if err != nil {
			t.Fatal(err)
		}
		gotIDs, rest, err := event.Pack(encoded).Next(&reused)
		if err != nil || len(rest) > 0 || !bytes.Equal(gotIDs, ids) ||
			!bytes.Equal(event.Pack(nil).Append(&reused), event.Pack(nil).Append(&e)) {
			t.Fatalf("read %.300v with error %v, want %.300v", reused, err, e)
		}
	}
}

func TestSplitTakesFieldsInAnyOrder(t *testing.T) {
	one := event.Pack(nil).Append(&event.Event{Topic: "a", Body: []byte("{}")})
	ack, _ := proto.Marshal(&pb.PublishRequest{Ack: pb.Ack_ACK_NONE})
	unknown := protowire.AppendString(protowire.AppendTag(nil, 900, protowire.BytesType), "from a later version")
	message := bytes.Join([][]byte{one, ack, one, unknown, one}, nil)
	original := bytes.Clone(message)

	var rest pb.PublishRequest
	events, err := wire.Split(message, &rest)
	if err != nil || !bytes.Equal(events, bytes.Repeat(one, 3)) || rest.Ack != pb.Ack_ACK_NONE || !bytes.Equal(message, original) {
		t.Errorf("got %q, %v, %v", events, &rest, err)
	}
}

func FuzzPack(f *testing.F) {
	f.Add([]byte(event.Pack(nil).Append(&event.Event{Topic: "a", Body: []byte("{}"), Headers: []event.Header{{Name: "h"}}})))
	f.Fuzz(func(t *testing.T, message []byte) {
		var want, rest pb.PublishRequest
		wantErr := proto.Unmarshal(message, &want)
		events, err := wire.Split(message, &rest)
		count := 0
		for e := new(event.Event); err == nil && len(events) > 0; count++ {
			_, events, err = events.Next(e)
		}
		// A tag that is written in more bytes than it needs may be refused, but never passed over.
		if wantErr == nil && err == nil && count != len(want.Events) {
			t.Errorf("read %d events with error %v, and generated code %d", count, err, len(want.Events))
		}
	})
}
