package broker

import (
	"cmp"
	"context"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/siftbus/siftbus/broker/auth"
	"github.com/siftbus/siftbus/event"
	peerv1 "github.com/siftbus/siftbus/proto/siftbus/peer/v1"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
	"github.com/siftbus/siftbus/proto/wire"
	"github.com/siftbus/siftbus/routing"
)

// Trace finds the event's matcher, and asks it for the homes. A trace shows what others have
// subscribed to, so the caller must be allowed both to inspect and to publish the event.
func (s *clientService) Trace(ctx context.Context, request *pb.TraceRequest) (*pb.TraceResponse, error) {
	grant := auth.GrantOf(ctx)
	if err := grant.CheckInspect(); err != nil {
		return nil, err
	}
	r, err := s.readTraced(request.Event)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(grant.CheckPublish(r.Event().Topic), grant.CheckEvent(r)); err != nil {
		return nil, err
	}

	if slices.Contains(s.hub.Durable(), r.Event().Topic) {
		return &pb.TraceResponse{Durable: true}, nil
	}
	var matcher routing.Stop
	s.hub.Do(func(n *routing.Node) { matcher = n.TraceMatcher(r) })
	response := &pb.TraceResponse{Strategy: s.strategyFor(r.Event().Topic), MatcherPath: matcher.Path}
	if matcher.Boot == s.self.Boot {
		response.Homes = s.traceHomes(r)
		return response, nil
	}
	conn := s.connect(matcher.Address)
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, routing.Patience)
	defer cancel()
	answer, err := peerv1.NewPeerServiceClient(conn).Match(ctx, &peerv1.MatchRequest{Event: request.Event})
	if err != nil {
		return nil, status.Errorf(codes.Unavailable, "cannot ask the matcher %s: %v", matcher.Name, status.Convert(err).Message())
	}
	response.Homes = answer.Homes
	return response, nil
}

func (s *peerService) Match(_ context.Context, request *peerv1.MatchRequest) (*peerv1.MatchResponse, error) {
	r, err := s.readTraced(request.Event)
	if err != nil {
		return nil, err
	}
	return &peerv1.MatchResponse{Homes: s.traceHomes(r)}, nil
}

func (b *Broker) readTraced(message *pb.Event) (r *event.Reader, err error) {
	e, err := wire.FromMessage(message)
	if err == nil {
		if e.Time.IsZero() {
			e.Time = time.Now()
		}
		r, err = b.hub.Read(e)
	}
	if err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	return r, nil
}

func (b *Broker) traceHomes(r *event.Reader) (homes []*pb.TraceHome) {
	if b.hub.Wants(r) {
		homes = append(homes, &pb.TraceHome{Name: b.self.Name, Path: []string{b.self.Name}, Matched: true})
	}
	b.hub.Do(func(n *routing.Node) {
		for _, stop := range n.TraceHomes(r) {
			homes = append(homes, &pb.TraceHome{Name: stop.Name, Path: stop.Path, Matched: stop.Matched})
		}
	})
	return homes
}
