package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/siftbus/siftbus/internal/input"
)

func init() { register(explainCommand) }

func explainCommand() *cobra.Command {
	var events source
	cmd := &cobra.Command{
		Use:   "explain FILTER [FILE]",
		Short: "Show how a filter is indexed, and why an event does or doesn't match",
		Long:  "Show how a filter is indexed, and why each event of FILE does or doesn't match.\nFILTER may be @FILE. FILE may be - for standard input, or an event's JSON text.",
		Example: `  siftbus explain 'city == "Oslo" && pm25 * 2 > 70'
  siftbus explain 'pm25 > 35' '{"pm25": "40"}'
  head -1 readings.jsonl | siftbus explain 'pm25 > 35' -`,
		Args: arguments(1, "FILTER"),
		RunE: func(_ *cobra.Command, args []string) error {
			f, err := readFilter(args[0])
			if err != nil {
				return err
			}
			if _, err := fmt.Println(strings.TrimSpace(f.Plan())); err != nil || len(args) == 1 {
				return err
			}
			return events.eachOfArgument(args[1], func(scanner *input.Scanner, name string) error {
				_, err := fmt.Printf("\n%s:%d:\n%s\n", name, scanner.Line(), strings.TrimSpace(f.Explain(scanner.Reader())))
				return err
			})
		},
	}
	events.addFlags(cmd.Flags())
	return cmd
}
