// Package editorschema makes the JSON schema that gives editors completion in pipeline files.
// Benthos's own schema has no descriptions, defaults or enums.
package editorschema

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/app/config"
)

// field and component are the parts of Benthos's description of itself that a schema needs.
type field struct {
	Name, Type, Kind, Description string
	Optional                      bool `json:"is_optional"`
	Deprecated                    bool `json:"is_deprecated"`
	Default                       json.RawMessage
	Examples                      []json.RawMessage
	Options                       []string
	AnnotatedOptions              [][2]string `json:"annotated_options"`
	Children                      []field
}

type component struct {
	Name, Summary string
	Config        field
}

// node is a schema of draft 7, the one that most editors read.
type node struct {
	Schema      string            `json:"$schema,omitempty"`
	Ref         string            `json:"$ref,omitempty"`
	Description string            `json:"description,omitempty"`
	Type        string            `json:"type,omitempty"`
	Pattern     string            `json:"pattern,omitempty"`
	Enum        []string          `json:"enum,omitempty"`
	Default     json.RawMessage   `json:"default,omitempty"`
	Examples    []json.RawMessage `json:"examples,omitempty"`
	AnyOf       []*node           `json:"anyOf,omitempty"`
	Items       *node             `json:"items,omitempty"`
	Properties  map[string]*node  `json:"properties,omitempty"`
	Required    []string          `json:"required,omitempty"`
	// Values is the schema of a map's values, under a pattern that every key matches.
	Values      map[string]*node `json:"patternProperties,omitempty"`
	Open        *bool            `json:"additionalProperties,omitempty"`
	Definitions map[string]*node `json:"definitions,omitempty"`
}

// componentTypes are the field types that hold a component.
var componentTypes = []string{"input", "processor", "output", "buffer", "cache", "rate_limit", "scanner"}

// Generate returns the schema for the components that are registered.
func Generate() ([]byte, error) {
	text, err := service.GlobalEnvironment().FullConfigSchema("", "").MarshalJSONV0()
	if err != nil {
		return nil, err
	}
	var all struct {
		Config                                                 []field
		Inputs, Processors, Outputs, Buffers, Caches, Scanners []component
		RateLimits                                             []component `json:"rate-limits"`
	}
	if err := json.Unmarshal(text, &all); err != nil {
		return nil, err
	}
	root := object(slices.DeleteFunc(all.Config, func(f field) bool { return f.Type == "tracer" }))
	root.Schema, root.Description, root.Required = "http://json-schema.org/draft-07/schema#", "An apdex-stream pipeline file.", nil
	for _, section := range config.Sections() {
		root.Properties[section] = &node{Description: "This belongs in config.yaml. Here it applies only when the file runs alone."}
	}
	root.Definitions = map[string]*node{"variable": {Type: "string", Pattern: `\$\{.+\}`}}
	for i, components := range [][]component{all.Inputs, all.Processors, all.Outputs, all.Buffers, all.Caches, all.RateLimits, all.Scanners} {
		root.Definitions[componentTypes[i]] = choice(componentTypes[i], components)
	}
	text, err = json.MarshalIndent(root, "", " ")
	return append(text, '\n'), err
}

// choice lists all components as the keys of one object, which completes better than a oneOf.
func choice(kind string, components []component) *node {
	common := []field{{Name: "label", Type: "string", Optional: true, Description: "A name for this component in logs and metrics."}}
	if kind == "input" || kind == "output" {
		common = append(common, field{Name: "processors", Type: "processor", Kind: "array", Optional: true, Description: "Processors for this " + kind + " alone."})
	}
	n := object(common)
	for _, c := range components {
		c.Config.Description = cmp.Or(c.Summary, c.Config.Description)
		n.Properties[c.Name] = describe(c.Config)
	}
	return n
}

func describe(f field) *node {
	n := value(f)
	switch f.Kind {
	case "array":
		n = &node{Type: "array", Items: n}
	case "2darray":
		n = &node{Type: "array", Items: &node{Type: "array", Items: n}}
	case "map":
		n = &node{Type: "object", Values: map[string]*node{"": n}}
	}
	n.Description, n.Default, n.Examples = strings.TrimSpace(f.Description), f.Default, f.Examples
	for _, option := range f.AnnotatedOptions {
		n.Description += "\n\n" + option[0] + ": " + strings.TrimSpace(option[1])
	}
	return n
}

func value(f field) *node {
	orVariable := func(n *node) *node { return &node{AnyOf: []*node{n, {Ref: "#/definitions/variable"}}} }
	options := slices.Clone(f.Options)
	for _, option := range f.AnnotatedOptions {
		options = append(options, option[0])
	}
	switch {
	case slices.Contains(componentTypes, f.Type):
		return &node{Ref: "#/definitions/" + f.Type}
	case len(f.Children) > 0:
		return object(f.Children)
	// An option such as delim:x is a form, not a value.
	case len(options) > 0 && !strings.Contains(strings.Join(options, ""), ":"):
		return orVariable(&node{Enum: options})
	}
	switch f.Type {
	case "string":
		return &node{Type: "string"}
	case "int":
		return orVariable(&node{Type: "integer"})
	case "float":
		return orVariable(&node{Type: "number"})
	case "bool":
		return orVariable(&node{Type: "boolean"})
	}
	return &node{}
}

func object(fields []field) *node {
	n := &node{Type: "object", Properties: map[string]*node{}, Open: new(false)}
	for _, f := range fields {
		n.Properties[f.Name] = describe(f)
		if f.required() {
			n.Required = append(n.Required, f.Name)
		}
	}
	return n
}

// required follows Benthos's linter, which lets a list, a map or a section be left out.
func (f field) required() bool {
	return !f.Optional && !f.Deprecated && f.Default == nil && f.Kind == "scalar" &&
		(len(f.Children) == 0 || slices.ContainsFunc(f.Children, field.required))
}
