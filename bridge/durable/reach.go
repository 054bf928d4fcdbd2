package durable

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/siftbus/siftbus/bridge/durable/feed"
	"github.com/siftbus/siftbus/bridge/kafka"
	"github.com/siftbus/siftbus/internal/wait"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

// reach lasts while some node of the cluster answers. Requests run in its context, so when Kafka
// is down they all fail at once, with the cause, and hold up nothing else on their streams.
type reach struct {
	context.Context
	lose context.CancelCauseFunc
}

func newReach(parent context.Context) *reach {
	ctx, lose := context.WithCancelCause(parent)
	return &reach{ctx, lose}
}

// Reachable reports whether Kafka answers.
func (s *Store) Reachable() bool { return s.reach.Load().Err() == nil }

// request bounds one exchange with Kafka.
func (s *Store) request() (context.Context, context.CancelFunc) {
	return context.WithTimeout(s.reach.Load(), kafka.DeliveryTimeout)
}

const (
	probeEvery   = time.Second
	probeAgain   = 200 * time.Millisecond // after one that failed
	probeTimeout = 2 * time.Second
	probeTries   = 3
)

func (s *Store) probe() {
	for failures, delay := 0, time.Duration(0); wait.For(s.ctx, delay); {
		err := s.ping()
		if failures, delay = failures+1, probeAgain; err == nil {
			failures, delay = 0, probeEvery
		}
		switch reachable := s.Reachable(); {
		case s.ctx.Err() != nil:
			return
		case reachable && failures >= probeTries:
			s.host.Log.Warn("Kafka is out of reach; durable topics wait for it", "error", err)
			s.reach.Load().lose(err)
		case !reachable && err == nil:
			s.host.Log.Info("Kafka is in reach again")
			s.reach.Store(newReach(s.ctx))
		default:
			continue
		}
		for _, t := range s.allTopics() {
			t.tellReach(err)
		}
	}
}

// ping asks every node at once, so that one that hangs does not speak for the rest.
func (s *Store) ping() (err error) {
	ctx, cancel := context.WithTimeout(s.ctx, probeTimeout)
	defer cancel()
	nodes := append(s.admin.DiscoveredBrokers(), s.admin.SeedBrokers()...)
	answers := make(chan error, len(nodes))
	for _, node := range nodes {
		go func() {
			// Cancelling a request would close its connection.
			own, cancel := context.WithTimeout(s.ctx, probeTimeout)
			defer cancel()
			_, err := node.Request(own, &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}})
			answers <- err
		}()
	}
	for range nodes {
		select {
		case err = <-answers:
		case <-ctx.Done():
			err = ctx.Err()
		}
		if err == nil {
			return nil
		}
	}
	return fmt.Errorf("no answer from %s: %w", strings.Join(s.settings.Brokers, ", "), err)
}

// describe turns a failure of Kafka's into what a client is told.
func (s *Store) describe(err error) *pb.Error {
	if cause := context.Cause(s.reach.Load()); cause != nil && errors.Is(err, context.Canceled) {
		err = cause
	} else if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("no answer within %v", kafka.DeliveryTimeout)
	}
	code := pb.ErrorCode_ERROR_CODE_BAD_REQUEST
	switch refusal, _ := errors.AsType[*kerr.Error](err); refusal {
	case kerr.MessageTooLarge, kerr.RecordListTooLarge, kerr.GroupMaxSizeReached:
		code = pb.ErrorCode_ERROR_CODE_LIMIT
	case kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.ClusterAuthorizationFailed:
		code = pb.ErrorCode_ERROR_CODE_DENIED
	case kerr.InvalidRecord, kerr.InvalidTimestamp:
		code = pb.ErrorCode_ERROR_CODE_BAD_EVENT
	case kerr.InvalidTopicException, kerr.InvalidSessionTimeout, kerr.PolicyViolation:
	default:
		return feed.Unavailable(err)
	}
	return &pb.Error{Code: code, Message: "Kafka refuses: " + err.Error()}
}

var errStale = errors.New("the cluster's answer is incomplete")

// retry rides out what passes, such as a change of leader.
func retry(ctx context.Context, try func() error) error {
	for {
		err := try()
		if !kerr.IsRetriable(err) && !errors.Is(err, errStale) || !wait.For(ctx, 50*time.Millisecond) {
			return err
		}
	}
}
