// Package pipelinefile reads a pipeline file, for the commands that run it, check it, or need a
// part of it. The components that the file names must be registered: import plugins/all.
package pipelinefile

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"

	"github.com/apdex-stream/apdex-stream/internal/app/config"
	"github.com/apdex-stream/apdex-stream/internal/app/config/yamlfile"
)

// File is a pipeline file with its variables resolved.
type File struct {
	*yamlfile.Document
	// Name is the file's name with no extension.
	Name string
	// Settings holds the sections that belong in config.yaml, taken out of Root. They apply when
	// the file runs alone.
	Settings *yamlfile.Document
}

// Component is an input, a processor or an output in a file.
type Component struct {
	// Name is the component's type, such as mssql_cdc.
	Name string
	// Config is the value under that name.
	Config *yaml.Node
}

// Load reads and lints a file. Its error lists every mistake and unset variable, with their lines.
func Load(path string) (*File, error) {
	f, err := Read(path)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(append(f.Unset, f.Lint(LintOptions{})...)...); err != nil {
		return nil, err
	}
	return f, nil
}

// Read only parses a file: an unset variable is empty and is listed in Unset. It serves commands
// that need no connection to the source.
func Read(path string) (*File, error) {
	doc, err := yamlfile.Read(path)
	if err != nil {
		return nil, err
	}
	yamlfile.Take(doc.Root, "tests")
	shared := &yamlfile.Document{Path: path, Root: yamlfile.Take(doc.Root, config.Sections()...), Incomplete: doc.Incomplete}
	return &File{Document: doc, Name: strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), Settings: shared}, nil
}

// Input returns the file's input. Its Name is empty when there is none.
func (f *File) Input() Component { return componentOf(yamlfile.Get(f.Root, "input")) }

// Output returns the file's output. Its Name is empty when there is none.
func (f *File) Output() Component { return componentOf(yamlfile.Get(f.Root, "output")) }

// Processor returns the first processor of the given type.
func (f *File) Processor(name string) (Component, bool) {
	for _, n := range f.processorNodes() {
		if found := find(n, name); len(found) > 0 {
			return found[0], true
		}
	}
	return Component{}, false
}

// Domain returns the domain that onec_apdex names, or "" when the file has no such processor.
func (f *File) Domain() string {
	mapping, _ := f.Processor("onec_apdex")
	return mapping.Text("domain")
}

// Text returns the scalar at a path in the component's config, or "". It applies no default.
func (c Component) Text(path ...string) string {
	if n := yamlfile.Get(c.Config, path...); n != nil && n.ShortTag() != "!!null" {
		return n.Value
	}
	return ""
}

// Parse returns the config as the component's constructor gets it, defaults included.
func (c Component) Parse(spec *service.ConfigSpec) (*service.ParsedConfig, error) {
	if c.Config == nil {
		return nil, errors.New("the pipeline file has no such component")
	}
	text, err := yamlfile.Render(c.Config)
	if err != nil {
		return nil, err
	}
	parsed, err := spec.ParseYAML(text, nil)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.Name, err)
	}
	return parsed, nil
}

// processorNodes lists the processors that a message meets, in order.
func (f *File) processorNodes() []*yaml.Node {
	var nodes []*yaml.Node
	for _, section := range []string{"input", "pipeline", "output"} {
		nodes = append(nodes, yamlfile.Items(yamlfile.Get(f.Root, section, "processors"))...)
	}
	return nodes
}

func componentOf(n *yaml.Node) Component {
	for key, value := range yamlfile.Pairs(n) {
		if key.Value != "label" && key.Value != "processors" {
			return Component{Name: key.Value, Config: value}
		}
	}
	return Component{}
}

// find returns the components of the given types at any depth, such as those inside a broker.
func find(n *yaml.Node, names ...string) (found []Component) {
	if n == nil {
		return nil
	}
	for key, value := range yamlfile.Pairs(n) {
		if slices.Contains(names, key.Value) && value.Kind == yaml.MappingNode {
			found = append(found, Component{Name: key.Value, Config: value})
		}
	}
	for _, child := range n.Content {
		found = append(found, find(child, names...)...)
	}
	return found
}
