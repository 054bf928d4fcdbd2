package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/siftbus/siftbus/client"
	"github.com/siftbus/siftbus/event"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

func init() { register(subsCommand) }

func subsCommand() *cobra.Command {
	var i inspection
	var limit uint32
	cmd := &cobra.Command{
		Use:   "subs [TOPIC]",
		Short: "List a broker's subscriptions, with what they have matched and dropped",
		Long: `List a broker's subscriptions, those that have matched least first.

Each filter is tried on a sample of recent events of its topics, from all brokers. UNKNOWN counts
those for which it was neither true nor false, and MISSING names its fields that none of them has.
Either often means a misspelt field.`,
		Example: "  siftbus subs\n  siftbus subs 'air.>' --json",
		Args:    arguments(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			topic := strings.Join(args, "")
			if err := event.CheckPattern(topic); topic != "" && err != nil {
				return err
			}
			return inspect(cmd.Context(), &i, func(c *client.Client) (*pb.ListSubscriptionsResponse, error) {
				return c.Subscriptions(cmd.Context(), topic, limit)
			}, printSubscriptions)
		},
	}
	cmd.Flags().BoolVar(&i.asJSON, "json", false, "print JSON")
	cmd.Flags().Uint32Var(&limit, "limit", 1000, "list at most `N`, up to 10,000")
	i.connection.addFlags(cmd.Flags())
	return cmd
}

func printSubscriptions(listing *pb.ListSubscriptionsResponse) error {
	rows := [][]string{{"CLIENT", "TOPIC", "MATCHED", "DROPPED", "UNKNOWN", "MISSING", "FILTER"}}
	for _, s := range listing.Subscriptions {
		rows = append(rows, []string{
			s.Client, s.Topic, commas(s.Matched), commas(s.Dropped), fmt.Sprintf("%d of %d", s.Unknown, s.Sampled),
			strings.Join(s.MissingFields, " "), s.Filter,
		})
	}
	out := newOutput()
	printTable(out, rows)
	err := out.Flush()
	if listed := uint64(len(listing.Subscriptions)); listed < listing.Total {
		say("%s of %s: name a TOPIC or raise --limit for others", commas(listed), commas(listing.Total))
	}
	return err
}
