package pipelinefile

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"

	"github.com/apdex-stream/apdex-stream/internal/app/config/envfile"
	"github.com/apdex-stream/apdex-stream/internal/app/config/yamlfile"
)

// A template or a resource can hide any component. So whatever looks into a file looks at its expanded
// form, in which each has been replaced by what it stands for. Benthos runs the file as it is written.

// template is a Benthos component template.
type template struct {
	Name   string
	Fields []struct {
		Name    string
		Default any
	}
	Mapping string
}

func (l *Loader) loadTemplates() error {
	if l.templates != nil {
		return nil
	}
	templates := map[string]template{}
	for _, path := range envfile.Expand(l.Templates) {
		text, err := yamlfile.ReadText(path)
		if err != nil {
			return err
		}
		var t template
		if err := cmp.Or(service.RegisterTemplateYAML(string(text)), yaml.Unmarshal(text, &t)); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		templates[t.Name] = t
	}
	l.templates = templates
	return nil
}

// apply returns the component that the template makes of its fields, or nil if Benthos would fail to.
func (t template) apply(fields *yaml.Node, label string) *yaml.Node {
	values := map[string]any{}
	for _, field := range t.Fields {
		if field.Default != nil {
			values[field.Name] = field.Default
		}
	}
	mapping, err := bloblang.Parse(t.Mapping)
	if err != nil || fields.Decode(&values) != nil {
		return nil
	}
	msg := service.NewMessage(nil)
	msg.SetStructured(values)
	msg.MetaSetMut("label", label)
	msg, err = msg.BloblangQuery(mapping)
	if err != nil || msg == nil {
		return nil
	}
	var made yaml.Node
	if value, err := msg.AsStructured(); err != nil || made.Encode(value) != nil {
		return nil
	}
	return &made
}

// expandFile returns the file's expanded form. It shares the scalars of the file's own, with their lines.
func expandFile(f *File, templates map[string]template) *yaml.Node {
	resources := map[string]*yaml.Node{}
	for _, kind := range []string{"input", "processor", "output"} {
		for _, n := range yamlfile.Items(yamlfile.Get(f.Root, kind+"_resources")) {
			resources[Component{Config: n}.Text("label")] = n
		}
	}
	const deepest = 16 // against one that names itself
	var walk func(n *yaml.Node, depth int) *yaml.Node
	walk = func(n *yaml.Node, depth int) *yaml.Node {
		if len(n.Content) == 0 || depth > deepest {
			return n
		}
		var replacement *yaml.Node
		c := componentOf(n)
		if t, ok := templates[c.Name]; ok {
			replacement = t.apply(c.Config, Component{Config: n}.Text("label"))
		} else if c.Name == "resource" {
			replacement = resources[c.Config.Value]
		}
		if replacement != nil {
			return walk(inPlaceOf(n, replacement), depth+1)
		}
		copied := *n
		copied.Content = make([]*yaml.Node, len(n.Content))
		for i, child := range n.Content {
			copied.Content[i] = walk(child, depth)
		}
		return &copied
	}
	return walk(f.Root, 0)
}

// inPlaceOf returns a component with the processors of the one that stood for it, after its own.
func inPlaceOf(written, component *yaml.Node) *yaml.Node {
	merged := &yaml.Node{Kind: yaml.MappingNode, Line: written.Line}
	c := componentOf(component)
	yamlfile.Put(merged, c.Name, cmp.Or(c.Config, &yaml.Node{Kind: yaml.MappingNode}))
	if steps := slices.Concat(processorsOf(component), processorsOf(written)); steps != nil {
		yamlfile.Put(merged, "processors", &yaml.Node{Kind: yaml.SequenceNode, Content: steps})
	}
	return merged
}

func processorsOf(n *yaml.Node) []*yaml.Node { return yamlfile.Items(yamlfile.Get(n, "processors")) }
