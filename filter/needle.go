package filter

// Some conditions are no set of values, but do need something to be in a field: an item in an
// array, or a piece of text in a string. That something is the term's needle. Where many rows have
// needles in one field, the tree grows a gate that goes through the field's items or suffixes, and
// behind it a needle is an ordinary equality or prefix.

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter/internal/lang"
	"github.com/siftbus/siftbus/filter/internal/order"
)

// maxNeedles is the most alternatives of a regular expression that get a term each.
const maxNeedles = 8

// opaqueTerms returns inexact terms for a node that is no set of values.
func opaqueTerms(n lang.Node, want Truth) []term {
	switch {
	case want != True:
	case n.Kind == lang.Test && n.Op == lang.Has:
		return []term{needleTerm(n.Path, order.Point(order.Other), eachItem, order.Point(order.Of(n.Values[0])))}
	case n.Kind == lang.Opaque && n.Path != nil:
		return textTerms(n.Path, n.Op, n.Values[0].Text())
	}
	return []term{{}}
}

func needleTerm(path *event.Path, whole order.Span, view view, part order.Span) term {
	needle := newTest(fieldOf(path, view), order.Set{part})
	return term{tests: []test{newTest(fieldOf(path, wholeValue), order.Set{whole})}, needle: &needle}
}

func textTerms(path *event.Path, op lang.Op, operand string) (terms []term) {
	needles := []string{operand}
	if op == lang.Pattern {
		re, err := syntax.Parse(operand, syntax.Perl)
		if err != nil {
			return []term{{}}
		}
		needles = literalsOf(re)
	}
	if shortest(needles) == 0 {
		return []term{{tests: []test{newTest(fieldOf(path, wholeValue), order.Set{order.Strings})}}}
	}
	for _, needle := range needles {
		part := order.Prefix(order.String(needle))
		if op == lang.Suffix {
			part = order.Point(order.String(needle))
		}
		terms = append(terms, needleTerm(path, order.Strings, eachSuffix, part))
	}
	return terms
}

// literalsOf returns strings of which every match of re contains one, or nil if it knows none.
func literalsOf(re *syntax.Regexp) (literals []string) {
	switch re.Op {
	case syntax.OpLiteral:
		// The replacement character also matches bytes that are not UTF-8, as a key's may be.
		if text := string(re.Rune); re.Flags&syntax.FoldCase == 0 && !strings.ContainsRune(text, utf8.RuneError) {
			return []string{text}
		}
	case syntax.OpCapture, syntax.OpPlus:
		return literalsOf(re.Sub[0])
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			if own := literalsOf(sub); shortest(own) > shortest(literals) {
				literals = own
			}
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			own := literalsOf(sub)
			if literals = append(literals, own...); own == nil || len(literals) > maxNeedles {
				return nil
			}
		}
	}
	return literals
}

func shortest(texts []string) int {
	if len(texts) == 0 {
		return 0
	}
	return len(slices.MinFunc(texts, func(a, b string) int { return len(a) - len(b) }))
}
