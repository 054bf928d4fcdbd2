package durable_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/siftbus/siftbus/broker"
	"github.com/siftbus/siftbus/broker/auth"
	. "github.com/siftbus/siftbus/broker/brokertest"
	"github.com/siftbus/siftbus/broker/config"
	"github.com/siftbus/siftbus/client"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
	"github.com/siftbus/siftbus/proto/wire"
)

func TestARelayFailsOverFailsAndRecovers(t *testing.T) {
	w := newWorld(t)
	near, edge := w.start("near"), w.Start("edge")
	c := Dial(t, edge)
	s := Subscribe(t, c, w.topic, "k == 4")
	var handled tally
	w.work(c, "k == 5", handled.as(""))
	w.publish(c, 0, 1000)
	expect(t, s, span(4, 1000, 10))
	w.awaitCommitted(1000)
	if got := near.Status().EventsDelivered; got != 200 {
		t.Errorf("%d events crossed to the relay, and 200 match", got)
	}

	far := w.start("far", briefSessions)
	near.Drain()
	w.publish(c, 1000, 2000)
	expect(t, s, span(1004, 2000, 10))
	w.awaitCommitted(2000)

	far.Close()
	_ = AwaitNotice(t, s, client.Unreachable)
	if _, err := c.Publish(Context(t), keyed(w.topic, 0, 1)); !errors.Is(err, client.ErrUnavailable) || !strings.Contains(err.Error(), "no broker with Kafka") {
		t.Errorf("with no Kafka in reach: %v", err)
	}
	refused(t, c, client.ErrUnavailable, w.topic, "")
	Publish(t, c, "live", 0, 1)

	w.kafka.Produce(record(w.topic, 2004), record(w.topic, 2005))
	w.start("again")
	_ = AwaitNotice(t, s, client.CaughtUp)
	expect(t, s, []int{2004})
	handled.await(t, span(5, 2010, 10))
}

func TestGrantsHoldForWildcardsReplayGroupsAndRelays(t *testing.T) {
	const adminToken, tenantToken = "token-of-the-administrator", "token-of-the-tenant"
	w := newWorld(t)
	w.topic = w.kafka.Topic(6) // a wildcard waits only 2 s for one to be created
	all := []string{">"}
	credentials := func(c *config.Config) {
		c.ClusterSecret = "the-secret-that-the-brokers-share"
		c.Tokens = []config.Token{
			{Name: "admin", Token: adminToken, Claims: auth.Claims{Publish: all, Subscribe: all, Groups: all}},
			{Name: "tenant", Token: tenantToken, Claims: auth.Claims{
				Publish: []string{w.topic}, Subscribe: []string{"*"}, Groups: []string{w.group + ".>"}, Filter: "k == 7 // and no others",
			}},
		}
	}
	dial := func(b *broker.Broker, token string) *client.Client {
		c, err := client.Dial(Context(t), b.Address(), client.WithToken(token))
		must(t, err)
		t.Cleanup(c.Abort)
		return c
	}
	direct := w.start("direct", credentials, func(c *config.Config) { c.Durable = append(c.Durable, w.topic+".private") })
	admin, published, group := dial(direct, adminToken), 0, w.group
	// The last is nested so deeply that its text cannot be joined with the grant's.
	filters := []string{"", "true || k == 1 // )", "k != 7 || n >= 0", strings.Repeat("(", 64) + "n >= 0" + strings.Repeat(")", 64)}
	for _, b := range []*broker.Broker{direct, w.Start("relay", credentials)} {
		tenant := dial(b, tenantToken)
		var wildcards []*client.Subscription
		for _, filter := range filters {
			wildcards = append(wildcards, Subscribe(t, tenant, "*", filter))
		}
		w.publish(admin, published, published+100)
		published += 100
		for i, filter := range filters {
			expect(t, wildcards[i], span(published-93, published, 10))
			expect(t, Subscribe(t, tenant, w.topic, filter, earliest), span(7, published, 10))
		}
		var handled tally
		w.group = group + "." + b.Name()
		w.work(tenant, filters[1], handled.as(""), earliest)
		w.awaitCommitted(published)
		same(t, handled.all(), span(7, published, 10))

		// The same text with no grant's filter is another filter.
		refused(t, admin, client.ErrBadRequest, w.topic, filters[1], client.Group(w.group))
		refused(t, tenant, client.ErrDenied, w.topic, "", client.Group("another"))
		refused(t, tenant, client.ErrDenied, w.topic+".private", "", earliest)
		_, listing := tenant.Groups(Context(t), "")
		_, outside := tenant.Publish(Context(t), keyed(w.topic, 1, 1))
		_, private := tenant.Publish(Context(t), keyed(w.topic+".private", 7, 1))
		for _, err := range []error{listing, outside, private} {
			if !errors.Is(err, client.ErrDenied) {
				t.Errorf("at %s: got %v", b.Name(), err)
			}
		}
	}
}

func TestARawEventIsHeldToTheGrantAsItWillBeRead(t *testing.T) {
	const token = "token-of-the-tenant"
	w := newWorld(t)
	c, err := client.Dial(Context(t), w.start("a", func(c *config.Config) {
		c.Tokens = []config.Token{{Name: "tenant", Token: token, Claims: auth.Claims{Publish: []string{">"}, Filter: "k == nil || k == 7"}}}
	}).Address(), client.WithToken(token))
	must(t, err)
	defer c.Abort()
	for body, want := range map[string]error{`not JSON`: nil, `{"k":7}`: nil, `{"k":1}`: client.ErrDenied} {
		if _, err := c.Publish(Context(t), client.Event{Topic: w.topic, Body: []byte(body), Raw: true}); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", body, err, want)
		}
	}
}

func TestARelayTakesTheLargestBatch(t *testing.T) {
	w := newWorld(t)
	w.start("near")
	conn, err := grpc.NewClient(w.Start("edge").Address(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(t, err)
	defer conn.Close()
	stream, err := pb.NewBrokerServiceClient(conn).Publish(Context(t))
	must(t, err)

	// It just fits in a message, and no longer does once its events have ids and times.
	const count = 128
	raw := func(size int) *pb.Event {
		return &pb.Event{Topic: w.topic, Body: &pb.Event_Raw{Raw: make([]byte, size)}}
	}
	request := &pb.PublishRequest{Events: slices.Repeat([]*pb.Event{raw(wire.MaxMessageBytes/count - len(w.topic) - 16)}, count)}
	must(t, stream.Send(request))
	answer, err := stream.Recv()
	if err != nil || answer.Accepted != count || w.kafka.Length(w.topic) != count {
		t.Errorf("%d accepted, %d stored, and %v", answer.GetAccepted(), w.kafka.Length(w.topic), err)
	}
}
