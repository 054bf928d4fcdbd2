package hub

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/siftbus/siftbus/broker/auth"
	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
	"github.com/siftbus/siftbus/routing"
)

const (
	defaultListed = 1000
	maxListed     = 10_000
	// listedText cuts a long filter short.
	listedText = 1 << 10
	// triedSamples is how many sampled events one filter is tried on.
	triedSamples = 1000
)

// ListSubscriptions describes the subscriptions that a grant may see, those that have matched
// least first. Their filters are tried on the sampled events.
func (h *Hub) ListSubscriptions(ctx context.Context, grant *auth.Grant, request *pb.ListSubscriptionsRequest, sampled event.Pack) *pb.ListSubscriptionsResponse {
	type listed struct {
		*subscription
		count uint64
	}
	var all []listed
	h.Do(func(*routing.Node) {
		for s := range h.subscribers {
			for _, sub := range s.subscriptions {
				all = append(all, listed{subscription: sub})
			}
			s.mu.Lock()
			for _, n := range s.named {
				all = append(all, listed{subscription: n.subscription})
			}
			s.mu.Unlock()
		}
	})
	pattern := cmp.Or(request.Topic, event.AllTopics)
	all = slices.DeleteFunc(all, func(l listed) bool {
		return !event.PatternsOverlap(pattern, l.filter.Topic()) || !grant.Sees(l.subscriber.grant, l.filter.Topic())
	})
	for i := range all {
		all[i].count = all[i].matched.Load()
	}
	slices.SortFunc(all, func(a, b listed) int {
		if a.count != b.count {
			return cmp.Compare(a.count, b.count)
		}
		return cmp.Or(cmp.Compare(a.subscriber.slot, b.subscriber.slot), cmp.Compare(a.id, b.id))
	})

	response := &pb.ListSubscriptionsResponse{Total: uint64(len(all))}
	readers := readSamples(sampled, grant)
	for _, l := range all[:min(len(all), int(cmp.Or(request.Limit, defaultListed)), maxListed)] {
		if ctx.Err() != nil {
			break
		}
		text := l.filter.Text()
		if len(text) > listedText {
			text = strings.ToValidUTF8(text[:listedText], "") + "…"
		}
		info := &pb.SubscriptionInfo{
			Client: l.subscriber.grant.Name, Connection: uint64(l.subscriber.slot), Id: l.id, Topic: l.filter.Topic(), Filter: text,
			Matched: l.count, Dropped: l.subscriber.queue.Dropped(l.id),
		}
		trySamples(l.filter, readers, info)
		response.Subscriptions = append(response.Subscriptions, info)
	}
	return response
}

func readSamples(sampled event.Pack, grant *auth.Grant) map[string][]*event.Reader {
	byTopic := map[string][]*event.Reader{}
	for len(sampled) > 0 {
		e, r := &event.Event{}, &event.Reader{MaxDepth: anyDepth}
		var err error
		if _, sampled, err = sampled.Next(e); err == nil && r.Read(e) == nil && grant.CheckEvent(r) == nil {
			byTopic[e.Topic] = append(byTopic[e.Topic], r)
		}
	}
	return byTopic
}

func trySamples(f *filter.Filter, byTopic map[string][]*event.Reader, info *pb.SubscriptionInfo) {
	f, _ = f.On(f.Topic()) // a copy, as Eval makes a filter larger
	missing := f.Fields()
	for topic, readers := range byTopic {
		if !event.PatternCovers(f.Topic(), topic) {
			continue
		}
		for _, r := range readers[:min(len(readers), triedSamples-int(info.Sampled))] {
			info.Sampled++
			if f.Eval(r) == filter.Unknown {
				info.Unknown++
			}
			missing = slices.DeleteFunc(missing, func(field *event.Path) bool { return r.Get(field).Kind() != event.Nil })
		}
	}
	if info.Sampled > 0 {
		for _, field := range missing[:min(len(missing), 16)] {
			info.MissingFields = append(info.MissingFields, field.String())
		}
	}
}
