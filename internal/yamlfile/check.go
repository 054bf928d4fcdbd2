package yamlfile

import (
	"cmp"
	"errors"
	"fmt"
)

// KeyError is a value that is well formed and wrong.
type KeyError struct {
	Key string // its path in the file, such as limits.queue or topics[2]
	Err error
}

func (e *KeyError) Error() string { return e.Key + ": " + e.Err.Error() }

func (e *KeyError) Unwrap() error { return e.Err }

// Wrong returns a *KeyError, or nil if err is nil.
func Wrong(key string, err error) error {
	if err == nil {
		return nil
	}
	return &KeyError{Key: key, Err: err}
}

// Between reports a value that is outside its bounds, as NaN always is.
func Between[N cmp.Ordered](value, least, most N) error {
	if least <= value && value <= most {
		return nil
	}
	return fmt.Errorf("%v is not between %v and %v", value, least, most)
}

// Checker keeps the first setting that is wrong.
type Checker struct{ err error }

// That notes what is wrong with a key, if anything.
func (c *Checker) That(key string, err error) { c.err = cmp.Or(c.err, Wrong(key, err)) }

// Require notes a message about a key, unless a condition holds.
func (c *Checker) Require(key string, holds bool, message string) {
	if !holds {
		c.That(key, errors.New(message))
	}
}

// Err returns a *KeyError, or nil if nothing was wrong.
func (c *Checker) Err() error { return c.err }
