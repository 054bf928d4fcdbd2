// Package names says what may name a broker, a zone, a cluster, a client or a bridge, and what is
// an address.
package names

import (
	"fmt"
	"net"
	"strconv"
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

// CheckAddress reports why address is not HOST:PORT, and shows an example of one.
func CheckAddress(address, example string) error {
	_, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return fmt.Errorf("%q is not an address: write HOST:PORT, such as %s", address, example)
	}
	return nil
}
