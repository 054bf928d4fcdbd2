package web

import (
	"context"
	"net/http"
	"sync"
	"time"

	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

// overlay is what the console draws. Counts are since each broker started.
type overlay struct {
	Name     string    `json:"name"`
	Strategy string    `json:"strategy"`
	Kafka    []string  `json:"kafka,omitempty"`
	Time     int64     `json:"time_unix_ms"`
	Members  []*member `json:"members"`
}

type member struct {
	Name      string `json:"name"`
	Zone      string `json:"zone"`
	Address   string `json:"address"`
	Reachable bool   `json:"reachable"`
	// Answered is false if the counts and links below are not known.
	Answered        bool    `json:"answered"`
	Subscriptions   uint64  `json:"subscriptions"`
	RemoteFilters   uint64  `json:"remote_filters"`
	EventsPublished uint64  `json:"events_published"`
	EventsDelivered uint64  `json:"events_delivered"`
	CopiesSent      uint64  `json:"copies_sent"`
	CopiesSpared    uint64  `json:"copies_spared"`
	QueuedBytes     uint64  `json:"queued_bytes"`
	Links           []*link `json:"links"`
}

// link is one direction of a link.
type link struct {
	Peer        string  `json:"peer"`
	Up          bool    `json:"up"`
	RoundTripMs float64 `json:"round_trip_ms"`
	EventsSent  uint64  `json:"events_sent"`
	BytesSent   uint64  `json:"bytes_sent"`
	// Sources are the brokers whose every event would cross it if nothing were filtered.
	Sources []string `json:"sources"`
}

// overlayCache spares the other brokers being asked once for each open console.
type overlayCache struct {
	mu     sync.Mutex
	latest *overlay
	taken  time.Time
}

const overlayFreshFor = 500 * time.Millisecond

func (s *server) describeOverlay(w http.ResponseWriter, r *http.Request) error {
	writeJSON(w, http.StatusOK, s.overlay.get(func() []*pb.StatusResponse {
		return s.broker.Survey(context.WithoutCancel(r.Context())) // others wait for the same answer
	}))
	return nil
}

func (c *overlayCache) get(survey func() []*pb.StatusResponse) *overlay {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.taken) > overlayFreshFor {
		began := time.Now()
		c.latest, c.taken = combine(survey()), time.Now()
		c.latest.Time = began.UnixMilli()
	}
	return c.latest
}

// combine joins the brokers' statuses, of which the first is this one's.
func combine(statuses []*pb.StatusResponse) *overlay {
	own := statuses[0]
	o := &overlay{Name: own.Name, Strategy: own.Strategy, Kafka: own.Kafka}
	byName, links, via := map[string]*pb.StatusResponse{}, map[[2]string]*link{}, map[[2]string]string{}
	for _, status := range statuses {
		byName[status.GetName()] = status
		for _, m := range status.GetMembers() {
			via[[2]string{status.Name, m.Name}] = m.Via
		}
	}
	for _, m := range own.Members {
		status := byName[m.Name]
		described := &member{
			Name: m.Name, Zone: m.Zone, Address: m.Address, Reachable: m.Reachable, Answered: status != nil,
			Subscriptions: status.GetSubscriptions(), RemoteFilters: status.GetRemoteFilters(),
			EventsPublished: status.GetEventsPublished(), EventsDelivered: status.GetEventsDelivered(),
			CopiesSent: status.GetCopiesSent(), CopiesSpared: status.GetCopiesSpared(), QueuedBytes: status.GetQueuedBytes(),
			Links: []*link{},
		}
		for _, l := range status.GetLinks() {
			out := &link{Peer: l.Peer, Up: l.Up, RoundTripMs: l.RoundTripMs, EventsSent: l.EventsSent, BytesSent: l.BytesSent, Sources: []string{}}
			described.Links, links[[2]string{m.Name, l.Peer}] = append(described.Links, out), out
		}
		o.Members = append(o.Members, described)
	}

	for _, source := range o.Members {
		for _, home := range o.Members {
			// The hops are bounded because brokers may disagree for a moment, and paths loop.
			for at, hops := source.Name, 0; at != home.Name && hops < len(o.Members); hops++ {
				l := links[[2]string{at, via[[2]string{at, home.Name}]}]
				if l == nil {
					break
				}
				if n := len(l.Sources); n == 0 || l.Sources[n-1] != source.Name {
					l.Sources = append(l.Sources, source.Name)
				}
				at = l.Peer
			}
		}
	}
	return o
}
