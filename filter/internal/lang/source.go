package lang

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/parser/lexer"
	precedence "github.com/expr-lang/expr/parser/operator"
)

// source is a filter's text. Few filters need their tokens, so those are found on demand.
// All offsets count characters, as expr's do.
type source struct {
	text   string
	runes  []rune
	tokens []lexer.Token // up to the end or the first that is malformed
}

// parse checks the limits on the text and returns expr's tree of it.
func (c *compiler) parse() ast.Node {
	if len(c.text) > maxLength {
		c.refuseAt(0, fmt.Sprintf("the filter has %d bytes, over the limit of 1 MiB", len(c.text)), "split it into several")
	}
	if !utf8.ValidString(c.text) {
		c.lex()
		c.refuseAt(sort.Search(len(c.runes), func(i int) bool { return !strings.HasPrefix(c.text, string(c.runes[:i+1])) }),
			"the filter is not valid UTF-8", "")
	}
	c.checkBrackets()
	tree, err := parseExpr(c.text)
	var syntax *file.Error
	if errors.As(err, &syntax) && strings.HasPrefix(syntax.Message, "invalid integer literal") {
		tree, err = parseExpr(c.withoutHugeIntegers())
	}
	if errors.As(err, &syntax) {
		c.refuseSyntax(syntax)
	} else if err != nil {
		c.refuseAt(0, err.Error(), "")
	}
	return tree.Node
}

func parseExpr(text string) (tree *parser.Tree, err error) {
	defer func() {
		if recover() != nil { // the parser trips over some malformed input
			err = errors.New("the filter is malformed")
		}
	}()
	return parser.ParseWithConfig(text, &conf.Config{}) // no limit on nodes: long lists are ordinary
}

// withoutHugeIntegers returns the text with a large float in the place of each whole number that
// is beyond an int64, which expr refuses. compiler.number reads the real digits.
func (s *source) withoutHugeIntegers() string {
	tokens := s.lex()
	text := slices.Clone(s.runes)
	for _, token := range tokens {
		if token.Kind != lexer.Number {
			continue
		}
		if _, err := strconv.ParseInt(strings.ReplaceAll(token.Value, "_", ""), 10, 64); errors.Is(err, strconv.ErrRange) {
			copy(text[token.From:], []rune("1e"+strings.Repeat("_", token.To-token.From-4)+"19"))
		}
	}
	return string(text)
}

// checkBrackets counts tokens, since parentheses leave no trace in the tree.
func (c *compiler) checkBrackets() {
	if strings.Count(c.text, "(")+strings.Count(c.text, "[")+strings.Count(c.text, "{") <= maxNesting {
		return
	}
	depth := 0
	for _, token := range c.lex() {
		if depth += bracket(token); depth > maxNesting {
			c.refuseAt(token.From, tooDeep, "")
		}
	}
}

var tooDeep = fmt.Sprintf("the filter is over the limit of %d levels of nesting", maxNesting)

// bracket is +1 for an opening bracket, -1 for a closing one, and else 0.
func bracket(token lexer.Token) int {
	switch {
	case token.Kind != lexer.Bracket:
		return 0
	case strings.Contains("([{", token.Value):
		return +1
	}
	return -1
}

func (s *source) lex() []lexer.Token {
	if s.runes == nil {
		s.runes = []rune(s.text)
		l := lexer.New()
		l.Reset(file.NewSource(s.text))
		for token, err := l.Next(); err == nil && token.Kind != lexer.EOF; token, err = l.Next() {
			s.tokens = append(s.tokens, token)
		}
	}
	return s.tokens
}

// tokenAt returns the index of the first token that starts at or after offset.
func (s *source) tokenAt(offset int) int {
	tokens := s.lex()
	return sort.Search(len(tokens), func(i int) bool { return tokens[i].From >= offset })
}

// token returns the token with index i, or an empty one.
func (s *source) token(i int) lexer.Token {
	if tokens := s.lex(); 0 <= i && i < len(tokens) {
		return tokens[i]
	}
	return lexer.Token{}
}

// extent finds the first and last of the tokens that a tree's nodes point at.
type extent struct{ first, last int }

func (e *extent) Visit(n *ast.Node) {
	if _, misplaced := (*n).(*ast.ConditionalNode); !misplaced {
		at := (*n).Location().From
		e.first, e.last = min(e.first, at), max(e.last, at)
	}
}

// textOf returns n as it was written. Printing the tree would not always give the same meaning.
func (s *source) textOf(n ast.Node) string {
	// In a < b ?? c < d, expr takes b ?? c as an operand that it would refuse in the second half alone.
	if n, ok := n.(*ast.BinaryNode); ok && precedence.IsComparison(n.Operator) && isCoalesce(n.Left) {
		right := s.textOf(n.Right)
		if strings.ContainsAny(right, " ?|&=<>") {
			right = "(" + right + ")"
		}
		return "(" + s.textOf(n.Left) + ") " + n.Operator + " " + right
	}
	e := extent{first: math.MaxInt}
	ast.Walk(&n, &e)
	first, last := s.tokenAt(e.first), s.tokenAt(e.last)
	if next := s.token(last + 1); next.Is(lexer.Bracket, "(") || next.Kind == lexer.Identifier {
		last++ // the rest of f() or of #index
	}
	depth, lowest := 0, 0
	for _, token := range s.tokens[first : last+1] {
		depth += bracket(token)
		lowest = min(lowest, depth)
	}
	for open := depth - lowest; open > 0 && last < len(s.tokens)-1; open += bracket(s.tokens[last]) {
		last++
	}
	for first > 0 && (lowest < 0 || s.tokens[first-1].Is(lexer.Operator, "if", "::")) {
		first--
		lowest += bracket(s.tokens[first])
	}
	return string(s.runes[s.tokens[first].From:s.tokens[last].To])
}

func isCoalesce(n ast.Node) bool {
	binary, ok := n.(*ast.BinaryNode)
	return ok && binary.Operator == "??"
}
