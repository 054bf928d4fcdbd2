package broker

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/hashicorp/go-sockaddr"

	"github.com/siftbus/siftbus/broker/config"
)

type listeners struct {
	grpcListener, httpListener net.Listener
	public                     string // where other brokers reach the gRPC listener
	gossipBind                 *net.TCPAddr
	gossipIP                   net.IP // where they reach gossip
}

// listen opens the listeners, works out the public addresses, and names a broker that has no name.
func (l *listeners) listen(c *config.Config) (err error) {
	if l.grpcListener, err = net.Listen("tcp", c.Listen); err != nil {
		return fmt.Errorf("cannot listen for clients (--listen): %w", err)
	}
	if c.HTTP != "" {
		if l.httpListener, err = net.Listen("tcp", c.HTTP); err != nil {
			return fmt.Errorf("cannot listen for HTTP (--http): %w", err)
		}
	}
	if l.gossipBind, err = net.ResolveTCPAddr("tcp", c.Gossip); err != nil {
		return fmt.Errorf("cannot listen for gossip (--gossip): %w", err)
	}

	bound := l.grpcListener.Addr().(*net.TCPAddr)
	host, err := publicHost(c, bound.IP)
	if err != nil {
		return err
	}
	l.public = net.JoinHostPort(host, strconv.Itoa(bound.Port))
	if host, err = publicHost(c, l.gossipBind.IP); err != nil {
		return err
	}
	resolved, err := net.ResolveIPAddr("ip", host)
	if err != nil {
		return fmt.Errorf("cannot resolve --public-host: %w", err)
	}
	l.gossipIP = resolved.IP

	if c.Name == "" {
		machine, _ := os.Hostname()
		machine, _, _ = strings.Cut(machine, ".")
		c.Name = fmt.Sprintf("%s-%d", cmp.Or(machine, "broker"), bound.Port)
	}
	return nil
}

func publicHost(c *config.Config, bound net.IP) (string, error) {
	switch {
	case c.PublicHost != "":
		return c.PublicHost, nil
	case bound != nil && !bound.IsUnspecified():
		return bound.String(), nil
	}
	host, err := sockaddr.GetPrivateIP()
	if err != nil || host == "" {
		return "", errors.New("cannot tell where other brokers would reach this one: give --public-host")
	}
	return host, nil
}

func (l *listeners) closeListeners() {
	for _, listener := range []net.Listener{l.grpcListener, l.httpListener} {
		if listener != nil {
			_ = listener.Close()
		}
	}
}
