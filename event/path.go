package event

import (
	"slices"
	"strconv"
	"strings"
)

// Source is the part of an event that a Path reads.
type Source uint8

// The sources: the JSON body, and the four parts of the envelope.
const (
	FromBody Source = iota
	FromTopic
	FromKey
	FromTime
	FromHeader
)

// Step leads from an object to a member, or from an array to an item.
type Step struct {
	Key     string
	Index   int // counts from the end if negative
	IsIndex bool
}

// Path names a field of an event. It never changes, so goroutines may share it.
type Path struct {
	source Source
	name   string // the top-level member or the header
	rest   []Step
	text   string
}

// The paths of the envelope's fixed parts.
var (
	TopicPath = &Path{source: FromTopic, text: "$topic"}
	KeyPath   = &Path{source: FromKey, text: "$key"}
	TimePath  = &Path{source: FromTime, text: "$time"}
)

// HeaderPath returns the path of the last header with this name.
func HeaderPath(name string) *Path {
	return &Path{source: FromHeader, name: name, text: "$headers" + Step{Key: name}.String()}
}

// BodyPath returns the path that starts at the body's top-level member name and follows rest.
func BodyPath(name string, rest ...Step) *Path {
	text := name
	if !isPlainName(name) {
		text = "$env" + Step{Key: name}.String()
	}
	if len(rest) > 0 {
		steps := []byte(text)
		for _, step := range rest {
			steps = append(steps, step.String()...)
		}
		text = string(steps)
	}
	return &Path{name: name, rest: slices.Clone(rest), text: text}
}

// Source returns the part of the event that p reads.
func (p *Path) Source() Source { return p.source }

// Top returns the top-level member at which p starts. It is false for a path into the envelope.
func (p *Path) Top() (name string, inBody bool) {
	if p.source != FromBody {
		return "", false
	}
	return p.name, true
}

// String returns p as a filter would spell it. Two paths are the same if their strings are.
func (p *Path) String() string { return p.text }

// String returns s as a filter would spell it.
func (s Step) String() string {
	switch {
	case s.IsIndex:
		return "[" + strconv.Itoa(s.Index) + "]"
	case isPlainName(s.Key):
		return "." + s.Key
	default:
		return "[" + strconv.Quote(s.Key) + "]"
	}
}

// isPlainName reports whether a filter can spell name without quotes.
func isPlainName(name string) bool {
	for i, c := range []byte(name) {
		if letter := (c|0x20)-'a' < 26 || c == '_'; !letter && (i == 0 || c-'0' > 9) {
			return false
		}
	}
	switch name {
	case "", "in", "or", "and", "not", "matches", "contains", "startsWith", "endsWith", "let", "if", "else":
		return false
	}
	for _, constant := range [...]string{"true", "false", "nil", "null"} {
		if len(name) == len(constant) && strings.EqualFold(name, constant) {
			return false
		}
	}
	return true
}
