// Package textfile reads the files that users write: in UTF-8, or in UTF-16 with a byte order mark.
package textfile

import (
	"fmt"
	"io"
	"math"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read returns a file's text in UTF-8, with no byte order mark.
func Read(path string) ([]byte, error) { return ReadAtMost(path, math.MaxInt-1) }

// ReadAtMost is Read that refuses more than limit bytes, which its error states in MiB.
func ReadAtMost(path string, limit int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), int64(limit)+1))
	if len(text) > limit {
		return nil, fmt.Errorf("%s: over the limit of %d MiB", path, limit>>20)
	}
	return text, err
}
