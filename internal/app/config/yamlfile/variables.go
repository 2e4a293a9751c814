package yamlfile

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/apdex-stream/apdex-stream/internal/redact"
)

// Benthos pastes a variable's value into the text and parses the result, so a quote or a # in a
// password changes the file's meaning. Here each reference is swapped for a plain word, the text is
// parsed, and only then do the words become values. A reference in a comment is never looked up.

var (
	// ${NAME}, ${NAME:default}, either with |base64decode, or the escape ${{NAME}}.
	referencePattern = regexp.MustCompile(`\$\{\{[\w.]+(?::[^}\n]*)?\}\}|\$\{([\w.]+)(:(?:\$\{[^}\n]+\}|[^}\n])*?)?(\|base64decode)?\}`)
	wordPattern      = regexp.MustCompile(`__variable_(\d+)__`)
	secretKey        = regexp.MustCompile(`(?i)(password|secret|token|private_key)$`)
)

func hideReferences(text []byte) (hidden []byte, references []string) {
	hidden = referencePattern.ReplaceAllFunc(text, func(reference []byte) []byte {
		references = append(references, string(reference))
		return fmt.Appendf(nil, "__variable_%d__", len(references)-1)
	})
	return hidden, references
}

// Substitute resolves the variables of a text that is not YAML.
func Substitute(text string) (string, error) {
	d := newDocument("the mapping")
	hidden, references := hideReferences([]byte(text))
	n := &yaml.Node{Value: string(hidden)}
	err := d.substitute(n, references)
	return n.Value, errors.Join(append(d.Unset, err)...)
}

func (d *Document) substitute(n *yaml.Node, references []string) (err error) {
	for _, child := range n.Content {
		if err := d.substitute(child, references); err != nil {
			return err
		}
	}
	value := wordPattern.ReplaceAllStringFunc(n.Value, func(word string) string {
		i, convErr := strconv.Atoi(wordPattern.FindStringSubmatch(word)[1])
		if convErr != nil || i >= len(references) || err != nil {
			return word
		}
		name := referencePattern.FindStringSubmatch(references[i])[1]
		d.Styles[name] = append(d.Styles[name], n.Style)
		var value string
		value, err = d.resolve(n, references[i])
		return value
	})
	if value != n.Value {
		n.Value = value
		// An unquoted variable may be a number or a boolean. It is never null: "~" can be a password.
		if n.Style == 0 {
			n.Tag = ""
			if n.ShortTag() == "!!null" || n.ShortTag() == "!!timestamp" {
				n.Tag = "!!str"
			}
		}
	}
	return err
}

func (d *Document) resolve(at *yaml.Node, reference string) (string, error) {
	parts := referencePattern.FindStringSubmatch(reference)
	name, fallback, encoded := parts[1], parts[2], parts[3] != ""
	if name == "" {
		return "$" + reference[2:len(reference)-1], nil
	}
	value, set := os.LookupEnv(name)
	switch {
	case value == "" && fallback != "":
		value = fallback[1:]
		if value != "" && referencePattern.FindString(value) == value {
			return d.resolve(at, value)
		}
	case !set:
		d.Incomplete[at] = true
		problem := d.Problem(at, "the environment variable %s is not set: set it, or put it in secrets.env beside config.yaml", name)
		problem.unset = true
		d.Unset = append(d.Unset, problem)
	}
	if encoded {
		decoded, err := base64.StdEncoding.DecodeString(value)
		if err != nil {
			return "", d.Problem(at, "the environment variable %s is not base64: %v", name, err)
		}
		value = string(decoded)
	}
	if secretKey.MatchString(name) {
		redact.Remember(value)
	}
	return value, nil
}

func rememberSecrets(n *yaml.Node) {
	redact.RememberDSN(n.Value)
	for key, value := range Pairs(n) {
		if secretKey.MatchString(key.Value) {
			redact.Remember(value.Value)
		}
	}
	for _, child := range n.Content {
		rememberSecrets(child)
	}
}

// HideSecrets masks every password in a tree, however short it is.
func HideSecrets(n *yaml.Node) {
	if hidden := redact.Text(redact.DSN(n.Value)); hidden != n.Value {
		n.SetString(hidden)
	}
	for key, value := range Pairs(n) {
		if (secretKey.MatchString(key.Value) || strings.EqualFold(key.Value, "authorization")) && value.Value != "" {
			value.SetString(redact.Mask)
		}
	}
	for _, child := range n.Content {
		HideSecrets(child)
	}
}
