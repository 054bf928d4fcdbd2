// Package lang is the filter language: expr's syntax and functions, with three-valued logic for
// the missing and oddly typed fields of real events. docs/filters.md states its rules.
//
// Parse compiles expr's syntax tree into a tree of Nodes: the &&, || and ! of the filter, over
// simple tests that an index can understand and Opaque conditions that it cannot. An Opaque
// condition is a tree of terms, each a closure that computes a value.
package lang

import (
	"fmt"
	"strings"

	"github.com/siftbus/siftbus/event"
)

// The limits on a filter.
const (
	maxLength       = 1 << 20 // bytes
	maxNesting      = 64      // levels of brackets, and of operators such as ! and ?:
	maxInstructions = 1000    // in one compiled regular expression

	maxChain    = 10_000 // operations applied one to the result of another, && and || aside
	maxWarnings = 10
)

// Program is a compiled filter. Many goroutines may use it at once.
type Program struct {
	root      Node
	length    int
	hasOpaque bool
	warnings  []string
}

// Parse compiles a filter. If it is refused, the error is an *Error.
func Parse(text string) (p *Program, err error) {
	if len(text) <= maxLength && strings.TrimSpace(text) == "" {
		return &Program{root: constant(True)}, nil
	}
	c := compiler{source: source{text: text}}
	defer c.catch(&err)
	p = &Program{root: c.condition(c.parse()), length: len(text)}
	p.hasOpaque, p.warnings = c.describeOpaques(&p.root), c.warnings
	return p, nil
}

// ParsePath compiles one field as a filter would write it, such as user.id or $headers.source.
func ParsePath(text string) (p *event.Path, err error) {
	c := compiler{source: source{text: text}}
	defer c.catch(&err)
	if p = c.term(c.parse()).path; p == nil {
		c.refuseAt(0, "this is not a field", fmt.Sprintf("write a path such as a.b[0], or $env[%s] if that is its name", quote(text)))
	}
	return p, nil
}

// Eval returns the filter's answer for the event that r has read.
func (p *Program) Eval(r *event.Reader) Truth {
	if !p.hasOpaque {
		return p.root.eval(r, nil)
	}
	s := openScope(r, p.length)
	truth := p.root.eval(r, s)
	s.close()
	return truth
}

// Shape returns the filter's boolean structure.
func (p *Program) Shape() Node { return p.root }

// Warnings describes the parts of the filter that are allowed, but probably not what was meant.
func (p *Program) Warnings() []string { return p.warnings }
