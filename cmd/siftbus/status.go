package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/siftbus/siftbus/client"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

func init() { register(statusCommand) }

func statusCommand() *cobra.Command {
	var i inspection
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show a broker's members, links and tables",
		Example: `  siftbus status
  siftbus status -s 127.0.0.1:7410 --json | jq '.links[].events_sent'`,
		Args: arguments(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return inspect(cmd.Context(), &i, func(c *client.Client) (*pb.StatusResponse, error) {
				return c.Status(cmd.Context())
			}, printStatus)
		},
	}
	cmd.Flags().BoolVar(&i.asJSON, "json", false, "print JSON")
	i.connection.addFlags(cmd.Flags())
	return cmd
}

func printStatus(status *pb.StatusResponse) error {
	out := newOutput()
	printSummary(out, status)
	printMembers(out, status)
	printLinks(out, status.Links)
	return out.Flush()
}

func printSummary(w io.Writer, s *pb.StatusResponse) {
	const mostClaims = 8
	claims := strings.Join(s.Claims[:min(len(s.Claims), mostClaims)], "; ")
	if len(s.Claims) > mostClaims {
		claims += fmt.Sprintf(" and %d more", len(s.Claims)-mostClaims)
	}
	rows := [][]string{
		{"Broker", s.Name},
		{"Strategy", s.Strategy},
		{"Claims", claims},
		{"Subscriptions", commas(s.Subscriptions)},
		{"Remote filters", commas(s.RemoteFilters)},
		{"Events", commas(s.EventsPublished) + " published, " + commas(s.EventsDelivered) + " delivered"},
		{"To other brokers", commas(s.CopiesSent) + " sent, " + commas(s.CopiesSpared) + " spared by filters"},
		{"Queued", humanize.IBytes(s.QueuedBytes)},
	}
	if len(s.Kafka) > 0 {
		rows = append(rows, []string{"Kafka", strings.Join(s.Kafka, ", ")})
	}
	if len(s.Durable) > 0 {
		rows = append(rows, []string{"Durable topics", strings.Join(s.Durable, ", ")})
	}
	printTable(w, rows)
}

func printMembers(w io.Writer, s *pb.StatusResponse) {
	rows := [][]string{{"MEMBER", "ZONE", "ADDRESS", "ROUTE", "FILTERS HELD", "FILTERS SENT", "LINKED TO"}}
	for _, m := range s.Members {
		route, held, sent := "via "+m.Via, commas(m.FiltersHeld), commas(m.FiltersSent)
		switch {
		case m.Name == s.Name:
			route, held, sent = "this broker", "", ""
		case !m.Reachable:
			route = "UNREACHABLE"
		case m.Via == m.Name:
			route = "direct"
		}
		rows = append(rows, []string{m.Name, m.Zone, m.Address, route, held, sent, strings.Join(m.Links, " ")})
	}
	fmt.Fprintln(w)
	printTable(w, rows)
}

func printLinks(w io.Writer, links []*pb.Link) {
	if len(links) == 0 {
		return
	}
	rows := [][]string{{"LINK", "STATE", "ROUND TRIP", "EVENTS OUT", "BYTES OUT", "EVENTS IN", "BYTES IN"}}
	for _, l := range links {
		state, roundTrip := "DOWN", ""
		if l.Up {
			state, roundTrip = "up", fmt.Sprintf("%.2f ms", l.RoundTripMs)
		}
		rows = append(rows, []string{
			l.Peer, state, roundTrip,
			commas(l.EventsSent), humanize.IBytes(l.BytesSent), commas(l.EventsReceived), humanize.IBytes(l.BytesReceived),
		})
	}
	fmt.Fprintln(w)
	printTable(w, rows)
}
