package pipelinefile

import (
	"gopkg.in/yaml.v3"

	"github.com/apdex-stream/apdex-stream/internal/app/config/yamlfile"
)

// Made returns a pipeline that has no file. sections is what one would decode to.
func Made(name string, sections map[string]any) (*File, error) {
	f := &File{Document: &yamlfile.Document{Path: name, Root: &yaml.Node{}}, Name: name}
	err := f.Root.Encode(sections)
	f.expanded = yamlfile.Clone(f.Root)
	return f, err
}

// ReplaceInput has the pipeline read from another input, whose messages meet the same processors.
func (f *File) ReplaceInput(name string, config map[string]any) error {
	for _, root := range []*yaml.Node{f.Root, f.expanded} {
		var input yaml.Node
		if err := input.Encode(map[string]any{name: config}); err != nil {
			return err
		}
		if steps := yamlfile.Get(root, "input", "processors"); steps != nil {
			yamlfile.Put(&input, "processors", steps)
		}
		yamlfile.Put(root, "input", &input)
	}
	return nil
}

// UnsetBeyondInput returns the file's unset variables, if any is outside its input's own fields.
func (f *File) UnsetBeyondInput() []error {
	own := map[*yaml.Node]bool{}
	var mark func(n *yaml.Node)
	mark = func(n *yaml.Node) {
		own[n] = true
		for _, child := range n.Content {
			mark(child)
		}
	}
	if input := componentOf(yamlfile.Get(f.Root, "input")); input.Config != nil {
		mark(input.Config)
	}
	for n := range f.Incomplete {
		if !own[n] {
			return f.Unset
		}
	}
	return nil
}
