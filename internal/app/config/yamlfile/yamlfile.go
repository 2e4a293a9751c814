// Package yamlfile reads the YAML that people write: in any usual encoding, with ${VARIABLES}, and
// with the line of every value kept for error messages.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gopkg.in/yaml.v3"
)

// Problem is a mistake in a file.
type Problem struct {
	Path string
	// Line is 0 for a value that came from the command line or from another file.
	Line int
	What string
	// unset marks a variable with no value.
	unset bool
}

func (p Problem) Error() string {
	if p.Line == 0 {
		return p.Path + ": " + p.What
	}
	return fmt.Sprintf("%s:%d: %s", p.Path, p.Line, p.What)
}

// WithoutUnset returns a joined error less its problems with unset variables.
func WithoutUnset(err error) error {
	var rest []error
	for _, problem := range split(err) {
		if p, ok := errors.AsType[Problem](problem); !ok || !p.unset {
			rest = append(rest, problem)
		}
	}
	return errors.Join(rest...)
}

func split(err error) (leaves []error) {
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return []error{err}
	}
	for _, part := range joined.Unwrap() {
		leaves = append(leaves, split(part)...)
	}
	return leaves
}

// Document is a parsed file.
type Document struct {
	Path string
	// Root is a mapping, with variables, aliases and merge keys resolved.
	Root *yaml.Node
	// Unset has a Problem for each use of a variable that has no value and no default.
	Unset []error
	// Incomplete holds the values that such a variable is a part of.
	Incomplete map[*yaml.Node]bool
	// Styles has the quotes around each use of a variable.
	Styles map[string][]yaml.Style
	// NoLint is set by Benthos's mark on the first line.
	NoLint bool
}

func newDocument(path string) *Document {
	return &Document{Path: path, Root: &yaml.Node{Kind: yaml.MappingNode, Line: 1}, Incomplete: map[*yaml.Node]bool{}, Styles: map[string][]yaml.Style{}}
}

// Problem describes a mistake at a node of the document.
func (d *Document) Problem(at *yaml.Node, format string, args ...any) Problem {
	return Problem{Path: d.Path, Line: at.Line, What: fmt.Sprintf(format, args...)}
}

// ReadText returns a file's content as UTF-8 with no byte order mark and with Unix line ends.
func ReadText(path string) ([]byte, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil || !utf8.Valid(text) {
		return nil, Problem{Path: path, What: "the text is not UTF-8: save the file as UTF-8, not as ANSI or Windows-1251"}
	}
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), nil
}

// Read parses the file at path.
func Read(path string) (*Document, error) {
	text, err := ReadText(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, text)
}

// Parse parses text, which path names in errors.
func Parse(path string, text []byte) (*Document, error) {
	d := newDocument(path)
	d.NoLint = bytes.HasPrefix(text, []byte("# BENTHOS LINT DISABLE"))
	text, references := hideReferences(text)

	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var first, second yaml.Node
	if err := decoder.Decode(&first); errors.Is(err, io.EOF) {
		return d, nil
	} else if err != nil {
		return nil, Located(path, err)
	}
	if err := decoder.Decode(&second); err == nil && second.Content[0].Tag != "!!null" {
		return nil, d.Problem(&second, "a second YAML document starts here: give it a file of its own")
	} else if err != nil && !errors.Is(err, io.EOF) {
		return nil, Located(path, err)
	}
	// Decoding finds repeated keys, and aliases that contain themselves or grow without bound.
	if err := first.Decode(new(any)); err != nil {
		return nil, Located(path, err)
	}
	switch root := first.Content[0]; {
	case root.Kind == yaml.MappingNode:
		d.Root = Clone(root)
	case root.Tag != "!!null":
		return nil, d.Problem(root, "expected sections in the form `name: value`")
	}
	if err := d.substitute(d.Root, references); err != nil {
		return nil, err
	}
	rememberSecrets(d.Root)
	return d, nil
}

var linePrefix = regexp.MustCompile(`^line (\d+): `)

// Located turns an error of the YAML library into Problems.
func Located(path string, err error) error {
	messages := []string{strings.TrimPrefix(err.Error(), "yaml: ")}
	if typeError, ok := errors.AsType[*yaml.TypeError](err); ok {
		messages = typeError.Errors
	}
	var problems []error
	for _, message := range messages {
		p := Problem{Path: path, What: message}
		if match := linePrefix.FindStringSubmatch(message); match != nil {
			p.Line, _ = strconv.Atoi(match[1])
			p.What = message[len(match[0]):]
		}
		problems = append(problems, p)
	}
	return errors.Join(problems...)
}
