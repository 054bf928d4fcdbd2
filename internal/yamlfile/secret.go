package yamlfile

import "github.com/goccy/go-yaml/ast"

// Secret is text that is hidden wherever it is printed, logged or marshalled.
// Convert it to a string to use it.
type Secret string

func (s Secret) String() string {
	if s == "" {
		return ""
	}
	return "(hidden)"
}

// GoString hides the secret from %#v.
func (s Secret) GoString() string { return s.String() }

// MarshalText implements encoding.TextMarshaler.
func (s Secret) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalYAML takes the text as it is written, even if it looks like a number.
func (s *Secret) UnmarshalYAML(node ast.Node) error {
	return scalar(node, func(text string) error {
		*s = Secret(text)
		return nil
	})
}
