package client

import (
	"context"

	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
	"github.com/siftbus/siftbus/proto/wire"
)

// Status describes the broker, and the overlay as it sees it.
func (c *Client) Status(ctx context.Context) (*pb.StatusResponse, error) {
	return ask[pb.StatusResponse](ctx, c.brokers, pb.BrokerService_Status_FullMethodName, &pb.StatusRequest{})
}

// Subscriptions describes up to limit subscriptions of the broker's clients on the topics of a
// pattern, those that have matched least first. An empty pattern and a limit of 0 take the defaults.
func (c *Client) Subscriptions(ctx context.Context, topic string, limit uint32) (*pb.ListSubscriptionsResponse, error) {
	request := &pb.ListSubscriptionsRequest{Topic: topic, Limit: limit}
	return ask[pb.ListSubscriptionsResponse](ctx, c.brokers, pb.BrokerService_ListSubscriptions_FullMethodName, request)
}

// Groups describes the groups that read durable topics: the one with this name, or all if it is empty.
func (c *Client) Groups(ctx context.Context, name string) (*pb.ListGroupsResponse, error) {
	return ask[pb.ListGroupsResponse](ctx, c.brokers, pb.BrokerService_ListGroups_FullMethodName, &pb.ListGroupsRequest{Name: name})
}

// Trace tells where an event would go if it were published now, and delivers nothing.
func (c *Client) Trace(ctx context.Context, e Event) (*pb.TraceResponse, error) {
	message, err := wire.ToMessage(&e)
	if err != nil {
		return nil, &Error{ErrBadEvent, "the event's text is not valid UTF-8"}
	}
	return ask[pb.TraceResponse](ctx, c.brokers, pb.BrokerService_Trace_FullMethodName, &pb.TraceRequest{Event: message})
}
