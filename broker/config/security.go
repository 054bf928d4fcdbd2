package config

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/siftbus/siftbus/broker/auth"
	"github.com/siftbus/siftbus/internal/names"
	"github.com/siftbus/siftbus/internal/yamlfile"
)

// Security is what makes a broker safe to expose. On loopback it needs none of it.
type Security struct {
	// Insecure allows listening beyond loopback without TLS or credentials.
	Insecure bool `yaml:"insecure"`
	TLS      TLS  `yaml:"tls"`
	// ClusterSecret is shared by the brokers, which prove themselves with it on gossip and links.
	ClusterSecret yamlfile.Secret `yaml:"cluster_secret"`
	// With any Tokens, or a JWT key, every client must present one or the other.
	Tokens []Token `yaml:"tokens"`
	JWT    JWT     `yaml:"jwt"`
}

// TLS names PEM files. The certificate serves gRPC and HTTP.
type TLS struct {
	Cert string `yaml:"cert"`
	Key  string `yaml:"key"`
	// CA is what other brokers' certificates are checked against. If empty, the system's authorities.
	CA string `yaml:"ca"`
}

// Token is a long-lived credential, given itself or as its SHA-256 in hex.
type Token struct {
	Name        string          `yaml:"name"`
	Token       yamlfile.Secret `yaml:"token,omitempty"`
	SHA256      yamlfile.Secret `yaml:"sha256,omitempty"`
	auth.Claims `yaml:",inline"`
}

// JWT is how signed tokens are checked: by a shared secret, a public key, or either.
type JWT struct {
	Secret    yamlfile.Secret `yaml:"secret"`     // for HS256
	PublicKey string          `yaml:"public_key"` // a PEM file, for RS256, ES256 or EdDSA
	Issuer    string          `yaml:"issuer"`     // required of tokens, if set
	Audience  string          `yaml:"audience"`   // required of tokens, if set
}

const (
	minTokenLength  = 16
	minSecretLength = 32
)

// AuthenticatesClients reports whether clients need credentials.
func (s *Security) AuthenticatesClients() bool {
	return len(s.Tokens) > 0 || s.JWT.Secret != "" || s.JWT.PublicKey != ""
}

// Credentials returns the tokens as the authenticator takes them.
func (s *Security) Credentials() (tokens []auth.Token, err error) {
	seen := map[[sha256.Size]byte]bool{}
	for i, t := range s.Tokens {
		token, err := t.credential()
		if err == nil && seen[token.Hash] {
			err = errors.New("an earlier entry has the same token")
		}
		if err != nil {
			return nil, yamlfile.Wrong(fmt.Sprintf("tokens[%d]", i), err)
		}
		tokens, seen[token.Hash] = append(tokens, token), true
	}
	return tokens, nil
}

func (t *Token) credential() (token auth.Token, err error) {
	token.Name, token.Claims = t.Name, t.Claims
	switch hash, err := hex.DecodeString(string(t.SHA256)); {
	case (t.Token == "") == (t.SHA256 == ""):
		return token, errors.New("give either token or sha256")
	case t.Token == "" && (err != nil || len(hash) != len(token.Hash)):
		return token, errors.New("sha256 must be 64 hexadecimal digits")
	case t.Token == "":
		copy(token.Hash[:], hash)
	case len(t.Token) < minTokenLength || strings.ContainsFunc(string(t.Token), func(c rune) bool { return c <= ' ' || c > '~' }):
		return token, fmt.Errorf("a token must be at least %d ASCII characters, with no spaces", minTokenLength)
	default:
		token.Hash = auth.Hash(string(t.Token))
	}
	if err := names.Check(t.Name); err != nil {
		return token, err
	}
	_, err = t.Grant(t.Name)
	return token, err
}

func (c *Config) checkSecurity() error {
	var check yamlfile.Checker
	if (c.TLS.Cert == "") != (c.TLS.Key == "") {
		check.That("tls", errors.New("give both cert and key"))
	}
	check.That("cluster_secret", checkSecret(c.ClusterSecret))
	check.That("jwt.secret", checkSecret(c.JWT.Secret))
	tokens, tokensErr := c.Credentials()
	secretHash := auth.Hash(string(c.ClusterSecret))
	if c.ClusterSecret != "" && (c.ClusterSecret == c.JWT.Secret ||
		slices.ContainsFunc(tokens, func(t auth.Token) bool { return t.Hash == secretHash })) {
		check.That("cluster_secret", errors.New("it must differ from every client's credentials"))
	}
	if c.AuthenticatesClients() && c.ClusterSecret == "" && len(c.Join) > 0 {
		check.That("join", errors.New("brokers that ask clients for credentials need a cluster_secret, or any client could pose as a broker"))
	}
	return cmp.Or(check.Err(), tokensErr)
}

// checkExposure refuses to listen beyond loopback without TLS and credentials.
func (c *Config) checkExposure() error {
	var missing []string
	if c.TLS.Cert == "" {
		missing = append(missing, "tls")
	}
	if c.ClusterSecret == "" {
		missing = append(missing, "cluster_secret")
	}
	if !c.AuthenticatesClients() {
		missing = append(missing, "tokens or jwt")
	}
	for _, l := range [][2]string{{"listen", c.Listen}, {"gossip", c.Gossip}, {"http", c.HTTP}} {
		if l[1] != "" && !IsLoopback(l[1]) && !c.Insecure && len(missing) > 0 {
			return yamlfile.Wrong(l[0], fmt.Errorf("%s can be reached from other hosts, so it needs TLS and credentials (missing: %s): "+
				"`siftbus init` writes them, with a config file; on a network that you trust, give --insecure",
				l[1], strings.Join(missing, ", ")))
		}
	}
	return nil
}

func checkSecret(secret yamlfile.Secret) error {
	if secret != "" && len(secret) < minSecretLength {
		return fmt.Errorf("it must be at least %d characters", minSecretLength)
	}
	return nil
}

// IsLoopback reports whether only this host can reach an address.
func IsLoopback(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// Keys returns the keys that need no file.
func (j *JWT) Keys() auth.Keys {
	return auth.Keys{Secret: []byte(j.Secret), Issuer: j.Issuer, Audience: j.Audience}
}
