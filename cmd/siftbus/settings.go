package main

import (
	"strings"

	"github.com/spf13/pflag"

	"github.com/siftbus/siftbus/broker/config"
	"github.com/siftbus/siftbus/routing"
)

func bindSettings(flags *pflag.FlagSet, c *config.Config) {
	flags.StringVar(&c.Name, "name", c.Name, "this broker's `NAME`, unique in the overlay (default: host and port)")
	flags.StringVar(&c.Zone, "zone", c.Zone, "its `ZONE`; few links run between zones")
	flags.StringVar(&c.Cluster, "cluster", c.Cluster, "join only the brokers with this cluster `NAME`")
	flags.StringVar(&c.Listen, "listen", c.Listen, "`ADDR` for clients and other brokers")
	flags.StringVar(&c.Gossip, "gossip", c.Gossip, "`ADDR` for gossip, on TCP and UDP")
	flags.StringVar(&c.HTTP, "http", c.HTTP, "`ADDR` for HTTP and the console; empty for none")
	flags.StringVar(&c.PublicHost, "public-host", c.PublicHost, "the `HOST` at which other brokers reach this one")
	flags.StringSliceVar(&c.Join, "join", c.Join, "other brokers to join, as `GOSSIP_ADDR,...`")
	flags.StringSliceVar(&c.Neighbors, "neighbors", c.Neighbors, "link to the brokers `NAME,...` in place of automatic links")
	flags.StringVar(&c.Strategy, "strategy", c.Strategy, "the routing strategy's `NAME`: "+strings.Join(routing.Strategies(), ", "))
	flags.StringSliceVar(&c.Kafka.Brokers, "kafka", c.Kafka.Brokers, "Kafka's nodes, as `ADDR,...`, or \"embedded\" for a stand-in inside this broker")
	flags.StringSliceVar(&c.Durable, "durable", c.Durable, "keep the topics `TOPIC,...` in Kafka")
	flags.StringVar(&c.Data, "data", c.Data, "the embedded Kafka's folder, `DIR` (default "+config.DefaultData+")")
	flags.BoolVar(&c.Insecure, "insecure", c.Insecure, "allow listening beyond loopback without TLS and credentials")
	flags.BoolVar(&c.Pprof, "pprof", c.Pprof, "serve Go's profiles at /debug/pprof/ on the HTTP address")
}

// settings is a broker's file, and the flags that beat it.
type settings struct {
	path  string
	flags *pflag.FlagSet
}

func (s *settings) addFlags(flags *pflag.FlagSet) {
	s.flags = flags
	flags.SortFlags = false
	flags.StringVar(&s.path, "config", "", "read settings from this YAML `FILE`")
	defaults := config.Default()
	bindSettings(flags, &defaults)
}

// load reads the file, and sets over it the flags that were given.
func (s *settings) load() (config.Config, error) {
	c, err := config.Load(s.path, s.override)
	if err != nil {
		if _, fileErr := config.Load(s.path, func(*config.Config) {}); fileErr == nil {
			return c, usage(err)
		}
	}
	return c, err
}

func (s *settings) override(c *config.Config) {
	bound := pflag.NewFlagSet("", pflag.ContinueOnError)
	bindSettings(bound, c)
	bound.VisitAll(func(to *pflag.Flag) {
		from := s.flags.Lookup(to.Name)
		if !from.Changed {
			return
		}
		// These cannot fail: a flag of the same type has taken the value.
		if list, isList := from.Value.(pflag.SliceValue); isList {
			_ = to.Value.(pflag.SliceValue).Replace(list.GetSlice())
		} else {
			_ = to.Value.Set(from.Value.String())
		}
	})
}
