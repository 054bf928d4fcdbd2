package client

import (
	"context"

	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
	"github.com/siftbus/siftbus/proto/wire"
)

// Status describes the broker, and the overlay as it sees it.
func (c *Client) Status(ctx context.Context) (*pb.StatusResponse, error) {
	response := &pb.StatusResponse{}
	if err := c.brokers.call(ctx, pb.BrokerService_Status_FullMethodName, &pb.StatusRequest{}, response); err != nil {
		return nil, err
	}
	return response, nil
}

// Subscriptions describes up to limit subscriptions of the broker's clients on the topics of a
// pattern, those that have matched least first. An empty pattern and a limit of 0 take the defaults.
func (c *Client) Subscriptions(ctx context.Context, topic string, limit uint32) (*pb.ListSubscriptionsResponse, error) {
	request, response := &pb.ListSubscriptionsRequest{Topic: topic, Limit: limit}, &pb.ListSubscriptionsResponse{}
	if err := c.brokers.call(ctx, pb.BrokerService_ListSubscriptions_FullMethodName, request, response); err != nil {
		return nil, err
	}
	return response, nil
}

// Trace tells where an event would go if it were published now, and delivers nothing.
func (c *Client) Trace(ctx context.Context, e Event) (*pb.TraceResponse, error) {
	message, err := wire.ToMessage(&e)
	if err != nil {
		return nil, &Error{ErrBadEvent, "the event's text is not valid UTF-8"}
	}
	response := &pb.TraceResponse{}
	if err := c.brokers.call(ctx, pb.BrokerService_Trace_FullMethodName, &pb.TraceRequest{Event: message}, response); err != nil {
		return nil, err
	}
	return response, nil
}
