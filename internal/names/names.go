// Package names says what may name a broker, a zone, a cluster, a client or a bridge.
package names

import (
	"fmt"
	"strings"
	"unicode"
)

const maxBytes = 64

// Check reports why text is not a name.
func Check(text string) error {
	valid := text != "" && len(text) <= maxBytes
	for i, c := range text {
		valid = valid && (unicode.IsLetter(c) || unicode.IsNumber(c) || i > 0 && strings.ContainsRune("._:-", c))
	}
	if !valid {
		return fmt.Errorf("%q is not a name: use up to %d bytes of letters, digits and . _ : -", text, maxBytes)
	}
	return nil
}
