package lang

import (
	"strings"

	"github.com/siftbus/siftbus/event"
)

// Truth is the answer of a condition, in three-valued logic. Only True delivers.
type Truth uint8

// The three answers.
const (
	False Truth = iota
	True
	Unknown
)

// Not swaps True and False, and leaves Unknown.
func (t Truth) Not() Truth {
	if t == Unknown {
		return Unknown
	}
	return t ^ 1
}

func (t Truth) String() string { return [...]string{"false", "true", "unknown"}[t] }

func truthOf(b bool) Truth {
	if b {
		return True
	}
	return False
}

// Kind says what a Node is.
type Kind uint8

// The kinds of Node.
const (
	And    Kind = iota // False if any child is; else Unknown if any child is; else True
	Or                 // True if any child is; else Unknown if any child is; else False
	Not                // Truth.Not of its one child
	Test               // Op applied to the field at Path, with the constants in Values
	Opaque             // any other condition: it may be True, False or Unknown
	Const              // Truth, whatever the event
)

// Op is what a Test asks of its field.
type Op uint8

// The tests. Values never holds an array, an object or NaN.
const (
	// Equal is True if the field is one of Values, and else False: never Unknown. Values holds one
	// or more of nil, booleans, numbers, strings and times, sorted and without repeats.
	// `x != v` and `x not in [..]` are Not(Equal).
	Equal Op = iota

	// Less and the next three compare the field with Values[0], a number, a string or a time. They
	// are Unknown unless the field is of that same sort. `5 < x` is flipped to `x > 5`, and both
	// `a < x < b` and `x in a..b` are an And of two. `x not in a..b` is the Not of that And.
	Less
	LessOrEqual
	Greater
	GreaterOrEqual

	// Prefix is True if the field is a string that starts with the string Values[0], and else False.
	Prefix

	// IsTrue is a bare field: its value if that is a boolean, and else Unknown. It has no Values.
	IsTrue

	// Has is `Values[0] in field`. It is True if the field is an array with an item equal to
	// Values[0], or an object with that string as a key, and else False.
	Has

	// Contains, Suffix and Pattern are contains, endsWith and matches with the string Values[0].
	// They only describe Opaque nodes, and are never the Op of a Test.
	Contains
	Suffix
	Pattern
)

// Node is a filter's boolean structure, with constants folded. It has exactly the filter's
// three-valued meaning. Its slices belong to the Program and must not be changed.
type Node struct {
	Kind     Kind
	Op       Op            // of a Test, and of an Opaque node that has a Path
	Truth    Truth         // of a Const
	Children []Node        // two or more for And and Or, one for Not
	Path     *event.Path   // of a Test, and of an Opaque node that searches a field for a constant
	Values   []event.Value // wherever there is a Path
	Source   string        // the text of an Opaque node

	opaque *opaque
}

// String spells n as a filter.
func (n Node) String() string {
	switch n.Kind {
	case And, Or:
		parts := make([]string, len(n.Children))
		for i, child := range n.Children {
			if parts[i] = child.String(); child.Kind == And || child.Kind == Or || child.isLoose() {
				parts[i] = "(" + parts[i] + ")"
			}
		}
		return strings.Join(parts, [...]string{And: " && ", Or: " || "}[n.Kind])
	case Not:
		if n.isInequality() {
			return n.Children[0].testString(" != ", " not in ")
		}
		return "!(" + n.Children[0].String() + ")"
	case Test:
		return n.testString(opSpellings[n.Op], " in ")
	case Const:
		return n.Truth.String()
	default:
		return n.Source
	}
}

var opSpellings = [Has + 1]string{" == ", " < ", " <= ", " > ", " >= ", " startsWith "}

// isLoose reports whether n may hold an operator that binds less tightly than && and ||.
func (n Node) isLoose() bool {
	return n.Kind == Opaque && (strings.ContainsAny(n.Source, "?|;") || strings.HasPrefix(n.Source, "if"))
}

// isInequality reports whether n is what a filter spells with != or not in.
func (n Node) isInequality() bool {
	return n.Kind == Not && n.Children[0].Kind == Test && n.Children[0].Op == Equal
}

func (n Node) testString(op, listOp string) string {
	switch {
	case n.Op == IsTrue:
		return n.Path.String()
	case n.Op == Has:
		return n.Values[0].String() + " in " + n.Path.String()
	case len(n.Values) == 1:
		return n.Path.String() + op + n.Values[0].String()
	}
	items := make([]string, len(n.Values))
	for i, v := range n.Values {
		items[i] = v.String()
	}
	return n.Path.String() + listOp + "[" + strings.Join(items, ", ") + "]"
}
