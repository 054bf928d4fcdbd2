package durable

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/siftbus/siftbus/bridge/kafka"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

// Groups describes the consumer groups on some topics: one by its name, or all if that is empty.
func (s *Store) Groups(ctx context.Context, name string, topics []string) ([]*pb.Group, error) {
	if err := context.Cause(s.reach.Load()); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, kafka.DeliveryTimeout)
	defer cancel()
	admin := kadm.NewClient(s.admin)
	listed, err := admin.ListGroups(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing the groups: %w", err)
	}
	names := slices.DeleteFunc(listed.Groups(), func(other string) bool { return name != "" && other != name })
	if len(names) == 0 {
		return nil, nil
	}
	lags, err := admin.Lag(ctx, names...)
	if err != nil {
		return nil, fmt.Errorf("describing the groups: %w", err)
	}
	var groups []*pb.Group
	for _, described := range lags.Sorted() {
		for _, topic := range slices.Sorted(maps.Keys(described.Lag)) {
			if slices.Contains(topics, topic) {
				groups = append(groups, describeGroup(described, topic))
			}
		}
	}
	return groups, nil
}

func describeGroup(described kadm.DescribedGroupLag, topic string) *pb.Group {
	group := &pb.Group{Name: described.Group, Topic: topic, State: described.State}
	owned := map[string][]int32{}
	for _, number := range slices.Sorted(maps.Keys(described.Lag[topic])) {
		p := described.Lag[topic][number]
		group.Partitions = append(group.Partitions, &pb.GroupPartition{Partition: number, Committed: p.Commit.At, End: p.End.Offset, Lag: max(p.Lag, 0)})
		if group.Lag += max(p.Lag, 0); p.Member != nil {
			owned[p.Member.MemberID] = append(owned[p.Member.MemberID], number)
		}
	}
	for _, m := range described.Members {
		group.Members = append(group.Members, &pb.GroupMember{Id: m.MemberID, Partitions: owned[m.MemberID]})
	}
	slices.SortFunc(group.Members, func(a, b *pb.GroupMember) int { return cmp.Compare(a.Id, b.Id) })
	return group
}
