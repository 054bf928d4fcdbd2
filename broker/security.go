package broker

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"fmt"
	"os"
	"sync/atomic"

	"github.com/siftbus/siftbus/broker/auth"
	"github.com/siftbus/siftbus/broker/config"
	"github.com/siftbus/siftbus/internal/pki"
	"github.com/siftbus/siftbus/proto/direct"
)

// security holds the certificates and credentials in force.
type security struct {
	clientAuth auth.Authenticator
	tls        atomic.Pointer[tls.Config] // nil without TLS; its roots are for dialing other brokers
	gossipKey  []byte
	peerProof  string
}

// secure derives the keys that last for the broker's life, and loads the rest.
func (s *security) secure(c *config.Config) error {
	secret := string(c.ClusterSecret)
	if secret == "" && c.AuthenticatesClients() {
		secret = rand.Text() // so that no client can get round its grant by posing as a broker
	}
	derive := func(purpose string) []byte {
		mac := hmac.New(sha256.New, []byte(secret))
		mac.Write([]byte(purpose + " " + c.Cluster))
		return mac.Sum(nil)
	}
	if s.peerProof = hex.EncodeToString(derive("link")); secret != "" {
		s.gossipKey = derive("gossip")
	}
	return s.reloadSecurity(c)
}

// reloadSecurity reads the files again. It changes nothing unless all of them are good.
func (s *security) reloadSecurity(c *config.Config) error {
	tokens, err := c.Credentials()
	if err != nil {
		return err
	}
	keys := c.JWT.Keys()
	if c.JWT.PublicKey != "" {
		text, err := os.ReadFile(c.JWT.PublicKey)
		if err == nil {
			keys.PublicKey, err = auth.ParsePublicKey(text)
		}
		if err != nil {
			return fmt.Errorf("jwt.public_key: %w", err)
		}
	}
	certificates, err := loadTLS(c.TLS)
	if err != nil {
		return err
	}
	if err := s.clientAuth.Set(tokens, keys); err != nil {
		return err
	}
	s.tls.Store(certificates)
	return nil
}

func loadTLS(files config.TLS) (*tls.Config, error) {
	if files.Cert == "" {
		return nil, nil
	}
	certificate, err := tls.LoadX509KeyPair(files.Cert, files.Key)
	if err != nil {
		return nil, fmt.Errorf("tls.cert and tls.key: %w", err)
	}
	roots, err := pki.LoadRoots(files.CA)
	if err != nil {
		return nil, fmt.Errorf("tls.ca: %w", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{certificate}, RootCAs: roots}, nil
}

// serverTLS presents whichever certificate is in force. It is nil without TLS.
func (s *security) serverTLS() *tls.Config {
	if s.tls.Load() == nil {
		return nil
	}
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		return &s.tls.Load().Certificates[0], nil
	}}
}

const peerProofKey = "siftbus-peer"

// connect returns a way to another broker, which checks its certificate and proves that this one
// has the secret. The caller closes it.
func (s *security) connect(address string) *direct.Conn {
	return direct.NewConn(address, direct.Options{TLS: s.tls.Load(), Header: map[string]string{peerProofKey: s.peerProof}})
}
