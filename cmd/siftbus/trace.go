package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/siftbus/siftbus/client"
	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/internal/input"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

func init() { register(traceCommand) }

type trace struct {
	inspection
	source   source
	envelope wrapper
}

func traceCommand() *cobra.Command {
	var t trace
	cmd := &cobra.Command{
		Use:   "trace TOPIC EVENT",
		Short: "Show the path that an event would take, and deliver nothing",
		Long:  "Show which broker would match an event, and which would get it by what path.\nEVENT is JSON text, @FILE, or - for standard input.",
		Example: `  siftbus trace air '{"city": "Oslo", "pm25": 180}'
  head -1 readings.jsonl | siftbus trace air - --key city --json`,
		Args: arguments(0, "TOPIC", "EVENT"),
		RunE: func(cmd *cobra.Command, args []string) error { return t.run(cmd.Context(), args[0], args[1]) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVar(&t.asJSON, "json", false, "print JSON")
	t.envelope.addFlags(flags)
	t.source.addFlags(flags)
	t.connection.addFlags(flags)
	return cmd
}

func (t *trace) run(ctx context.Context, topic, argument string) error {
	if err := t.envelope.prepare(topic); err != nil {
		return err
	}
	e, err := t.readEvent(argument)
	if err != nil {
		return err
	}
	return inspect(ctx, &t.inspection, func(c *client.Client) (*pb.TraceResponse, error) { return c.Trace(ctx, *e) }, printTrace)
}

func (t *trace) readEvent(argument string) (e *event.Event, err error) {
	err = t.source.eachOfArgument(argument, func(scanner *input.Scanner, name string) (err error) {
		if e != nil {
			return fmt.Errorf("%s:%d: trace takes one event, and this is a second", name, scanner.Line())
		}
		if e, err = t.envelope.Wrap(scanner.Reader()); err == nil {
			e.Body = bytes.Clone(e.Body)
		}
		return err
	})
	if err == nil && e == nil {
		err = errors.New("there is no event to trace")
	}
	return e, err
}

func printTrace(way *pb.TraceResponse) error {
	out := newOutput()
	if way.Durable {
		fmt.Fprintln(out, "The topic is durable: the event would go to Kafka, where its subscribers read it.")
		return out.Flush()
	}
	printTable(out, [][]string{{"Strategy", way.Strategy}, {"To the matcher", strings.Join(way.MatcherPath, " -> ")}})
	fmt.Fprintln(out)
	if len(way.Homes) == 0 {
		fmt.Fprintln(out, "No broker would get it: no subscription matches.")
		return out.Flush()
	}
	rows := [][]string{{"HOME", "PATH FROM THE MATCHER", "WHY"}}
	for _, home := range way.Homes {
		path, why := strings.Join(home.Path, " -> "), "a filter matches"
		if path == "" {
			path = "UNREACHABLE"
		}
		if !home.Matched {
			why = "the matcher does not hold its filters"
		}
		rows = append(rows, []string{home.Name, path, why})
	}
	printTable(out, rows)
	return out.Flush()
}
