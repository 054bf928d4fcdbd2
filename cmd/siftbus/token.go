package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/siftbus/siftbus/broker/auth"
	"github.com/siftbus/siftbus/broker/config"
)

func init() { register(tokenCommand) }

func tokenCommand() *cobra.Command {
	var path string
	var lifetime time.Duration
	var claims auth.Claims
	cmd := &cobra.Command{
		Use:   "token NAME --config FILE",
		Short: "Sign a JWT with a broker's jwt.secret",
		Long:  "Print a JWT for the client NAME. It allows only what the flags name.",
		Example: `  siftbus token acme --config siftbus.yaml --subscribe 'feed.>' --filter 'tenant == "acme"' --expires 15m
  siftbus token sensors --config siftbus.yaml --publish air --max-rate 1000 --expires 720h`,
		Args: arguments(0, "NAME"),
		RunE: func(cmd *cobra.Command, args []string) error {
			settings, err := config.Load(path, func(c *config.Config) { c.Insecure = true }) // nothing listens
			switch {
			case err != nil:
				return err
			case settings.JWT.Secret == "":
				return fmt.Errorf("%s has no jwt.secret to sign with", path)
			case lifetime <= 0 || args[0] == "":
				return usagef("a token needs a NAME, and --expires must be more than 0")
			case len(claims.Publish)+len(claims.Subscribe) == 0 && !claims.Inspect:
				return usagef("the token would allow nothing: give --publish, --subscribe or --inspect")
			}
			if cmd.Flags().Changed("filter") {
				f, err := readFilter(claims.Filter)
				if err != nil {
					return err
				}
				if claims.Filter = f.Text(); strings.TrimSpace(claims.Filter) == "" {
					return usagef("--filter is empty, and would allow every event: leave it out if that is meant")
				}
			}
			keys := settings.JWT.Keys()
			token, err := keys.Sign(args[0], claims, time.Now().Add(lifetime))
			if err != nil {
				return usage(err)
			}
			_, err = fmt.Println(token)
			return err
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&path, "config", "", "a broker's YAML `FILE`")
	flags.DurationVar(&lifetime, "expires", auth.MaxURLLifetime, "how long it is good for; open streams end with it")
	flags.StringSliceVar(&claims.Publish, "publish", nil, "allow publishing on `PATTERN,...`")
	flags.StringSliceVar(&claims.Subscribe, "subscribe", nil, "allow subscribing within `PATTERN,...`")
	flags.StringSliceVar(&claims.Groups, "groups", nil, "allow joining the groups whose names match `PATTERN,...`")
	flags.StringVar(&claims.Filter, "filter", "", "allow only the events that match this `FILTER`, both ways")
	flags.BoolVar(&claims.Inspect, "inspect", false, "allow status, subs, groups, trace, metrics and the console's views")
	flags.IntVar(&claims.MaxSubscriptions, "max-subscriptions", 0, "the most subscriptions on one broker")
	flags.Float64Var(&claims.MaxRate, "max-rate", 0, "the most events a second on one broker")
	_ = cmd.MarkFlagRequired("config") // it exists
	return cmd
}
