package auth

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// Keys is what signed tokens are checked against.
type Keys struct {
	Secret           []byte // for HS256
	PublicKey        any    // for RS256, ES256 or EdDSA
	Issuer, Audience string
}

func (k *Keys) none() bool { return len(k.Secret) == 0 && k.PublicKey == nil }

// ParsePublicKey reads a PEM "PUBLIC KEY" block.
func ParsePublicKey(text []byte) (any, error) {
	block, _ := pem.Decode(text)
	if block == nil || block.Type != "PUBLIC KEY" {
		return nil, errors.New("the file does not begin with a PEM PUBLIC KEY block")
	}
	return x509.ParsePKIXPublicKey(block.Bytes)
}

type signedClaims struct {
	jwt.RegisteredClaims
	Claims
}

func looksSigned(token string) bool { return strings.Count(token, ".") == 2 }

// Sign returns an HS256 token for a name.
func (k *Keys) Sign(name string, claims Claims, expiry time.Time) (string, error) {
	if _, err := claims.Grant(name); err != nil {
		return "", err
	}
	registered := jwt.RegisteredClaims{Subject: name, Issuer: k.Issuer, ExpiresAt: jwt.NewNumericDate(expiry)}
	if k.Audience != "" {
		registered.Audience = jwt.ClaimStrings{k.Audience}
	}
	return jwt.NewWithClaims(jwt.SigningMethodHS256, signedClaims{registered, claims}).SignedString(k.Secret)
}

func (k *Keys) verify(token string) (grant *Grant, expiry time.Time, err error) {
	options := []jwt.ParserOption{
		jwt.WithValidMethods([]string{"HS256", "RS256", "ES256", "EdDSA"}), jwt.WithExpirationRequired(), jwt.WithIssuer(k.Issuer),
	}
	if k.Audience != "" {
		options = append(options, jwt.WithAudience(k.Audience))
	}
	var claims signedClaims
	_, err = jwt.ParseWithClaims(token, &claims, k.keyFor, options...)
	switch {
	case errors.Is(err, jwt.ErrTokenExpired):
		return nil, expiry, errExpired
	case errors.Is(err, jwt.ErrTokenInvalidClaims): // its signature is good, so it can be told why
		return nil, expiry, fmt.Errorf("%w: %w", ErrUnauthenticated, err)
	case err != nil:
		return nil, expiry, fmt.Errorf("%w: the token is malformed, or not signed by a key that is known here", ErrUnauthenticated)
	case claims.Subject == "":
		return nil, expiry, fmt.Errorf("%w: the token has no sub claim to name its holder", ErrUnauthenticated)
	}
	if grant, err = claims.Grant(claims.Subject); err != nil {
		return nil, expiry, fmt.Errorf("%w: the token's grant: %w", ErrUnauthenticated, err)
	}
	return grant, claims.ExpiresAt.Time, nil
}

// keyFor never lets a public key be used as a shared secret.
func (k *Keys) keyFor(token *jwt.Token) (any, error) {
	if token.Method != jwt.SigningMethodHS256 {
		return k.PublicKey, nil
	}
	if len(k.Secret) == 0 {
		return nil, jwt.ErrInvalidKey
	}
	return k.Secret, nil
}
