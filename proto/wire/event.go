package wire

import (
	"google.golang.org/protobuf/proto"

	"github.com/siftbus/siftbus/event"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

// ToMessage converts an event to its generated form, for calls that carry only one.
func ToMessage(e *event.Event) (*pb.Event, error) {
	var request pb.PublishRequest
	if err := proto.Unmarshal(event.Pack(nil).Append(e), &request); err != nil {
		return nil, err
	}
	return request.Events[0], nil
}

// FromMessage is the reverse of ToMessage.
func FromMessage(message *pb.Event) (*event.Event, error) {
	pack, err := proto.Marshal(&pb.PublishRequest{Events: []*pb.Event{message}})
	if err != nil {
		return nil, err
	}
	e := &event.Event{}
	_, _, err = event.Pack(pack).Next(e)
	return e, err
}
