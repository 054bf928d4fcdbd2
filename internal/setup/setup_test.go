package setup_test

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"os"
	"path/filepath"
	"testing"

	"github.com/siftbus/siftbus/broker/auth"
	"github.com/siftbus/siftbus/broker/config"
	"github.com/siftbus/siftbus/internal/pki"
	"github.com/siftbus/siftbus/internal/setup"
)

func TestHostAddedLaterJoinsTheSameCluster(t *testing.T) {
	dir := t.TempDir()
	hosts := []string{"192.0.2.1", "b.example", "2001:db8::3"}
	for _, some := range [][]string{hosts[:2], hosts[2:]} {
		if err := setup.Write(dir, some); err != nil {
			t.Fatal(err)
		}
	}
	token, _ := os.ReadFile(filepath.Join(dir, setup.TokenFile))
	roots, err := pki.LoadRoots(filepath.Join(dir, setup.AuthorityFile))
	if err != nil {
		t.Fatal(err)
	}
	secrets := map[string]bool{}
	for _, host := range hosts {
		c, err := config.Load(filepath.Join(dir, setup.Folder(host), "siftbus.yaml"), func(*config.Config) {})
		if err != nil {
			t.Fatal(err)
		}
		if len(c.Join) == 0 {
			t.Errorf("%s joins nobody", host)
		}
		secrets[string(c.ClusterSecret)] = true
		if tokens, _ := c.Credentials(); c.Insecure || tokens[0].Hash != auth.Hash(string(bytes.TrimSpace(token))) {
			t.Errorf("%s does not take the token", host)
		}
		pair, err := tls.LoadX509KeyPair(c.TLS.Cert, c.TLS.Key)
		if err == nil {
			_, err = pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: host})
		}
		if err != nil {
			t.Errorf("%s: %v", host, err)
		}
	}
	if len(secrets) != 1 {
		t.Errorf("the hosts have %d cluster secrets", len(secrets))
	}
}

func TestCheckHost(t *testing.T) {
	for _, host := range []string{"", "0.0.0.0", "a:7400", "../a", "a,b", "a b"} {
		if setup.CheckHost(host) == nil {
			t.Errorf("%q was taken", host)
		}
	}
}
