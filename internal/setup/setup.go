// Package setup writes what brokers on several hosts need to run safely: a private authority,
// their certificates, their secrets, a first token, and a config file for each.
package setup

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/siftbus/siftbus/broker/auth"
	"github.com/siftbus/siftbus/internal/pki"
)

// The files that a client needs, in the folder.
const (
	AuthorityFile = "ca.pem"
	TokenFile     = "admin.token"
)

const authorityKeyFile = "ca-key.pem"

// hostsFile lists every host so far, so that one that is added later joins them.
const hostsFile = "hosts.txt"

var hostName = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9.-]*[A-Za-z0-9])?$`)

// CheckHost reports why a certificate cannot be made for host.
func CheckHost(host string) error {
	if ip := net.ParseIP(host); ip.IsUnspecified() || ip == nil && !hostName.MatchString(host) {
		return fmt.Errorf("%q is not a host: give the name or the IP address that others reach it at, with no port", host)
	}
	return nil
}

// Folder is the name of a host's folder, and of its broker.
func Folder(host string) string { return strings.Trim(strings.ReplaceAll(host, ":", "-"), "-") }

// Write fills in a folder, with one inside it for each host. It keeps the authority, the secrets
// and the config files that are there, so that running it again adds hosts and renews certificates.
func Write(dir string, hosts []string) error {
	w := &writer{dir: dir}
	fresh, err := pki.NewAuthority("Siftbus " + rand.Text()[:8])
	if err != nil {
		return err
	}
	authority := pki.Pair{Cert: w.keep(AuthorityFile, fresh.Cert)}
	if bytes.Equal(authority.Cert, fresh.Cert) {
		authority.Key = w.keep(authorityKeyFile, fresh.Key)
	} else if authority.Key, err = os.ReadFile(filepath.Join(dir, authorityKeyFile)); err != nil {
		return cmp.Or(w.err, fmt.Errorf("the authority's key is needed to certify a host: %w", err))
	}
	clusterSecret, jwtSecret, token := w.secret("cluster.secret"), w.secret("jwt.secret"), auth.Hash(w.secret(TokenFile))

	known := strings.Fields(string(w.keep(hostsFile, nil)))
	for _, host := range hosts {
		if !slices.Contains(known, host) {
			known = append(known, host)
		}
	}
	w.write(hostsFile, []byte(strings.Join(known, "\n")+"\n"))

	for _, host := range hosts {
		if w.err != nil {
			break
		}
		pair, err := authority.Issue(host, "localhost", "127.0.0.1", "::1")
		if err != nil {
			return fmt.Errorf("the authority in %s: %w", dir, err)
		}
		var seeds []string
		for _, other := range known {
			if other != host {
				seeds = append(seeds, strconv.Quote(net.JoinHostPort(other, "7401")))
			}
		}
		name := Folder(host)
		w.write(filepath.Join(name, AuthorityFile), authority.Cert)
		w.write(filepath.Join(name, "cert.pem"), pair.Cert)
		w.write(filepath.Join(name, "key.pem"), pair.Key)
		w.keep(filepath.Join(name, "siftbus.yaml"), fmt.Appendf(nil, configTemplate,
			name[:min(len(name), 64)], host, strings.Join(seeds, ", "), clusterSecret, jwtSecret, hex.EncodeToString(token[:])))
	}
	return w.err
}

const configTemplate = `name: %q
public_host: %q
listen: ":7400"
gossip: ":7401"
http: ":7402"
join: [%s]

# Paths are relative to this file.
tls:
  cert: cert.pem
  key: key.pem
  ca: ca.pem

# The same on every broker.
cluster_secret: %q
jwt:
  secret: %q
tokens:
  - name: admin
    sha256: %q
    publish: [">"]
    subscribe: [">"]
    groups: [">"]
    inspect: true
`

// writer does nothing after its first error. Only the owner can read what it writes.
type writer struct {
	dir string
	err error
}

func (w *writer) write(name string, content []byte) {
	path := filepath.Join(w.dir, name)
	if w.err == nil {
		w.err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if w.err == nil {
		w.err = os.WriteFile(path, content, 0o600)
	}
}

// keep returns what a file holds, after writing it if it is missing.
func (w *writer) keep(name string, content []byte) []byte {
	kept, err := os.ReadFile(filepath.Join(w.dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		w.write(name, content)
		return content
	}
	w.err = cmp.Or(w.err, err)
	return kept
}

func (w *writer) secret(name string) string {
	return strings.TrimSpace(string(w.keep(name, []byte(rand.Text()+rand.Text()+"\n"))))
}
