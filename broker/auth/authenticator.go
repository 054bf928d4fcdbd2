package auth

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"time"
)

// ErrUnauthenticated is wrapped by every refusal of a client's credentials, and is the cause of a
// context that ends because they have. None of these errors repeats the credentials.
var ErrUnauthenticated = errors.New("not authenticated")

var (
	errMissing = fmt.Errorf("%w: this broker needs a token", ErrUnauthenticated)
	errUnknown = fmt.Errorf("%w: the token is not known here", ErrUnauthenticated)
	errExpired = fmt.Errorf("%w: the token has expired", ErrUnauthenticated)
	errChanged = fmt.Errorf("%w: the broker's credentials have changed", ErrUnauthenticated)
	errInURL   = fmt.Errorf("%w: only a JWT that expires within %v may be put in a URL", ErrUnauthenticated, MaxURLLifetime)
)

// MaxURLLifetime is the longest that a token in a URL may still be good for, since URLs end up in
// histories and in proxies' logs.
const MaxURLLifetime = time.Hour

// Token is a long-lived credential. Only its hash is kept, which also makes looking it up take the
// same time however much of it a caller has guessed.
type Token struct {
	Hash [sha256.Size]byte
	Name string
	Claims
}

// Hash is what a token is known by.
func Hash(token string) [sha256.Size]byte { return sha256.Sum256([]byte(token)) }

// Authenticator turns tokens into grants. With no tokens and no keys it grants everything.
// The zero value grants nothing until Set is called.
type Authenticator struct {
	mu     sync.RWMutex
	open   *credential[bool]
	tokens map[[sha256.Size]byte]*credential[Token]
	keys   *credential[Keys]
}

// credential is something that clients are let in by, until it is revoked.
type credential[T any] struct {
	value  T
	grant  *Grant
	valid  context.Context
	revoke context.CancelFunc
}

// renew returns the old credential if it is for the same value, and else a new one.
func renew[T any](old *credential[T], value T, grant *Grant) *credential[T] {
	if old != nil && reflect.DeepEqual(old.value, value) {
		return old
	}
	c := &credential[T]{value: value, grant: grant}
	c.valid, c.revoke = context.WithCancel(context.Background())
	return c
}

func retire[T any](old, current *credential[T]) {
	if old != nil && old != current {
		old.revoke()
	}
}

// Set replaces the credentials. The streams of those that have changed or gone are ended.
func (a *Authenticator) Set(tokens []Token, keys Keys) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	byHash := map[[sha256.Size]byte]*credential[Token]{}
	for _, token := range tokens {
		grant, err := token.Grant(token.Name)
		if err != nil {
			return err
		}
		byHash[token.Hash] = renew(a.tokens[token.Hash], token, grant)
	}
	open, signed := renew(a.open, len(tokens) == 0 && keys.none(), Open), renew(a.keys, keys, nil)
	for hash, old := range a.tokens {
		retire(old, byHash[hash])
	}
	retire(a.open, open)
	retire(a.keys, signed)
	a.open, a.tokens, a.keys = open, byHash, signed
	return nil
}

// Authenticate returns a context that carries the token's grant, and that ends when the token
// expires or is revoked. The caller must call release when the request is over.
func (a *Authenticator) Authenticate(ctx context.Context, token string) (_ context.Context, release func(), err error) {
	return a.authenticate(ctx, token, false)
}

// AuthenticateFromURL is Authenticate for a token that came in a URL.
func (a *Authenticator) AuthenticateFromURL(ctx context.Context, token string) (_ context.Context, release func(), err error) {
	return a.authenticate(ctx, token, true)
}

func (a *Authenticator) authenticate(ctx context.Context, token string, inURL bool) (context.Context, func(), error) {
	a.mu.RLock()
	open, known, keys := a.open, a.tokens[Hash(token)], a.keys
	a.mu.RUnlock()
	switch {
	case open == nil:
		return nil, nil, errUnknown
	case open.value:
		return bind(ctx, open.grant, open.valid, time.Time{})
	case token == "":
		return nil, nil, errMissing
	case inURL && !looksSigned(token):
		return nil, nil, errInURL
	case known != nil && !inURL:
		return bind(ctx, known.grant, known.valid, time.Time{})
	case keys.value.none() || !looksSigned(token):
		return nil, nil, errUnknown
	}
	grant, expiry, err := keys.value.verify(token)
	if err != nil {
		return nil, nil, err
	}
	if inURL && time.Until(expiry) > MaxURLLifetime {
		return nil, nil, errInURL
	}
	return bind(ctx, grant, keys.valid, expiry)
}

func bind(ctx context.Context, grant *Grant, valid context.Context, expiry time.Time) (context.Context, func(), error) {
	ctx, end := context.WithCancelCause(withGrant(ctx, grant))
	stopWatching, stopTimer := context.AfterFunc(valid, func() { end(errChanged) }), func() bool { return false }
	if !expiry.IsZero() {
		stopTimer = time.AfterFunc(time.Until(expiry), func() { end(errExpired) }).Stop
	}
	return ctx, func() {
		stopWatching()
		stopTimer()
		end(nil)
	}, nil
}
