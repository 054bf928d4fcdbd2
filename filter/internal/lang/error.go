package lang

import (
	"fmt"
	"strconv"

	"github.com/expr-lang/expr/ast"
)

// Error says where and why a filter was refused.
type Error struct {
	Line, Column int // from 1; the column counts characters
	Message      string
	Hint         string // the spelling that works, if there is one
}

func (e *Error) Error() string {
	text := fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Message)
	if e.Hint != "" {
		text += "; " + e.Hint
	}
	return text
}

// refuse abandons the compilation with an error at n.
func (c *compiler) refuse(n ast.Node, message, hint string) {
	c.refuseAt(n.Location().From, message, hint)
}

// refuseAt abandons the compilation with an error at an offset in characters.
func (c *compiler) refuseAt(offset int, message, hint string) {
	err := &Error{Line: 1, Column: 1, Message: message, Hint: hint}
	for _, char := range c.text {
		if offset--; offset < 0 {
			break
		}
		if err.Column++; char == '\n' {
			err.Line, err.Column = err.Line+1, 1
		}
	}
	panic(err)
}

// catch is deferred around a compilation, and turns its refusal into an error.
func (c *compiler) catch(err *error) {
	if c.folding != nil {
		c.folding.close()
	}
	switch refusal := recover().(type) {
	case nil:
	case *Error:
		*err = refusal
	default:
		panic(refusal)
	}
}

func (c *compiler) warn(format string, args ...any) {
	if len(c.warnings) < maxWarnings {
		c.warnings = append(c.warnings, fmt.Sprintf(format, args...))
	}
}

// shorten cuts users' text to a length that fits in a message.
func shorten(text string) string {
	const room = 200
	for i := range text {
		if i >= room {
			return text[:i] + "..."
		}
	}
	return text
}

func quote(text string) string { return strconv.Quote(shorten(text)) }
