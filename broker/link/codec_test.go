package link

import (
	"reflect"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter"
	peerv1 "github.com/siftbus/siftbus/proto/siftbus/peer/v1"
	"github.com/siftbus/siftbus/routing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// fullPacket has every field set, though no real packet does.
func fullPacket() *routing.Packet {
	f := must(filter.MustCompile(`city == "Tromsø"`).On("air.*"))
	events := event.Pack(nil).Append(&event.Event{Topic: "a", Body: []byte("{}")}).Append(&event.Event{Topic: "b", Body: []byte("{}")})
	return &routing.Packet{
		States: []*routing.State{{
			Member:  routing.Member{Name: "a", Boot: 1, Address: "a:1", Zone: "z", Explicit: true},
			Version: 2, Links: []routing.Link{{Peer: 3, Cost: 4}}, Crashed: []routing.Boot{5}, Owes: []routing.Boot{6},
			Left: true, Kafka: true, Durable: []string{"orders"},
		}},
		From: 7, To: []routing.Stamp{{Boot: 8, Sequence: 10, First: 9, Picks: routing.Bits{2}}}, Hops: 11, Lane: routing.DeliverLane, Mark: 12,
		Batch: &routing.Batch{Origin: routing.Origin{Publisher: 13, Floor: 14, Scheme: 15, Order: 16, Late: true}, Events: events, Count: 2},
		Acks:  []routing.Ack{{Lane: routing.ForwardLane, Received: 18, Done: 17, Resend: true, Skipped: []routing.Skip{{Home: "h", Through: 19}}}},
		Control: &routing.Control{
			Session: 20, Echo: 21, AskLeftOut: 22, AskMark: 23, LeftOut: &routing.LeftOut{Since: 24, Ago: time.Second},
			Updates: []routing.Update{{Op: routing.AddFilter, ID: 25, Filter: f}, {Op: routing.ConfirmClaim, ID: 26}},
			Claim: &routing.Claim{Number: 27, Regions: []routing.Region{{
				Filter: f, Except: []string{"air.x"}, Owned: routing.Bits{5},
				Cells: &routing.Cells{Field: must(filter.ParseField("a.b")), Cuts: []float64{1, 2}},
			}, {Filter: f, Cells: &routing.Cells{Field: must(filter.ParseField("c")), Hashed: 8}}, {Filter: f, Cells: &routing.Cells{}}}},
		},
	}
}

// leaves lists the values in v by their place, and notes which exported fields are ever set.
func leaves(v reflect.Value, set map[string]bool) (values []any) {
	if v.Kind() == reflect.Pointer && v.IsNil() {
		return []any{nil}
	}
	switch x := v.Interface().(type) {
	case *filter.Filter:
		return []any{x.Topic(), x.Text()}
	case *event.Path:
		return []any{x.String()}
	}
	switch v = reflect.Indirect(v); {
	case v.Kind() == reflect.Slice:
		values = []any{v.Len()}
		for i := range v.Len() {
			values = append(values, leaves(v.Index(i), set)...)
		}
	case v.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			if name := v.Type().Name() + "." + field.Name; field.IsExported() {
				set[name] = set[name] || !value.IsZero()
				values = append(values, leaves(value, set)...)
			}
		}
	default:
		values = []any{v.Interface()}
	}
	return values
}

func TestEveryFieldOfAPacketCrossesTheWire(t *testing.T) {
	var message peerv1.Packet
	if err := proto.Unmarshal(must(proto.Marshal(encodePacket(fullPacket()))), &message); err != nil {
		t.Fatal(err)
	}
	set := map[string]bool{}
	want, got := leaves(reflect.ValueOf(fullPacket()), set), leaves(reflect.ValueOf(must(decodePacket(&message))), set)
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
	for name, isSet := range set {
		if !isSet {
			t.Errorf("fullPacket does not set %s", name)
		}
	}
}

// A filter that could not be sent would end its link, again at each resend.
func TestWhateverCompilesCanBeSent(t *testing.T) {
	for _, text := range []string{"x == \"\xff\"", "x == 1 // \xff", "x matches `\xff`", `x == "\xff"`, ""} {
		for _, topic := range []string{"a", "\xff"} {
			f, err := filter.Compile(text)
			if err == nil {
				f, err = f.On(topic)
			}
			if err != nil {
				continue
			}
			if _, err := proto.Marshal(encodeFilter(f)); err != nil {
				t.Errorf("%q on %q: %v", text, topic, err)
			}
		}
	}
}
