package kafkatest

import (
	"crypto/tls"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/siftbus/siftbus/bridge/kafka"
	"github.com/siftbus/siftbus/internal/pki"
)

// Mechanisms are the SASL mechanisms that a Secure cluster takes, all for the same user.
var Mechanisms = []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"}

// Secure returns a cluster of the test's own that asks for SASL, over TLS from a private authority.
// A real one is started for it, ten ports above the shared one.
func Secure(t testing.TB) *Cluster {
	t.Helper()
	const user, password = "siftbus", "siftbus-secret"
	c := &Cluster{t: t}
	folder := t.TempDir()
	write := func(name string, pem []byte) string {
		path := filepath.Join(folder, name)
		c.must(os.WriteFile(path, pem, 0o600))
		return path
	}
	authority, err := pki.NewAuthority("test")
	c.must(err)
	server, err := authority.Issue("127.0.0.1")
	c.must(err)
	c.Settings.TLS.CA = write("ca.pem", authority.Cert)
	c.Settings.SASL = kafka.SASL{Mechanism: Mechanisms[0], User: user, Password: password}

	if !Real() {
		pair, err := tls.X509KeyPair(server.Cert, server.Key)
		c.must(err)
		c.options = []kfake.Opt{kfake.EnableSASL(), kfake.TLS(&tls.Config{Certificates: []tls.Certificate{pair}})}
		for _, mechanism := range Mechanisms {
			c.options = append(c.options, kfake.Superuser(mechanism, user, password))
		}
		c.startFake()
		return c
	}

	first, _, _ := strings.Cut(realAddresses(), ",")
	shared, err := netip.ParseAddrPort(first)
	c.must(err)
	port := shared.Port() + 10
	lock(t, fmt.Sprint(port), true)
	c.env = []string{
		"SIFTBUS_KAFKA_DIR=" + folder, fmt.Sprint("SIFTBUS_KAFKA_PORT=", port),
		"SIFTBUS_KAFKA_CERT=" + write("cert.pem", server.Cert), "SIFTBUS_KAFKA_KEY=" + write("key.pem", server.Key),
		"SIFTBUS_KAFKA_USER=" + user, "SIFTBUS_KAFKA_PASSWORD=" + password,
	}
	t.Cleanup(func() { c.must(c.script("stop")) })
	c.must(c.script("start"))
	c.Settings.Brokers = []string{fmt.Sprint("127.0.0.1:", port+3)}
	return c
}
