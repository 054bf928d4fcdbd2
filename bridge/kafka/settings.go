// Package kafka is what durable topics and the bridge daemon share: how to reach a cluster, how a
// record is an event, and a stand-in cluster that needs nothing installed.
package kafka

import (
	"crypto/tls"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/siftbus/siftbus/internal/names"
	"github.com/siftbus/siftbus/internal/pki"
	"github.com/siftbus/siftbus/internal/yamlfile"
)

// Settings say how to reach a cluster. In a config file they are under the key kafka.
type Settings struct {
	Brokers []string `yaml:"brokers"` // HOST:PORT of one or more nodes
	TLS     TLS      `yaml:"tls"`
	SASL    SASL     `yaml:"sasl"`
}

// TLS names PEM files. It is used if it is enabled or names any, and always verifies the server.
type TLS struct {
	Enabled bool   `yaml:"enabled"`
	CA      string `yaml:"ca"`   // if empty, the system's authorities
	Cert    string `yaml:"cert"` // with Key, for a server that asks clients for a certificate
	Key     string `yaml:"key"`
}

// SASL is a user's credentials.
type SASL struct {
	Mechanism string          `yaml:"mechanism"` // PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512
	User      string          `yaml:"user"`
	Password  yamlfile.Secret `yaml:"password"`
}

// Paths returns the settings that name files, for yamlfile.File.Resolve.
func (s *Settings) Paths() []*string { return []*string{&s.TLS.CA, &s.TLS.Cert, &s.TLS.Key} }

// Check returns a *yamlfile.KeyError for the first setting that is wrong. It reads no files.
func (s *Settings) Check() error {
	var check yamlfile.Checker
	check.Require("kafka.brokers", len(s.Brokers) > 0, "name at least one Kafka node, as HOST:PORT")
	for i, address := range s.Brokers {
		check.That(fmt.Sprintf("kafka.brokers[%d]", i), names.CheckAddress(address, "127.0.0.1:9092"))
	}
	check.Require("kafka.tls", (s.TLS.Cert == "") == (s.TLS.Key == ""), "give both cert and key")
	_, err := s.SASL.mechanism()
	check.That("kafka.sasl", err)
	return check.Err()
}

// load reads the files. It returns nil if TLS is not used.
func (t *TLS) load() (*tls.Config, error) {
	if *t == (TLS{}) {
		return nil, nil
	}
	roots, err := pki.LoadRoots(t.CA)
	if err != nil {
		return nil, err
	}
	config := &tls.Config{RootCAs: roots}
	if t.Cert != "" {
		pair, err := tls.LoadX509KeyPair(t.Cert, t.Key)
		if err != nil {
			return nil, fmt.Errorf("reading the certificate %s and its key: %w", t.Cert, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// mechanism returns nil if SASL is not used.
func (s *SASL) mechanism() (sasl.Mechanism, error) {
	if *s == (SASL{}) {
		return nil, nil
	}
	if s.User == "" || s.Password == "" {
		return nil, errors.New("give both user and password")
	}
	hashed := scram.Auth{User: s.User, Pass: string(s.Password)}
	switch s.Mechanism {
	case "PLAIN":
		return plain.Auth{User: s.User, Pass: string(s.Password)}.AsMechanism(), nil
	case "SCRAM-SHA-256":
		return hashed.AsSha256Mechanism(), nil
	case "SCRAM-SHA-512":
		return hashed.AsSha512Mechanism(), nil
	}
	return nil, fmt.Errorf("the mechanism %q is not PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512", s.Mechanism)
}
