package main

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/siftbus/siftbus/filter"
	"github.com/siftbus/siftbus/internal/textfile"
)

// textOrFile returns an argument itself, or the text of the file that it names as @FILE.
func textOrFile(argument string) (text, path string, err error) {
	path, isFile := strings.CutPrefix(argument, "@")
	if !isFile {
		return argument, "", nil
	}
	content, err := textfile.Read(path)
	return strings.TrimRightFunc(string(content), unicode.IsSpace), path, err
}

// readFilter compiles a FILTER argument, and prints its warnings.
func readFilter(argument string) (*filter.Filter, error) {
	text, path, err := textOrFile(argument)
	if err != nil {
		return nil, err
	}
	f, err := compileFilter(text, path, 1)
	if err != nil {
		return nil, err
	}
	for _, warning := range f.Warnings() {
		say("warning: %s", warning)
	}
	return f, nil
}

// compileFilter compiles text that starts on a line of a file, if path is set. A refusal shows
// its place with a caret.
func compileFilter(text, path string, firstLine int) (*filter.Filter, error) {
	f, err := filter.Compile(text)
	refusal, refused := errors.AsType[*filter.Error](err)
	if !refused {
		return f, err
	}
	line := firstLine + refusal.Line - 1
	place := fmt.Sprintf("line %d, column %d", line, refusal.Column)
	if path != "" {
		place = fmt.Sprintf("%s:%d:%d", path, line, refusal.Column)
	}
	message := refusal.Message
	if refusal.Hint != "" {
		message += "; " + refusal.Hint
	}
	source := strings.Split(text, "\n")[refusal.Line-1]
	return nil, usagef("bad filter: %s: %s\n%s", place, message, pointAt(source, refusal.Column))
}

// pointAt returns the part of a line around a column, and below it a caret at that column.
func pointAt(line string, column int) string {
	const reach = 60
	chars := []rune(strings.Map(func(c rune) rune {
		if unicode.IsControl(c) {
			return ' '
		}
		return c
	}, line))
	at := min(column-1, len(chars))
	before, after := string(chars[max(0, at-reach):at]), string(chars[at:min(len(chars), at+reach)])
	if at > reach {
		before = "..." + before
	}
	if at+reach < len(chars) {
		after += "..."
	}
	return fmt.Sprintf("  %s%s\n  %*s^", before, after, len([]rune(before)), "")
}

// arguments checks how many a command has: those named, and then at most a number more, or any
// number if that is negative.
func arguments(more int, names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) < len(names) {
			return fmt.Errorf("missing %s", strings.Join(names[len(args):], " and "))
		}
		if most := len(names) + more; more >= 0 && len(args) > most {
			return fmt.Errorf("unexpected argument %q: put quotes around one that has spaces", args[most])
		}
		return nil
	}
}
