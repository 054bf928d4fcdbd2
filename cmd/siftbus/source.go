package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/internal/input"
)

const standardInput = "stdin"

// source reads events from files or standard input.
type source struct {
	input.Options
	reader event.Reader
}

func (s *source) addFlags(flags *pflag.FlagSet) {
	s.MaxEventBytes = input.DefaultMaxEventBytes
	flags.Var((*sizeFlag)(&s.MaxEventBytes), "max-event-size", "the largest event to read")
	flags.IntVar(&s.reader.MaxDepth, "max-event-depth", event.DefaultMaxDepth, "the deepest nesting to read")
}

// each calls visit for every event of the files, or of standard input for none or for "-".
func (s *source) each(paths []string, visit func(scanner *input.Scanner, name string) error) error {
	if len(paths) == 0 {
		paths = []string{"-"}
	}
	// A misspelt name is found before anything is done with the files ahead of it.
	for _, path := range paths {
		if _, err := os.Stat(path); err != nil && path != "-" {
			return err
		}
	}
	for _, path := range paths {
		if err := s.eachOfFile(path, visit); err != nil {
			return err
		}
	}
	return nil
}

func (s *source) eachOfFile(path string, visit func(*input.Scanner, string) error) error {
	if path == "-" {
		return s.eachOf(os.Stdin, standardInput, visit)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return s.eachOf(file, path, visit)
}

func (s *source) eachOf(r io.Reader, name string, visit func(*input.Scanner, string) error) error {
	s.Reader = &s.reader
	scanner := input.NewScanner(r, name, s.Options)
	for scanner.Scan() {
		if err := visit(scanner, name); err != nil {
			return err
		}
	}
	return scanner.Err()
}

// eachOfArgument is each for an argument that is JSON text, a file as FILE or @FILE, or "-".
func (s *source) eachOfArgument(argument string, visit func(*input.Scanner, string) error) error {
	if text := strings.TrimSpace(argument); strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") {
		return s.eachOf(strings.NewReader(argument), "argument", visit)
	}
	return s.eachOfFile(strings.TrimPrefix(argument, "@"), visit)
}

func isBadEvent(err error) bool {
	_, bad := errors.AsType[*input.Error](err)
	return bad
}

// stoppedAfter adds to an error how many events came before it.
func stoppedAfter(events int64, err error) error {
	return fmt.Errorf("%w (%s came before it)", err, counted(events, "event"))
}
