package lang

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"

	"github.com/siftbus/siftbus/event"
)

// spareInstructions is how many instructions a filter's patterns may have in all, beyond one for
// each byte of the filter. It keeps thousands of short patterns like a{900} from filling memory.
const spareInstructions = 200 * maxInstructions

// pattern compiles text matches pattern.
func (c *compiler) pattern(n *ast.BinaryNode, text, pattern *term) Node {
	if pattern.constant.Kind() != event.String {
		c.refuse(n.Right, "a pattern must be a constant string, so that its cost is known",
			`write x matches "a|b", or use contains, startsWith or endsWith`)
	}
	re, size, prefix := c.regexp(n.Right, pattern.constant.Text())
	node := c.opaque(n, text.uses, func(s *scope) Truth {
		v := text.eval(s)
		if v.isUnknown() || !s.spend(len(v.Text())*(1+size/workPerByte)) {
			return Unknown
		}
		return truthOf(v.Kind() == event.String && re.MatchString(v.Text()))
	})
	if text.path != nil && prefix != "" {
		node.Children = []Node{test(text, Prefix, event.StringValue(prefix))}
	}
	return node
}

// regexp compiles a pattern within the limits, and returns its size and what every match must start with.
func (c *compiler) regexp(n ast.Node, pattern string) (re *regexp.Regexp, size int, prefix string) {
	check := func(err error) {
		if err != nil {
			c.refuse(n, "bad regular expression: "+quote(strings.TrimPrefix(err.Error(), "error parsing regexp: ")), "the syntax is RE2's")
		}
	}
	c.countInstructions(n, classCost(pattern))
	tree, err := syntax.Parse(pattern, syntax.Perl)
	check(err)
	program, err := syntax.Compile(tree.Simplify())
	check(err)
	if size = len(program.Inst); size > maxInstructions {
		c.refuse(n, fmt.Sprintf("the regular expression has %d instructions, over the limit of %d", size, maxInstructions),
			`use smaller repeat counts, or x in ["a", "b"] for a list of words`)
	}
	c.countInstructions(n, size)
	re, err = regexp.Compile(pattern)
	check(err)
	return re, size, anchoredPrefix(tree)
}

func (c *compiler) countInstructions(n ast.Node, count int) {
	c.instructions += count
	if limit := spareInstructions + len(c.text); c.instructions > limit {
		c.refuse(n, fmt.Sprintf("the regular expressions together are over the limit of %d instructions", limit),
			"use fewer patterns, or smaller character classes")
	}
}

var (
	caseFlag = regexp.MustCompile(`\(\?[msU]*i`)
	rangeEnd = regexp.MustCompile(`-(?:\\x\{([[:xdigit:]]+)|[^[:ascii:]])`)
)

// classCost estimates, in instructions, what a pattern's character classes cost to parse, which can
// be minutes for a long one: \pL is a large table, and (?i) visits each character of a range.
func classCost(pattern string) int {
	const perTable, charactersPerInstruction = 100, 16
	cost := perTable * (strings.Count(pattern, `\p`) + strings.Count(pattern, `\P`))
	if !caseFlag.MatchString(pattern) {
		return cost
	}
	for _, match := range rangeEnd.FindAllStringSubmatch(pattern, -1) {
		last, _ := utf8.DecodeLastRuneInString(match[0])
		if match[1] != "" {
			code, _ := strconv.ParseInt(match[1], 16, 32) // too large a code gives the largest
			last = rune(code)
		}
		cost += int(min(last, utf8.MaxRune)) / charactersPerInstruction
	}
	return cost
}

func anchoredPrefix(tree *syntax.Regexp) string {
	if tree.Op != syntax.OpConcat || len(tree.Sub) < 2 || tree.Sub[0].Op != syntax.OpBeginText {
		return ""
	}
	start := tree.Sub[1]
	if start.Op != syntax.OpLiteral || start.Flags&syntax.FoldCase != 0 {
		return ""
	}
	// U+FFFD also matches any byte that is not UTF-8, which a key or a header may hold.
	prefix, _, _ := strings.Cut(string(start.Rune), string(utf8.RuneError))
	return prefix
}
