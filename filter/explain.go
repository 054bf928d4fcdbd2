package filter

import (
	"fmt"
	"math"
	"strings"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter/internal/lang"
	"github.com/siftbus/siftbus/filter/internal/order"
)

// shownItems is how many terms, or spans of a set, a plan spells out.
const shownItems = 8

// Warnings returns what is allowed but probably a mistake, such as a comparison of two fields.
func (f *Filter) Warnings() (warnings []string) {
	for _, p := range f.programs() {
		warnings = append(warnings, p.Warnings()...)
	}
	return warnings
}

// Fields lists the fields that the filter reads, each once.
func (f *Filter) Fields() (fields []*event.Path) {
	listed := map[string]bool{}
	for _, p := range f.programs() {
		for field := range p.Fields() {
			if name := field.String(); !listed[name] {
				listed[name], fields = true, append(fields, field)
			}
		}
	}
	return fields
}

// Explain says why the event that r has read does or does not match, in lines for people to read.
func (f *Filter) Explain(r *event.Reader) string {
	if !f.hasTopic(r) {
		return fmt.Sprintf("false: the topic %q does not match %q", topicOf(r), f.Topic())
	}
	var lines []string
	for _, p := range f.programs() {
		for _, step := range p.Explain(r) {
			line := fmt.Sprintf("%-8s %s%s", step.Truth, strings.Repeat("  ", step.Depth), step.Text)
			if len(step.Fields) > 0 {
				line += "   (" + spell(step.Fields, ", ", func(f lang.Field) string { return f.Path + " is " + f.Value }) + ")"
			}
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}

// Plan says how an index finds the filter, in lines for people to read.
func (f *Filter) Plan() string {
	terms := f.terms(new([1]term))
	if len(terms) == 0 {
		return "never matches"
	}
	var lines []string
	if f.topic != allTopics {
		lines = append(lines, "topic: "+f.Topic())
	}
	return strings.Join(append(lines, spell(terms, "\nor ", term.plan)), "\n")
}

func (t term) plan() string {
	var parts []string
	for _, test := range t.tests {
		parts = append(parts, test.field.path.String()+" is "+spellSet(test.set(new([1]order.Span))))
	}
	if n := t.needle; n != nil {
		parts = append(parts, n.field.path.String()+" contains "+n.hull().Lo.Value().String())
	}
	switch {
	case len(parts) == 0 && t.exact:
		return "matches every event"
	case len(parts) == 0:
		return "not indexed: the filter runs on every event"
	case t.exact:
		return "indexed: " + strings.Join(parts, ", and ")
	}
	return "indexed: " + strings.Join(parts, ", and ") + "; the filter runs on what passes"
}

func spellSet(set order.Set) string {
	if set.Has(order.Other) && set.Has(order.Nil) {
		return "anything but " + spellSet(set.Complement())
	}
	var parts []string
	for _, k := range []order.Key{order.Nil, order.False, order.True} {
		if set.Has(k) {
			parts = append(parts, k.Value().String())
		}
	}
	for _, kind := range []order.Span{order.Numbers, order.Strings} {
		if spans := order.Intersection(set, order.Set{kind}); len(spans) > 0 {
			parts = append(parts, spell(spans, " or ", func(s order.Span) string { return spellSpan(s, kind) }))
		}
	}
	if set.Has(order.Other) {
		parts = append(parts, "an array or an object")
	}
	return strings.Join(parts, " or ")
}

func spellSpan(s, kind order.Span) string {
	text := "a number"
	switch {
	case s.IsPoint():
		return s.Lo.Value().String()
	case kind == order.Strings && s != kind && s == order.Prefix(s.Lo):
		return "a string starting with " + s.Lo.Value().String()
	case kind == order.Strings:
		text = "a string"
	}
	if s.Lo != kind.Lo {
		text += spellEdge(s.Lo, " >= ", " > ")
	}
	if s.Lo != kind.Lo && s.Hi != kind.Hi {
		text += " and"
	}
	if s.Hi != kind.Hi {
		text += spellEdge(s.Hi, " < ", " <= ")
	}
	return text
}

// spellEdge spells an end of a span as at its own value or after the one before, whichever reads better.
func spellEdge(k order.Key, at, after string) string {
	if tail, isAfter := strings.CutSuffix(k.Tail, "\x00"); isAfter && (order.Strings.Has(k) || len(tail) != 1) {
		return after + order.Key{Head: k.Head, Tail: tail}.Value().String()
	}
	own := k.Value().String()
	if order.Numbers.Has(k) && math.Abs(k.Float()) < 0x1p53 {
		if before := (order.Key{Head: k.Head - 1}).Value().String(); len(before) < len(own) {
			return after + before
		}
	}
	return at + own
}

func spell[T any](items []T, separator string, one func(T) string) string {
	var parts []string
	for _, item := range items[:min(len(items), shownItems)] {
		parts = append(parts, one(item))
	}
	if more := len(items) - len(parts); more > 0 {
		parts = append(parts, fmt.Sprintf("%d more", more))
	}
	return strings.Join(parts, separator)
}
