// Package feed is the contract between a broker's hub and whatever keeps its durable topics:
// Kafka itself, or a relay to a broker that has it.
package feed

import (
	"sync/atomic"

	"github.com/siftbus/siftbus/filter"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

// Feed is one connection's subscriptions to one durable topic. Its methods do not wait for the
// network, and are called one at a time.
type Feed interface {
	// Subscribe starts subscriptions, or changes the filters of those that it has outside groups.
	// Each is answered by a notice, unless it is changed or ended first.
	Subscribe([]Request)
	Unsubscribe(id uint64)
	Acknowledge(*pb.Acknowledgement)
	Close()
}

// Request is a subscription that its client's grant allows, and whose fields are well formed.
type Request struct {
	*pb.Subscription
	Compiled *filter.Filter // joined with the grant's
	Matched  *atomic.Uint64 // counts its deliveries
}

// Client is who a feed is for.
type Client struct {
	Name        string
	GrantFilter string
}

// Sink takes what a feed sends, in order. Its methods never wait, and never call the feed.
type Sink interface {
	// Deliver takes events, as an encoded SubscribeResponse in a buffer of wire.Pool, and drops
	// none. Matches counts one for each event and subscription.
	Deliver(response *[]byte, matches int)
	Notify(*pb.Notice)
	// Crowded returns nil unless a sender that can wait should: then the channel is closed when
	// it is worth asking again.
	Crowded() <-chan struct{}
	// Full reports that a sender must stop, even one that cannot wait.
	Full() bool
}

// Kafka is the name under which notices speak of it.
const Kafka = "kafka"

// Unavailable is the error for what fails because Kafka is out of reach.
func Unavailable(cause error) *pb.Error {
	return &pb.Error{Code: pb.ErrorCode_ERROR_CODE_UNAVAILABLE, Message: "Kafka is unavailable: " + cause.Error()}
}

// Failure is the notice that refuses a subscription, or that ends one which had been confirmed.
func Failure(id uint64, confirmed bool, why *pb.Error) *pb.Notice {
	notice := &pb.Notice{Kind: pb.NoticeKind_NOTICE_KIND_REFUSED, Subscriptions: []uint64{id}, Code: why.Code, Message: why.Message}
	if confirmed {
		notice.Kind = pb.NoticeKind_NOTICE_KIND_LEFT
	}
	return notice
}

// Reach is the notice that Kafka is out of reach for a cause or, if that is nil, that it is back.
func Reach(ids []uint64, cause error) *pb.Notice {
	notice := &pb.Notice{Kind: pb.NoticeKind_NOTICE_KIND_CAUGHT_UP, Subscriptions: ids, Brokers: []string{Kafka}, Message: "Kafka is in reach again"}
	if cause != nil {
		notice.Kind, notice.Message = pb.NoticeKind_NOTICE_KIND_UNREACHABLE, "durable events are held up: "+cause.Error()
	}
	return notice
}
