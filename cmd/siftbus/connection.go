package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/siftbus/siftbus/broker/config"
	"github.com/siftbus/siftbus/client"
	"github.com/siftbus/siftbus/internal/pki"
)

// connection is the flags of every command that is a broker's client.
type connection struct {
	servers  string
	token    string
	ca       string
	tls      bool
	insecure bool
}

func (c *connection) addFlags(flags *pflag.FlagSet) {
	flags.StringVarP(&c.servers, "server", "s", config.DefaultListen, "brokers to fail over among, as `ADDR,...`")
	flags.StringVar(&c.token, "token", "", "present a `TOKEN`; @FILE or SIFTBUS_TOKEN keeps it out of the process list")
	flags.BoolVar(&c.tls, "tls", false, "connect over TLS, trusting the system's authorities")
	flags.StringVar(&c.ca, "ca", "", "connect over TLS, trusting the authority in this PEM `FILE`")
	flags.BoolVar(&c.insecure, "insecure", false, "allow the token to cross a network without TLS")
}

func (c *connection) addresses() []string {
	return strings.Fields(strings.ReplaceAll(c.servers, ",", " "))
}

const dialTimeout = 5 * time.Second // for each address

// dial connects to the first broker that answers. The client tells of lost connections on
// standard error.
func (c *connection) dial(ctx context.Context, more ...client.Option) (*client.Client, error) {
	options, err := c.options()
	if err != nil {
		return nil, err
	}
	options = append(options, client.WithConnectionHandler(func(address string, err error) {
		if err != nil {
			say("connection lost, trying again: %v", err)
		} else {
			say("connected to %s", address)
		}
	}))
	limit := dialTimeout * time.Duration(len(c.addresses()))
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("no broker at %s has answered in %v", c.servers, limit))
	defer cancel()
	connected, err := client.Dial(ctx, c.servers, append(options, more...)...)
	if errors.Is(err, client.ErrUnavailable) {
		err = fmt.Errorf("%w\nStart a broker with 'siftbus serve', or check --server (its --listen address), --tls and --ca", err)
	}
	if _, statErr := os.Stat(c.token); errors.Is(err, client.ErrDenied) && statErr == nil {
		err = fmt.Errorf("%w\nTo read the token from a file, put @ before its name", err)
	}
	return connected, err
}

// options checks the flags, and returns them as a client takes them.
func (c *connection) options() (options []client.Option, err error) {
	secure := c.tls || c.ca != ""
	if len(c.addresses()) == 0 {
		return nil, usagef("--server names no broker")
	}
	for _, address := range c.addresses() {
		if _, _, err := net.SplitHostPort(address); err != nil || strings.Contains(address, "/") {
			return nil, usagef("--server: %q is not an address: write HOST:PORT, such as %s", address, config.DefaultListen)
		}
		if c.token != "" && !config.IsLoopback(address) && !secure && !c.insecure {
			return nil, usagef("the token would travel to %s in clear: add --tls or --ca FILE, or else --insecure", address)
		}
	}
	if c.token != "" {
		if _, err := c.readToken(context.Background()); err != nil {
			return nil, err
		}
		options = append(options, client.WithTokenSource(c.readToken))
	}
	if secure {
		trusted, err := pki.LoadRoots(c.ca)
		if err != nil {
			return nil, fmt.Errorf("--ca: %w", err)
		}
		options = append(options, client.WithTLS(&tls.Config{RootCAs: trusted}))
	}
	return options, nil
}

// readToken is called at each connection, so that the token in a file can be renewed. A pipe can
// be read only once, and its token is kept.
func (c *connection) readToken(context.Context) (string, error) {
	text, path, err := textOrFile(c.token)
	if err != nil {
		return "", fmt.Errorf("--token: %w", err)
	}
	text = strings.TrimSpace(text)
	if text == "" || strings.ContainsFunc(text, func(c rune) bool { return c < ' ' || c > '~' }) {
		return "", usagef("--token: a token is one line of ASCII")
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		c.token = text
	}
	return text, nil
}
