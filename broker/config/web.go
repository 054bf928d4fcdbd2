package config

import (
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/siftbus/siftbus/internal/yamlfile"
)

// Web is the settings of the HTTP interface.
type Web struct {
	// AllowedOrigins lists the other sites whose pages may call the broker, such as
	// https://app.example.com, or * for every site.
	AllowedOrigins []string `yaml:"allowed_origins"`
	// AllowedHosts lists more names that the broker answers to, such as a proxy's, or * for any.
	// IP addresses, localhost, public_host and the certificate's names need no entry.
	AllowedHosts []string `yaml:"allowed_hosts"`
	// Heartbeat is how often an event stream sends a comment, which keeps proxies from closing it.
	Heartbeat Duration `yaml:"heartbeat"`
	// Pprof serves Go's profiles under /debug/pprof/.
	Pprof bool `yaml:"pprof"`
}

func (c *Config) checkWeb() error {
	var check yamlfile.Checker
	for i, origin := range c.AllowedOrigins {
		u, err := url.Parse(origin)
		if origin != "*" && (err != nil || u.Host == "" || strings.Contains(origin, "*") || !strings.EqualFold(origin, u.Scheme+"://"+u.Host)) {
			check.That(fmt.Sprintf("allowed_origins[%d]", i),
				fmt.Errorf("%q is not an origin: write SCHEME://HOST[:PORT] with nothing after it, or *", origin))
		}
	}
	for i, host := range c.AllowedHosts {
		if host != "*" && (host == "" || strings.ContainsAny(host, ":/* ")) {
			check.That(fmt.Sprintf("allowed_hosts[%d]", i), fmt.Errorf("%q is not a host name: write one with no port, or *", host))
		}
	}
	check.That("heartbeat", yamlfile.Between(c.Heartbeat, Duration(10*time.Millisecond), Duration(time.Hour)))
	return check.Err()
}
