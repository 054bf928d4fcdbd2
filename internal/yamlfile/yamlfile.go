// Package yamlfile reads users' YAML files strictly, and names the line of whatever is wrong.
package yamlfile

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"

	"github.com/siftbus/siftbus/internal/textfile"
)

const maxBytes = 16 << 20

// File is a file that has been read.
type File struct {
	name string
	root ast.Node
}

// Load fills in the fields of into that the file sets. An unknown key is an error.
func Load(path string, into any) (*File, error) {
	text, err := textfile.ReadAtMost(path, maxBytes)
	if err != nil {
		return nil, err
	}
	f := &File{name: path}
	// The parser miscounts the lines after a comment that ends in CRLF.
	parsed, err := parser.ParseBytes([]byte(strings.ReplaceAll(string(text), "\r\n", "\n")), 0)
	if err != nil {
		return nil, f.syntaxError(err)
	}
	for _, document := range parsed.Docs {
		if _, directive := document.Body.(*ast.DirectiveNode); document.Body == nil || directive {
			continue
		}
		if f.root != nil {
			return nil, fmt.Errorf("%s:%d: a second document: remove the --- before it", path, document.Body.GetToken().Position.Line)
		}
		f.root = document.Body
	}
	if f.root != nil {
		// YAML takes the ! of an unquoted filter for a tag, and drops it.
		for _, tag := range ast.Filter(ast.TagType, f.root) {
			if at := tag.GetToken(); !strings.HasPrefix(at.Value, "!!") {
				return nil, fmt.Errorf("%s:%d: a value that begins with ! needs quotes around it", path, at.Position.Line)
			}
		}
		if err := yaml.NodeToValue(f.root, into, yaml.Strict()); err != nil {
			return nil, f.syntaxError(err)
		}
	}
	return f, nil
}

// syntaxError leaves out the library's excerpt of the file, which could show a secret.
func (f *File) syntaxError(err error) error {
	if wrong, ok := errors.AsType[*yaml.TypeError](err); ok {
		return fmt.Errorf("%s:%d: expected %s", f.name, wrong.Token.Position.Line, describe(wrong.DstType))
	}
	if wrong, ok := errors.AsType[*yaml.OverflowError](err); ok {
		return fmt.Errorf("%s:%d: %s is out of range", f.name, wrong.Token.Position.Line, wrong.SrcNum)
	}
	if wrong, ok := errors.AsType[*yaml.UnexpectedNodeTypeError](err); ok && wrong.Expected == ast.SequenceType {
		return fmt.Errorf("%s:%d: expected %s", f.name, wrong.Token.Position.Line, describe(reflect.TypeFor[[]any]()))
	}
	if wrong, ok := errors.AsType[*valueError](err); ok {
		return fmt.Errorf("%s:%d: %w", f.name, wrong.line, wrong.error)
	}
	if located, ok := errors.AsType[yaml.Error](err); ok && located.GetToken() != nil {
		return fmt.Errorf("%s:%d: %s", f.name, located.GetToken().Position.Line, withoutValues(located))
	}
	return fmt.Errorf("%s: %w", f.name, err)
}

// withoutValues keeps the text that the library quotes only if it is a key, and cannot be a token.
func withoutValues(err yaml.Error) string {
	before, quoted, _ := strings.Cut(err.GetMessage(), `"`)
	text, _, _ := strings.Cut(quoted, `"`)
	ofKey := strings.Contains(before, "unknown field") || strings.Contains(before, "mapping key")
	if ofKey && (len(text) < 16 || strings.Trim(text, "abcdefghijklmnopqrstuvwxyz_") == "") {
		return err.GetMessage()
	}
	return strings.TrimRight(before, ": ")
}

func describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "text"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice, reflect.Array:
		return "a list, such as [a, b]"
	case reflect.Map, reflect.Struct, reflect.Pointer:
		return "keys with values"
	case reflect.Float32, reflect.Float64:
		return "a number"
	default:
		return "a whole number"
	}
}

// Resolve makes the paths that the file has set relative to its folder.
func (f *File) Resolve(paths ...*string) {
	for _, path := range paths {
		if *path != "" && !filepath.IsAbs(*path) {
			*path = filepath.Join(filepath.Dir(f.name), *path)
		}
	}
}

// Locate adds the file and the line to a *KeyError, if the file sets that key or one above it.
// The file may be nil.
func (f *File) Locate(err error) error {
	wrong, ok := errors.AsType[*KeyError](err)
	if !ok || f == nil || f.root == nil {
		return err
	}
	for key := wrong.Key; key != ""; key = key[:max(strings.LastIndexAny(key, ".["), 0)] {
		path, pathErr := yaml.PathString("$." + key)
		if pathErr != nil {
			continue
		}
		if node, _ := path.FilterNode(f.root); node != nil {
			return fmt.Errorf("%s:%d: %w", f.name, node.GetToken().Position.Line, err)
		}
	}
	return err
}

type valueError struct {
	error
	line int
}

// scalar decodes a value by a function of its text, and keeps the line in the error.
// It is for a type's UnmarshalYAML(ast.Node).
func scalar(node ast.Node, parse func(text string) error) error {
	var err error
	switch n := node.(type) {
	case *ast.TagNode:
		return scalar(n.Value, parse)
	case *ast.LiteralNode: // after | or >
		err = parse(strings.TrimRight(n.Value.Value, "\n"))
	case ast.ScalarNode:
		err = parse(n.GetToken().Value)
	default:
		err = errors.New("expected one value")
	}
	if err != nil {
		return &valueError{err, node.GetToken().Position.Line}
	}
	return nil
}
