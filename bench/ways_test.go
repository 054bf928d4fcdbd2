package main

import (
	"bufio"
	"bytes"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/siftbus/siftbus/client"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

// way is one of the interfaces that users call.
type way struct {
	name      string
	subscribe func(b *broker, topic, filter string, deliver func(body []byte))
	// publisher returns a function that sends the events, and waits until they are acknowledged.
	publisher                  func(b *broker, events []client.Event) func()
	manyTopics, manyPublishers bool
}

var ways = []way{
	{"library", librarySubscribe, libraryPublisher, true, true},
	{"grpc", stockSubscribe, stockPublisher, true, true},
	{"http", httpSubscribe, httpPublisher, false, true},
	{"cli", cliSubscribe, cliPublisher, false, false},
}

func librarySubscribe(b *broker, topic, filter string, deliver func([]byte)) {
	b.topic = topic
	b.connect().subscribe(filter, deliver)
}

func libraryPublisher(b *broker, events []client.Event) func() {
	c := b.connect()
	return func() {
		last := len(events) - 1
		for _, e := range events[:last] {
			c.send(e)
		}
		_, err := c.client.Publish(b.ctx, events[last])
		b.must(err)
	}
}

// stock is a generated client with gRPC's default settings.
func (b *broker) stock() pb.BrokerServiceClient {
	conn, err := grpc.NewClient(b.listen, grpc.WithTransportCredentials(insecure.NewCredentials()))
	b.must(err)
	b.atEnd(func() { _ = conn.Close() })
	return pb.NewBrokerServiceClient(conn)
}

func stockSubscribe(b *broker, topic, filter string, deliver func([]byte)) {
	stream, err := b.stock().Subscribe(b.ctx)
	b.must(err)
	b.must(stream.Send(&pb.SubscribeRequest{Subscribe: []*pb.Subscription{{Topic: topic, Filter: filter}}}))
	_, err = stream.Recv() // the confirmation
	b.must(err)
	go func() {
		for response, err := stream.Recv(); err == nil; response, err = stream.Recv() {
			for _, e := range response.Events {
				deliver([]byte(e.GetJson()))
			}
			if len(response.Notices) > 0 {
				b.fail(fmt.Errorf("the stream said %v", response.Notices))
			}
		}
	}()
}

func stockPublisher(b *broker, events []client.Event) func() {
	stream, err := b.stock().Publish(b.ctx)
	b.must(err)
	var requests []*pb.PublishRequest
	body := &pb.Event_Json{Json: string(events[0].Body)}
	for batch := range slices.Chunk(events, 1+256<<10/len(body.Json)) {
		request := &pb.PublishRequest{}
		for _, e := range batch {
			request.Events = append(request.Events, &pb.Event{Topic: e.Topic, Body: body})
		}
		requests = append(requests, request)
	}
	return func() {
		for _, request := range requests {
			b.must(stream.Send(request))
		}
		for range requests {
			_, err := stream.Recv()
			b.must(err)
		}
	}
}

func httpSubscribe(b *broker, topic, filter string, deliver func([]byte)) {
	followStream(b.lab, "http://"+b.http+"/v1/topics/"+url.PathEscape(topic)+"?filter="+url.QueryEscape(filter), deliver)
}

func jsonLines(events []client.Event) (lines []byte) {
	for _, e := range events {
		lines = append(append(lines, e.Body...), '\n')
	}
	return lines
}

func httpPublisher(b *broker, events []client.Event) func() {
	web, lines := http.Client{Transport: &http.Transport{}}, jsonLines(events)
	return func() {
		response, err := web.Post("http://"+b.http+"/v1/topics/"+events[0].Topic, "application/jsonl", bytes.NewReader(lines))
		b.must(err)
		b.readAnswer(response)
	}
}

func cliSubscribe(b *broker, topic, filter string, deliver func([]byte)) {
	c := command(b.binary(), "sub", "--server", b.listen, topic, filter)
	printed, err := c.StdoutPipe()
	b.must(err)
	b.start(c, "subscribed")
	go func() {
		lines := bufio.NewScanner(printed)
		for lines.Buffer(make([]byte, longestLine), longestLine); lines.Scan(); {
			deliver(lines.Bytes())
		}
	}()
}

func cliPublisher(b *broker, events []client.Event) func() {
	file := b.writeFile("events.jsonl", jsonLines(events))
	return func() { b.output(command(b.binary(), "pub", "--server", b.listen, events[0].Topic, file)) }
}
