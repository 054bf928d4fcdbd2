package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/siftbus/siftbus/client"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

func init() { register(groupsCommand) }

func groupsCommand() *cobra.Command {
	var i inspection
	cmd := &cobra.Command{
		Use:   "groups [NAME]",
		Short: "List the groups on durable topics, with their members, partitions and lag",
		Long: `List the groups on durable topics: a line for each member, and one for the partitions
that have none. LAG counts the records after the committed offsets, matching or not.`,
		Example: "  siftbus groups\n  siftbus groups billing --json",
		Args:    arguments(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return inspect(cmd.Context(), &i, func(c *client.Client) (*pb.ListGroupsResponse, error) {
				listing, err := c.Groups(cmd.Context(), strings.Join(args, ""))
				if err == nil && len(args) > 0 && len(listing.Groups) == 0 {
					err = fmt.Errorf("no group %q reads a durable topic", args[0])
				}
				return listing, err
			}, printGroups)
		},
	}
	cmd.Flags().BoolVar(&i.asJSON, "json", false, "print JSON")
	i.connection.addFlags(cmd.Flags())
	return cmd
}

func printGroups(listing *pb.ListGroupsResponse) error {
	rows := [][]string{{"GROUP", "TOPIC", "STATE", "MEMBER", "PARTITIONS", "LAG"}}
	for _, group := range listing.Groups {
		rows = append(rows, groupRows(group)...)
	}
	out := newOutput()
	printTable(out, rows)
	return out.Flush()
}

func groupRows(group *pb.Group) (rows [][]string) {
	owners := map[int32]string{}
	var members []string
	for _, m := range group.Members {
		members = append(members, m.Id)
		for _, p := range m.Partitions {
			owners[p] = m.Id
		}
	}
	if len(owners) < len(group.Partitions) {
		members = append(members, "")
	}
	for _, member := range members {
		var partitions []string
		var lag int64
		for _, p := range group.Partitions {
			if owners[p.Partition] == member {
				partitions, lag = append(partitions, fmt.Sprint(p.Partition)), lag+p.Lag
			}
		}
		if partitions == nil {
			partitions = []string{"standing by"}
		}
		rows = append(rows, []string{group.Name, group.Topic, group.State, member, strings.Join(partitions, ","), commas(uint64(lag))})
	}
	return rows
}
