package broker_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/metadata"
	reflectionpb "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"

	"github.com/siftbus/siftbus/broker"
	"github.com/siftbus/siftbus/broker/auth"
	. "github.com/siftbus/siftbus/broker/brokertest"
	"github.com/siftbus/siftbus/broker/config"
	"github.com/siftbus/siftbus/client"
	"github.com/siftbus/siftbus/internal/pki"
	peerv1 "github.com/siftbus/siftbus/proto/siftbus/peer/v1"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
	"github.com/siftbus/siftbus/proto/wire"
)

const (
	clusterSecret = "the-secret-that-the-brokers-share"
	jwtSecret     = "the-secret-that-signs-the-web-tokens"
	adminToken    = "token-of-the-administrator"
	tenantToken   = "token-of-the-tenant-acme"
)

var (
	all    = []string{">"}
	admin  = auth.Claims{Publish: all, Subscribe: all, Groups: all, Inspect: true}
	tenant = auth.Claims{Publish: []string{"feed.>"}, Subscribe: []string{"feed.>"}, Filter: `tenant == "acme" // and nobody else`}
)

func withCredentials(c *config.Config) {
	c.ClusterSecret, c.JWT.Secret = clusterSecret, jwtSecret
	c.Tokens = []config.Token{{Name: "admin", Token: adminToken, Claims: admin}, {Name: "acme", Token: tenantToken, Claims: tenant}}
}

func sign(t *testing.T, secret string, claims auth.Claims, lifetime time.Duration) string {
	t.Helper()
	token, err := (&auth.Keys{Secret: []byte(secret)}).Sign("someone", claims, time.Now().Add(lifetime))
	if err != nil {
		t.Fatal(err)
	}
	return token
}

func dialWith(t *testing.T, b *broker.Broker, options ...client.Option) *client.Client {
	t.Helper()
	c, err := client.Dial(Context(t), b.Address(), options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Abort)
	return c
}

// The methods come from the generated descriptions, so a new one cannot be left out.
func TestEveryMethodChecksCredentials(t *testing.T) {
	t.Parallel()
	conn := stockConn(t, New(t, withCredentials).Start("a"), wire.DialOptions()...)
	call := func(method, token string) error {
		ctx, cancel := context.WithCancel(Context(t))
		defer cancel()
		if token != "" {
			ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token, "siftbus-peer", token)
		}
		stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, method)
		if err != nil {
			return err
		}
		_, _ = stream.SendMsg(mem.BufferSlice{}), stream.CloseSend() // an empty request
		if header, _ := stream.Header(); header != nil {
			return nil
		}
		return stream.RecvMsg(new([]byte))
	}
	bad := map[string]string{
		"missing": "", "wrong": "token-that-nobody-was-given", "the cluster's secret": clusterSecret,
		"expired": sign(t, jwtSecret, admin, -time.Minute), "forged": sign(t, clusterSecret, admin, time.Minute),
		"unsigned": "eyJhbGciOiJub25lIn0." + strings.Split(sign(t, jwtSecret, admin, time.Minute), ".")[1] + ".",
	}
	good := []string{adminToken, sign(t, jwtSecret, admin, time.Minute)}
	narrow := []string{tenantToken, sign(t, jwtSecret, tenant, time.Minute)}

	for _, service := range []grpc.ServiceDesc{
		pb.BrokerService_ServiceDesc, peerv1.PeerService_ServiceDesc, reflectionpb.ServerReflection_ServiceDesc, healthpb.Health_ServiceDesc,
	} {
		var names []string
		for _, m := range service.Methods {
			names = append(names, m.MethodName)
		}
		for _, s := range service.Streams {
			names = append(names, s.StreamName)
		}
		for _, name := range names {
			method := "/" + service.ServiceName + "/" + name
			for kind, token := range bad {
				err := call(method, token)
				open := token == "" && service.ServiceName == healthpb.Health_ServiceDesc.ServiceName
				if open != (status.Code(err) != codes.Unauthenticated) || token != "" && strings.Contains(fmt.Sprint(err), token) {
					t.Errorf("%s with %s credentials: got %v", method, kind, err)
				}
			}
			for _, token := range slices.Concat(good, narrow) {
				want := codes.OK
				switch {
				case service.ServiceName == peerv1.PeerService_ServiceDesc.ServiceName:
					want = codes.Unauthenticated
				case service.ServiceName == pb.BrokerService_ServiceDesc.ServiceName && slices.Contains(narrow, token) &&
					name != "Publish" && name != "Subscribe":
					want = codes.PermissionDenied
				}
				got := status.Code(call(method, token))
				if got != codes.Unauthenticated && got != codes.PermissionDenied {
					got = codes.OK // an empty request may be refused for being empty
				}
				if got != want {
					t.Errorf("%s with %.20s: got %v, want %v", method, token, got, want)
				}
			}
		}
	}
}

func TestGrantLimitsTopicsEventsAndRates(t *testing.T) {
	t.Parallel()
	a := New(t, withCredentials).Start("a")
	limited := tenant
	limited.MaxSubscriptions, limited.MaxRate = 1, 0.001
	token := client.WithToken(sign(t, jwtSecret, limited, time.Hour))
	c, ctx := dialWith(t, a, token), Context(t)
	publish := func(topic, tenant string) error {
		_, err := c.Publish(ctx, client.Event{Topic: topic, Body: fmt.Appendf(nil, `{"tenant":%q}`, tenant)})
		return err
	}
	subscribe := func(c *client.Client, topic string) error {
		_, err := c.Subscribe(ctx, topic, "")
		return err
	}
	_, rawErr := c.Publish(ctx, client.Event{Topic: "feed.x", Raw: true, Body: []byte(`{"tenant":"acme"}`)})
	for i, step := range [][2]error{
		{rawErr, client.ErrDenied},
		{publish("other", "acme"), client.ErrDenied},
		{publish("feed.x", "rival"), client.ErrDenied},
		{c.Advertise(ctx, ">", ""), client.ErrDenied},
		{publish("feed.x", "acme"), nil},
		{publish("feed.x", "acme"), client.ErrRate},
		{subscribe(c, ">"), client.ErrDenied},
		{subscribe(c, "*.x"), client.ErrDenied},
		{subscribe(c, "feed.*"), nil},
		{subscribe(dialWith(t, a, token), "feed.y"), client.ErrLimit},
	} {
		if !errors.Is(step[0], step[1]) {
			t.Errorf("step %d: got %v, want %v", i, step[0], step[1])
		}
	}
}

func TestNoFilterGetsPastItsGrant(t *testing.T) {
	t.Parallel()
	o := New(t, withCredentials)
	a, b := o.Start("a"), o.Start("b")
	subscriber, publisher := dialWith(t, a, client.WithToken(tenantToken)), dialWith(t, b, client.WithToken(adminToken))

	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{
		"true", "false", `tenant == "rival"`, `tenant != "acme"`, "tenant == nil", "n > 0", "||", "||", "&&", "!", "(", ")",
		"//", "/*", "*/", "\n", `"`, "`", "?", ":", "??", ";", "or true", ") || (true", "| true", `$env["tenant"] != ""`,
	}
	var inside atomic.Int64
	accepted := 0
	for accepted < 300 {
		var text []string
		for range random.IntN(6) {
			text = append(text, pieces[random.IntN(len(pieces))])
		}
		_, err := subscriber.Subscribe(Context(t), "feed.>", strings.Join(text, " "), client.Handler(func(e client.Event, _ error) {
			if bytes.HasSuffix(e.Body, []byte(`"tenant":"acme"}`)) {
				inside.Add(1)
			} else {
				t.Errorf("%q got %s", text, e.Body)
			}
		}))
		if err == nil {
			accepted++
		} else if !errors.Is(err, client.ErrBadFilter) {
			t.Fatal(err)
		}
	}
	last := Subscribe(t, subscriber, "feed.last", "")
	for _, body := range []string{
		`{"n":1,"tenant":"rival"}`, `{"n":1}`, `{"tenant":null}`, `{"tenant":["acme"]}`, `{"tenant":"acme","tenant":"rival"}`, `{"n":1,"tenant":"acme"}`,
	} {
		if _, err := publisher.Publish(Context(t), client.Event{Topic: "feed.x", Body: []byte(body)}); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := publisher.Publish(Context(t), client.Event{Topic: "feed.last", Body: []byte(`{"n":0,"tenant":"acme"}`)}); err != nil {
		t.Fatal(err)
	}
	Expect(t, last, 0, 1, 1)
	Eventually(t, "some filters get the tenant's own events", func() bool { return inside.Load() > 0 })
}

func TestIdsBelongToTheirCredentials(t *testing.T) {
	t.Parallel()
	a := New(t, withCredentials).Start("a")
	s := Subscribe(t, dialWith(t, a, client.WithToken(adminToken)), ">", "")
	service := pb.NewBrokerServiceClient(stockConn(t, a))
	for n, token := range []string{tenantToken, adminToken, adminToken, tenantToken} {
		stream, err := service.Publish(metadata.AppendToOutgoingContext(Context(t), "authorization", "Bearer "+token))
		if err != nil {
			t.Fatal(err)
		}
		body := &pb.Event_Json{Json: fmt.Sprintf(`{"n":%d,"tenant":"acme"}`, []int{0, 1, 1, 2}[n])}
		_ = stream.Send(&pb.PublishRequest{Publisher: 7, FirstSequence: uint64(1 + n/3), Events: []*pb.Event{{Topic: "feed.x", Body: body}}})
		if _, err := stream.Recv(); err != nil {
			t.Fatal(err)
		}
	}
	Expect(t, s, 0, 3, 1) // the same id from another name is delivered, and from the same name dropped
}

func awaitDenied(t *testing.T, s *client.Subscription) {
	t.Helper()
	var last error
	for _, last = range s.Events(Context(t)) {
	}
	if !errors.Is(last, client.ErrDenied) {
		t.Errorf("the subscription ended with %v", last)
	}
}

func TestExpiryAndRevocationEndOpenStreams(t *testing.T) {
	t.Parallel()
	o := New(t, withCredentials)
	a := o.Start("a")
	revoked := Subscribe(t, dialWith(t, a, client.WithToken(tenantToken)), "feed.x", "")
	stays := dialWith(t, a, client.WithToken(adminToken))
	kept := Subscribe(t, stays, "air", "")
	expiring := Subscribe(t, dialWith(t, a, client.WithToken(sign(t, jwtSecret, admin, 4*time.Second))), "other", "")

	if err := a.Reload(o.Config("a", func(c *config.Config) { c.Tokens = c.Tokens[:1] })); err != nil {
		t.Fatal(err)
	}
	awaitDenied(t, revoked)
	awaitDenied(t, expiring)
	Publish(t, stays, "air", 0, 10)
	Expect(t, kept, 0, 10, 1)
}

// certify writes a new authority and a certificate from it, and returns what trusts them.
func certify(t *testing.T, files config.TLS) *tls.Config {
	t.Helper()
	authority, err := pki.NewAuthority("test")
	if err != nil {
		t.Fatal(err)
	}
	pair, err := authority.Issue("127.0.0.1")
	err = errors.Join(err, os.WriteFile(files.CA, authority.Cert, 0o600), os.WriteFile(files.Cert, pair.Cert, 0o600), os.WriteFile(files.Key, pair.Key, 0o600))
	roots, rootsErr := pki.LoadRoots(files.CA)
	if err := errors.Join(err, rootsErr); err != nil {
		t.Fatal(err)
	}
	return &tls.Config{RootCAs: roots}
}

func TestTLSOverlayReloadsItsCertificates(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	files := config.TLS{Cert: filepath.Join(dir, "cert"), Key: filepath.Join(dir, "key"), CA: filepath.Join(dir, "ca")}
	old := certify(t, files)
	o := New(t, withCredentials, func(c *config.Config) { c.TLS = files })
	a, b, token := o.Start("a"), o.Start("b"), client.WithToken(adminToken)
	s := Subscribe(t, dialWith(t, a, token, client.WithTLS(old)), "air", "")
	if _, err := client.Dial(Context(t), a.Address(), token); err == nil {
		t.Error("a client without TLS got in")
	}

	renewed := certify(t, files)
	if err := errors.Join(a.Reload(o.Config("a")), b.Reload(o.Config("b"))); err != nil {
		t.Fatal(err)
	}
	if _, err := client.Dial(Context(t), b.Address(), token, client.WithTLS(old)); err == nil {
		t.Error("the old certificate is still presented")
	}
	Publish(t, dialWith(t, o.Start("c"), token, client.WithTLS(renewed)), "air", 0, 10)
	Expect(t, s, 0, 10, 1)
}

func TestOtherClustersDoNotMerge(t *testing.T) {
	t.Parallel()
	o := New(t, withCredentials)
	a := o.Start("a")
	for name, differ := range map[string]Option{
		"secret": func(c *config.Config) { c.ClusterSecret += "-and-more" },
		"name":   func(c *config.Config) { c.Cluster = "another" },
	} {
		if other := o.Start(name, differ); len(other.Status().Members) != 1 || len(a.Status().Members) != 1 {
			t.Errorf("with another %s, the members are %v", name, other.Status().Members)
		}
	}
}

func TestExposedListenerNeedsTLSAndCredentials(t *testing.T) {
	t.Parallel()
	for key, expose := range map[string]Option{
		"listen": func(c *config.Config) { c.Listen = "0.0.0.0:0" },
		"gossip": func(c *config.Config) { c.Gossip = ":0" },
		"http":   func(c *config.Config) { withCredentials(c); c.HTTP = "[::]:0" },
	} {
		_, err := broker.Start(Context(t), New(t).Config("a", expose), slog.New(slog.DiscardHandler))
		if err == nil || !strings.HasPrefix(err.Error(), key+": ") || !strings.Contains(err.Error(), "--insecure") {
			t.Errorf("%s: got %v", key, err)
		}
	}
}
