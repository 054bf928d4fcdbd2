package broker_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/siftbus/siftbus/broker"
	. "github.com/siftbus/siftbus/broker/brokertest"
	"github.com/siftbus/siftbus/broker/config"
	"github.com/siftbus/siftbus/client"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

func TestReloadRefusesOrReportsWhatNeedsARestart(t *testing.T) {
	t.Parallel()
	var logged bytes.Buffer
	o := New(t, withCredentials, Strategy("filtering"))
	a, err := broker.Start(Context(t), o.Config("a"), slog.New(slog.NewTextHandler(&logged, nil)))
	if err != nil {
		t.Fatal(err)
	}
	defer a.Close()
	for want, change := range map[string]Option{
		"changing cluster_secret": func(c *config.Config) { c.ClusterSecret += "-and-more" },
		"changing durable":        func(c *config.Config) { c.Durable = []string{"orders"} },
		"changing kafka":          func(c *config.Config) { c.Kafka.Brokers = []string{config.EmbeddedKafka} },
		"changing data":           func(c *config.Config) { c.Data = "elsewhere" },
		"turning TLS":             func(c *config.Config) { c.TLS.Cert, c.TLS.Key = "cert", "key" },
		"turning client":          func(c *config.Config) { c.Tokens, c.JWT.Secret = nil, "" },
		"jwt.public_key":          func(c *config.Config) { c.Tokens, c.JWT.PublicKey = nil, "missing.pem" },
	} {
		if err := a.Reload(o.Config("a", Strategy("flooding"), change)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if status, err := dialWith(t, a, client.WithToken(adminToken)).Status(Context(t)); err != nil || status.Strategy != "filtering" {
		t.Errorf("after the refusals: got %v, %v", status, err)
	}

	err = a.Reload(o.Config("", Strategy("flooding"), func(c *config.Config) { c.Zone, c.Pprof, c.Durable = "east", true, []string{} }))
	if status := a.Status(); err != nil || status.Strategy != "flooding" || status.Zone != "" {
		t.Errorf("got %v, %v", status, err)
	}
	a.Close()
	if !strings.Contains(logged.String(), `keys="[zone pprof]"`) {
		t.Errorf("the log does not name what was ignored:\n%s", &logged)
	}
}

func TestRevokedPublisherThatReadsNoAnswersPublishesNothing(t *testing.T) {
	t.Parallel()
	o := New(t, withCredentials)
	a := o.Start("a")
	operator := dialWith(t, a, client.WithToken(adminToken))
	s, revoked := Subscribe(t, operator, "feed.x", ""), Subscribe(t, dialWith(t, a, client.WithToken(tenantToken)), "feed.y", "")
	service := pb.NewBrokerServiceClient(stockConn(t, a, grpc.WithStaticStreamWindowSize(64<<10)))
	stream, err := service.Publish(metadata.AppendToOutgoingContext(Context(t), "authorization", "Bearer "+tenantToken))
	if err != nil {
		t.Fatal(err)
	}
	// The refusals fill the stream's window, so that the broker is stuck in sending an answer.
	refused := slices.Repeat([]*pb.Event{{Topic: "other", Body: &pb.Event_Json{Json: "{}"}}}, 1000)
	send := func(n int) {
		good := &pb.Event{Topic: "feed.x", Body: &pb.Event_Json{Json: fmt.Sprintf(`{"n":%d,"tenant":"acme"}`, n)}}
		_ = stream.Send(&pb.PublishRequest{Events: append([]*pb.Event{good}, refused...)}) // Recv tells why it failed
	}
	const batches = 40
	for n := range batches {
		send(n)
	}
	Expect(t, s, 0, batches, 1)

	if err := a.Reload(o.Config("a", func(c *config.Config) { c.Tokens = c.Tokens[:1] })); err != nil {
		t.Fatal(err)
	}
	awaitDenied(t, revoked)
	send(-1)
	for err == nil {
		_, err = stream.Recv()
	}
	if status.Code(err) != codes.Unauthenticated {
		t.Errorf("the stream ended with %v", err)
	}
	Publish(t, operator, "feed.x", batches, batches+1)
	Expect(t, s, batches, batches+1, 1)
}
