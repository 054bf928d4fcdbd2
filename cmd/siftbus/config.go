package main

import (
	"os"

	"github.com/goccy/go-yaml"
	"github.com/spf13/cobra"

	"github.com/siftbus/siftbus/broker"
)

func init() { register(configCommand) }

func configCommand() *cobra.Command {
	var s settings
	cmd := &cobra.Command{
		Use:   "config [FILE]",
		Short: "Check a broker's settings, and print those in force",
		Long:  "Print as YAML the settings that serve would use with the same file, flags and variables.\nSecrets are hidden.",
		Example: `  siftbus config > broker.yaml
  siftbus config broker.yaml
  siftbus config --config broker.yaml --strategy rendezvous`,
		Args: arguments(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				s.path = args[0]
			}
			settings, err := s.load()
			if err == nil {
				err = broker.CheckFiles(settings)
			}
			if err != nil {
				return err
			}
			text, err := yaml.MarshalWithOptions(settings, yaml.IndentSequence(true))
			if err == nil {
				_, err = os.Stdout.Write(text)
			}
			return err
		},
	}
	s.addFlags(cmd.Flags())
	new(logging).addFlags(cmd) // so that any command line of serve can be checked
	return cmd
}
