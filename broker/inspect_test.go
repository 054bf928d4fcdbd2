package broker_test

import (
	"slices"
	"testing"
	"time"

	"github.com/siftbus/siftbus/broker/auth"
	. "github.com/siftbus/siftbus/broker/brokertest"
	"github.com/siftbus/siftbus/broker/config"
	"github.com/siftbus/siftbus/client"
)

func TestInspectingShowsNothingOutsideTheGrant(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	a := New(t, withCredentials).Start("a", func(c *config.Config) {
		c.Kafka.Brokers, c.Durable, c.Data = []string{config.EmbeddedKafka}, []string{"feed.kept", "payroll"}, data
	})
	// These all have the same name.
	dial := func(claims auth.Claims) *client.Client {
		claims.Inspect = true
		return dialWith(t, a, client.WithToken(sign(t, jwtSecret, claims, time.Hour)))
	}
	feed := []string{"feed.>"}
	operator, acme := dial(admin), dial(auth.Claims{Subscribe: feed, Filter: `tenant == "acme"`})
	rival, reader := dial(auth.Claims{Subscribe: feed, Filter: `tenant == "rival"`}), dial(auth.Claims{Subscribe: feed})
	Subscribe(t, acme, "feed.acme", "")
	Subscribe(t, rival, "feed.rival", "")
	_, err := operator.Subscribe(Context(t), "payroll", "", client.Group("audit"))
	if err == nil {
		err = operator.Advertise(Context(t), "merger", `target == "acme"`)
	}
	if err != nil {
		t.Fatal(err)
	}
	Eventually(t, "the operator sees the group", func() bool {
		listing, _ := operator.Groups(Context(t), "")
		return len(listing.GetGroups()) == 1
	})

	for c, want := range map[*client.Client][]string{
		operator: {"a claim", "durable feed.kept", "durable payroll", "group payroll", "sub feed.acme", "sub feed.rival", "sub payroll"},
		reader:   {"durable feed.kept", "sub feed.acme", "sub feed.rival"},
		acme:     {"durable feed.kept", "sub feed.acme"},
	} {
		if got := seenBy(t, c); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func seenBy(t *testing.T, c *client.Client) (seen []string) {
	t.Helper()
	status, statusErr := c.Status(Context(t))
	groups, groupsErr := c.Groups(Context(t), "")
	listing, err := c.Subscriptions(Context(t), "", 0)
	if statusErr != nil || groupsErr != nil || err != nil {
		t.Fatal(statusErr, groupsErr, err)
	}
	if len(status.Claims) > 0 {
		seen = append(seen, "a claim")
	}
	for _, topic := range status.Durable {
		seen = append(seen, "durable "+topic)
	}
	for _, group := range groups.Groups {
		seen = append(seen, "group "+group.Topic)
	}
	for _, s := range listing.Subscriptions {
		seen = append(seen, "sub "+s.Topic)
	}
	slices.Sort(seen)
	return seen
}
