package yamlfile

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/goccy/go-yaml/ast"
)

// Size is bytes, written as 65536, 64KiB or 1 GB.
type Size int64

func (s Size) String() string {
	if text := humanize.IBytes(uint64(s)); s%1024 == 0 {
		if back, _ := humanize.ParseBytes(text); back == uint64(s) {
			return strings.NewReplacer(".0 ", "", " ", "").Replace(text)
		}
	}
	return fmt.Sprintf("%dB", int64(s))
}

// MarshalText implements encoding.TextMarshaler.
func (s Size) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (s *Size) UnmarshalYAML(node ast.Node) error {
	return scalar(node, func(text string) error {
		bytes, err := humanize.ParseBytes(text)
		if err != nil || bytes > 1<<62 {
			return fmt.Errorf("%q is not a size, such as 64MiB", text)
		}
		*s = Size(bytes)
		return nil
	})
}

// Duration is a time, written as 500ms, 10s or 5m.
type Duration time.Duration

func (d Duration) String() string { return time.Duration(d).String() }

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalYAML implements yaml.NodeUnmarshaler.
func (d *Duration) UnmarshalYAML(node ast.Node) error {
	return scalar(node, func(text string) error {
		parsed, err := time.ParseDuration(text)
		if err != nil {
			return fmt.Errorf("%q is not a duration, such as 10s", text)
		}
		*d = Duration(parsed)
		return nil
	})
}
