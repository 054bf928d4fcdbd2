package lang

import (
	"cmp"
	"strings"

	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser/lexer"
)

const (
	listHint    = `write a list in square brackets, as in x in ["a", "b"]`
	nilHint     = "write x == nil or x != nil"
	notHint     = "write not (..) or !(..)"
	likeHint    = `write x startsWith "a", x endsWith "a", x contains "a" or x matches "^a.*b$"`
	oddNameHint = `write $env["a name"] for a field whose name has spaces or symbols, and put text in quotes`
)

// habits maps words and symbols of other languages, in lower case, to the spelling that works here.
var habits = map[string]string{
	"=": "write == to compare", "&": "write && or and", "|": "write || or or", "<>": "write !=",
	"=>": "write >=", "=<": "write <=", "===": "write ==", "!==": "write !=",
	"and": "write && or and, in lower case", "or": "write || or or, in lower case", "not": notHint,
	"in":      `write in or not in, in lower case, as in x in ["a", "b"]`,
	"between": "write x in 1..10, or 1 <= x && x <= 10",
	"like":    likeHint, "ilike": `write lower(x) contains "a" or x matches "(?i)^a"`,
	"contains": likeHint, "startswith": likeHint, "endswith": likeHint, "matches": likeHint,
	"includes": `write x contains "a" for text, or "a" in x for an array`, "regexp": likeHint, "rlike": likeHint,
	"is": nilHint, "isnull": nilHint, "exists": nilHint, "has": nilHint,
	"coalesce": "write x ?? y", "ifnull": "write x ?? y", "length": "write len(x)", "size": "write len(x)",
	"tolower": "write lower(x)", "tolowercase": "write lower(x)", "toupper": "write upper(x)", "touppercase": "write upper(x)",
	"where": "write only the condition", "select": "write only the condition",
}

// lexerHints maps parts of the messages of expr's lexer and parser to hints.
var lexerHints = [...]struct{ part, hint string }{
	{"invalid char escape", "double the backslash, or put the text in `backticks`"},
	{"not terminated", "close the quotes"},
	{"U+201", "write straight quotes"},
	{"U+007E", `write x matches "pattern"`},
	{"unrecognized character", oddNameHint},
	{"bad number syntax", `put text in quotes, and write a span of time as duration("5m")`},
}

// refuseSyntax rewords an error from expr's parser, and adds a hint if it knows the mistake.
func (c *compiler) refuseSyntax(err *file.Error) {
	if strings.Contains(err.Message, "nesting depth") {
		c.refuseAt(err.From, tooDeep, "")
	}
	i := c.tokenAt(err.From)
	if !strings.HasPrefix(err.Message, "unexpected token") {
		for _, known := range lexerHints {
			if strings.Contains(err.Message, known.part) {
				c.refuseAt(err.From, shorten(err.Message), known.hint)
			}
		}
		c.refuseAt(err.From, shorten(err.Message), "")
	}
	if strings.HasSuffix(err.Message, " EOF") {
		c.refuseAt(len(c.runes), "the filter ends too soon", "")
	}
	first, last, hint := c.findHabit(i)
	from, to := c.token(first).From, c.token(last).To
	c.refuseAt(from, "unexpected "+quote(string(c.runes[from:max(from, to)])), hint)
}

// findHabit looks around the unexpected token i for a known mistake, and returns the tokens at fault.
func (c *compiler) findHabit(i int) (first, last int, hint string) {
	word := func(i int) string {
		if token := c.token(i); token.Kind != lexer.String {
			return strings.ToLower(token.Value)
		}
		return `"`
	}
	before, here, after := word(i-1), word(i), word(i+1)
	switch {
	case before != "" && c.token(i).Kind == lexer.Operator && habits[before+here] != "":
		return i - 1, i, habits[before+here]
	case after != "" && here == "=" && habits[here+after] != "":
		return i, i + 1, habits[here+after]
	case here == "not" && habits[after] != "":
		return i, i + 1, habits[after] + "; to negate it, write not (..)"
	case habits[here] != "":
		return i, i, habits[here]
	case before == "|", habits[before] != "" && c.token(i-1).Kind == lexer.Identifier:
		return i - 1, i - 1, habits[before]
	case word(i-2) == "|":
		return i - 2, i - 2, habits["|"]
	case before == "let":
		return i - 1, i - 1, `write $env["let"] for a field of that name`
	case here == "," && word(c.opener(i)-1) == "in":
		return i, i, listHint
	case here == ",":
		return i, i, "join conditions with && or ||"
	case here == "." || here == "#":
		return i, i, "write a field by its bare name; # and .name mean the item, inside any(..) and the like"
	case c.token(i).Kind == lexer.Identifier && c.token(i-1).Kind == lexer.Identifier:
		return i, i, oddNameHint
	}
	return i, i, ""
}

// opener returns the index of the bracket that is open at token i.
func (c *compiler) opener(i int) int {
	for depth := 0; depth <= 0 && i >= 0; depth += bracket(c.token(i)) {
		i--
	}
	return i
}

// functionHint suggests what to write in place of an unknown function or method.
func functionHint(name string) string {
	for _, known := range builtin.Names {
		if strings.EqualFold(name, known) && refusedFunctions[known] == (refusal{}) {
			return "write " + known + "(x)"
		}
	}
	return cmp.Or(habits[strings.ToLower(name)], "docs/filters.md lists those that exist")
}
