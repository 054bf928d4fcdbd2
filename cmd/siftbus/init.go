package main

import (
	"net"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/siftbus/siftbus/internal/setup"
)

func init() { register(initCommand) }

func initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init DIR HOST...",
		Short: "Write certificates, secrets and config files for brokers on several hosts",
		Long: `Write a private certificate authority, a cluster secret, a first token, and a folder for each
host with its certificate and its config file. A HOST is the name or the IP address at which
clients and the other brokers reach it.

Run it again on the same DIR to add a host or to renew certificates: the authority, the
secrets and the config files that are there are kept.`,
		Example: "  siftbus init cluster 10.0.0.1 10.0.0.2 10.0.0.3",
		Args:    arguments(-1, "DIR", "HOST"),
		RunE: func(_ *cobra.Command, args []string) error {
			dir, hosts := args[0], args[1:]
			if net.ParseIP(dir) != nil {
				return usagef("%s looks like a host: name a folder first, as in 'siftbus init cluster %s'", dir, strings.Join(args, " "))
			}
			for _, host := range hosts {
				if err := setup.CheckHost(host); err != nil {
					return usage(err)
				}
			}
			if err := setup.Write(dir, hosts); err != nil {
				return err
			}
			say("Copy each folder to its host, and start the broker there:")
			for _, host := range hosts {
				say("  siftbus serve --config %s", filepath.Join(dir, setup.Folder(host), "siftbus.yaml"))
			}
			say("Then, as a client:")
			say("  siftbus status -s %s --ca %s --token @%s", net.JoinHostPort(hosts[0], "7400"),
				filepath.Join(dir, setup.AuthorityFile), filepath.Join(dir, setup.TokenFile))
			say("Keep the rest of %s off the brokers: its key can certify any host.", dir)
			return nil
		},
	}
}
