package yamlfile

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

// Pairs yields the keys and values of a mapping, and nothing for any other node or for nil.
func Pairs(n *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		if n == nil || n.Kind != yaml.MappingNode {
			return
		}
		for pair := range slices.Chunk(n.Content, 2) {
			if !yield(pair[0], pair[1]) {
				return
			}
		}
	}
}

// Items returns the elements of a sequence, and nothing for any other node or for nil.
func Items(n *yaml.Node) []*yaml.Node {
	if n == nil || n.Kind != yaml.SequenceNode {
		return nil
	}
	return n.Content
}

// Get follows a path of keys and list indexes. It returns nil when there is no such value.
func Get(n *yaml.Node, path ...string) *yaml.Node {
	if len(path) == 0 {
		return n
	}
	for key, value := range Pairs(n) {
		if key.Value == path[0] {
			return Get(value, path[1:]...)
		}
	}
	if i, err := strconv.Atoi(path[0]); err == nil && i >= 0 && i < len(Items(n)) {
		return Get(n.Content[i], path[1:]...)
	}
	return nil
}

// Put sets a key of a mapping.
func Put(mapping *yaml.Node, key string, value *yaml.Node) {
	if old := Get(mapping, key); old != nil {
		*old = *value
		return
	}
	mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, value)
}

// Take removes the given keys from a mapping, and returns them as a mapping of their own.
func Take(mapping *yaml.Node, keys ...string) *yaml.Node {
	taken := &yaml.Node{Kind: yaml.MappingNode}
	var kept []*yaml.Node
	for key, value := range Pairs(mapping) {
		if slices.Contains(keys, key.Value) {
			taken.Content = append(taken.Content, key, value)
		} else {
			kept = append(kept, key, value)
		}
	}
	mapping.Content = kept
	return taken
}

// Set applies an assignment of the form a.b.0.c=value, creating the mappings on its path. The key - adds
// an element to a list.
func Set(root *yaml.Node, assignment string) error {
	path, text, ok := strings.Cut(assignment, "=")
	if !ok || path == "" {
		return fmt.Errorf("--set %s: expected path=value, such as http.address=127.0.0.1:4196", assignment)
	}
	n := root
	for key := range strings.SplitSeq(path, ".") {
		if key == "-" && (n.Kind == yaml.SequenceNode || len(n.Content) == 0) {
			*n = yaml.Node{Kind: yaml.SequenceNode, Line: n.Line, Content: append(n.Content, &yaml.Node{Kind: yaml.MappingNode})}
			key = strconv.Itoa(len(n.Content) - 1)
		}
		if Get(n, key) == nil {
			if n.Kind == yaml.SequenceNode {
				return fmt.Errorf("--set %s: the list has no element %s", path, key)
			}
			if n.Kind != yaml.MappingNode {
				*n = yaml.Node{Kind: yaml.MappingNode, Line: n.Line}
			}
			Put(n, key, &yaml.Node{Kind: yaml.MappingNode})
		}
		n = Get(n, key)
	}
	*n = yaml.Node{Kind: yaml.ScalarNode, Value: text}
	var parsed yaml.Node
	if (strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{")) && yaml.Unmarshal([]byte(text), &parsed) == nil {
		*n = *parsed.Content[0]
		ForgetLines(n)
	}
	rememberSecrets(root)
	return nil
}

// ForgetLines marks a tree as coming from outside the file that it is being added to.
func ForgetLines(n *yaml.Node) {
	n.Line = 0
	for _, child := range n.Content {
		ForgetLines(child)
	}
}

// Clone copies a tree, with aliases and merge keys written out and comments left behind.
func Clone(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return Clone(n.Alias)
	}
	clone := &yaml.Node{Kind: n.Kind, Style: n.Style, Tag: n.Tag, Value: n.Value, Line: n.Line}
	for _, item := range Items(n) {
		clone.Content = append(clone.Content, Clone(item))
	}
	var merged []*yaml.Node
	for key, value := range Pairs(n) {
		value = Clone(value)
		if key.Tag == "!!merge" {
			merged = append(append(merged, value), Items(value)...)
		} else {
			clone.Content = append(clone.Content, Clone(key), value)
		}
	}
	for _, source := range merged {
		for key, value := range Pairs(source) {
			if Get(clone, key.Value) == nil {
				clone.Content = append(clone.Content, key, value)
			}
		}
	}
	return clone
}

// Render writes a tree as YAML in which Benthos finds no variable to substitute a second time.
func Render(n *yaml.Node) (string, error) {
	n = Clone(n)
	restyle(n)
	text, err := yaml.Marshal(n)
	return strings.ReplaceAll(string(text), "${", `\x24{`), err
}

// restyle gives each value a line of its own, and double quotes to those that need an escape.
func restyle(n *yaml.Node) {
	n.Style &^= yaml.FlowStyle
	if strings.Contains(n.Value, "${") {
		n.Style = yaml.DoubleQuotedStyle
	}
	for _, child := range n.Content {
		restyle(child)
	}
}

// SourceLine finds the line of the file that became the given line of Render(root).
func SourceLine(root *yaml.Node, rendered string, line int) int {
	var parsed yaml.Node
	if yaml.Unmarshal([]byte(rendered), &parsed) != nil || len(parsed.Content) == 0 {
		return 0
	}
	found := 0
	var walk func(source, copied *yaml.Node)
	walk = func(source, copied *yaml.Node) {
		if copied.Line > line {
			return
		}
		found = source.Line
		if found > 0 && source.Style == yaml.LiteralStyle {
			found += line - copied.Line
		}
		for i := range min(len(source.Content), len(copied.Content)) {
			walk(source.Content[i], copied.Content[i])
		}
	}
	walk(root, parsed.Content[0])
	return found
}
