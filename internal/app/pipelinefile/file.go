// Package pipelinefile reads a pipeline file, for the commands that run it, check it, or need a
// part of it. The components that the file names must be registered: import plugins/all.
package pipelinefile

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"

	"github.com/apdex-stream/apdex-stream/internal/app/config/yamlfile"
	"github.com/apdex-stream/apdex-stream/plugins/onecapdex"
)

// File is a pipeline file with its variables resolved.
type File struct {
	*yamlfile.Document
	// Name is the file's name with no extension, unless Running: then it is the one that its runner gave it.
	Name    string
	Running bool
	// Settings holds the sections that belong in config.yaml, taken out of Root. They apply when
	// the file runs alone.
	Settings *yamlfile.Document

	expanded *yaml.Node
}

// Component is an input, a processor or an output in a file.
type Component struct {
	// Name is the component's type, such as clickhouse_collapse.
	Name string
	// Config is the value under that name.
	Config *yaml.Node
}

// Input returns the file's input. Its Name is empty when there is none.
func (f *File) Input() Component { return componentOf(yamlfile.Get(f.expanded, "input")) }

// Output returns the file's output. Its Name is empty when there is none.
func (f *File) Output() Component { return componentOf(yamlfile.Get(f.expanded, "output")) }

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
	mapping, _ := f.Processor(onecapdex.Name)
	return mapping.Text("domain")
}

// Zone returns the time zone of the domain's days.
func (f *File) Zone() *time.Location {
	mapping, _ := f.Processor(onecapdex.Name)
	if zone, err := time.LoadLocation(mapping.Text("time_zone")); err == nil { // onec_apdex refuses any other
		return zone
	}
	return time.UTC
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

// processorNodes lists the processors that a message meets on its way to the store, in order.
func (f *File) processorNodes() []*yaml.Node {
	last, _ := wayToStore(yamlfile.Get(f.expanded, "output")) // Store reports it.
	return slices.Concat(processorsOf(yamlfile.Get(f.expanded, "input")), processorsOf(yamlfile.Get(f.expanded, "pipeline")), last)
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

// Scrubbed returns the file's sections without the values of fields that their specs call secret.
func (f *File) Scrubbed() (*yaml.Node, error) {
	var values map[string]any
	if err := f.Root.Decode(&values); err != nil {
		return nil, err
	}
	text, err := service.GlobalEnvironment().FullConfigSchema("", "").NewStreamConfigMarshaller().SetScrubSecrets(true).AnyToYAML(values)
	if err != nil {
		return nil, err
	}
	var scrubbed yaml.Node
	if err := yaml.Unmarshal([]byte(text), &scrubbed); err != nil {
		return nil, err
	}
	var sections []string
	for key := range yamlfile.Pairs(f.Root) {
		sections = append(sections, key.Value)
	}
	return yamlfile.Take(scrubbed.Content[0], sections...), nil
}
