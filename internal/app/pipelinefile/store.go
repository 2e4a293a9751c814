package pipelinefile

import (
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/apdex-stream/apdex-stream/internal/app/config/yamlfile"
	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/store/deadletter"
	"github.com/apdex-stream/apdex-stream/plugins/clickhousecollapse"
	"github.com/apdex-stream/apdex-stream/plugins/onecapdex"
)

// Store returns the file's clickhouse_collapse, also from within another output. It fails if there is
// none, or if the rows that reach it cannot be told from the file.
func (f *File) Store() (Component, error) {
	output := yamlfile.Get(f.expanded, "output")
	switch found := find(output, clickhousecollapse.Name); {
	case len(found) == 0:
		return Component{}, fmt.Errorf("%s writes to %s: name the file whose output is %s", f.Path, f.Output().Name, clickhousecollapse.Name)
	case len(found) > 1:
		return Component{}, fmt.Errorf("%s has %d outputs %s, and a command can work on one: give each a file of its own", f.Path, len(found), clickhousecollapse.Name)
	default:
		if _, err := wayToStore(output); err != nil {
			return Component{}, fmt.Errorf("%s: %w", f.Path, err)
		}
		return found[0], nil
	}
}

// Stores reports whether the file writes to the store at all.
func (f *File) Stores() bool { return leadsToStore(yamlfile.Get(f.expanded, "output")) }

func leadsToStore(output *yaml.Node) bool { return len(find(output, clickhousecollapse.Name)) > 0 }

// wayToStore returns the processors that a row meets from an output to the store within it. The
// conditions of a switch are among them, as a processor that drops what goes elsewhere.
func wayToStore(output *yaml.Node) ([]*yaml.Node, error) {
	way, c := processorsOf(output), componentOf(output)
	if c.Name == clickhousecollapse.Name || !leadsToStore(output) {
		return way, nil
	}
	var inner *yaml.Node
	switch pattern := c.Text("pattern"); {
	case c.Name == "switch":
		cases := yamlfile.Items(yamlfile.Get(c.Config, "cases"))
		at := slices.IndexFunc(cases, leadsToStore)
		way, inner = append(way, caseFilter(cases[:at], cases[at])), yamlfile.Get(cases[at], "output")
	case c.Name == "broker" && (pattern == "" || strings.HasPrefix(pattern, "fan_out")):
		outputs := yamlfile.Items(yamlfile.Get(c.Config, "outputs"))
		inner = outputs[slices.IndexFunc(outputs, leadsToStore)]
	case c.Name == "fallback" && leadsToStore(c.Config.Content[0]):
		inner = c.Config.Content[0]
	case c.Name == "retry":
		inner = yamlfile.Get(c.Config, "output")
	default:
		return nil, fmt.Errorf("which rows the output %s passes to %s is decided only as it runs: use a switch, or a broker that fans out", c.Name, clickhousecollapse.Name)
	}
	rest, err := wayToStore(inner)
	return append(way, rest...), err
}

func caseFilter(earlier []*yaml.Node, ours *yaml.Node) *yaml.Node {
	type step = map[string]any
	drop := []step{{"mapping": "root = deleted()"}}
	var cases []step
	for _, n := range earlier {
		if c := (Component{Config: n}); c.Text("continue") != "true" {
			cases = append(cases, step{"check": c.Text("check"), "processors": drop})
		}
	}
	cases = append(cases, step{"check": Component{Config: ours}.Text("check"), "processors": []step{{"noop": step{}}}}, step{"processors": drop})
	var filter yaml.Node
	_ = filter.Encode(step{"switch": cases}) // only maps and texts
	return &filter
}

// Seal says what the file masks, once its processors are built, for whoever prints why a row failed.
func (f *File) Seal(pipeline *host.Pipeline) deadletter.Seal {
	for _, output := range find(yamlfile.Get(f.expanded, "output"), clickhousecollapse.Name) {
		if secret := output.Text("dead_letters_secret"); secret != "" {
			return deadletter.Seal{Secret: secret}
		}
	}
	return clickhousecollapse.Config{}.Seal(pipeline)
}

// Layout returns what the input must know of the file's other components.
func (f *File) Layout() host.Layout {
	var script strings.Builder
	layout := host.Layout{Exports: host.Inputs[f.Input().Name].Exports}
	for _, n := range f.processorNodes() {
		writeValues(&script, n)
		name := componentOf(n).Name
		layout.OwnSteps = layout.OwnSteps || name != "debezium_to_sign" && name != onecapdex.Name
	}
	layout.Script = script.String()
	if mapping, ok := f.Processor(onecapdex.Name); ok {
		layout.Mapping = mapping.Text
	}
	if output, err := f.Store(); err == nil {
		layout.Collapses, layout.Table = true, output.Text("table")
		if n := yamlfile.Get(output.Config, "owns_table"); n != nil {
			_ = n.Decode(&layout.OwnsTable) // lint reports any other value
		}
	}
	return layout
}

// writeValues leaves out the names of fields, which are the components' and not the user's.
func writeValues(text *strings.Builder, n *yaml.Node) {
	if n.Kind == yaml.ScalarNode {
		text.WriteString(n.Value + "\n")
	}
	for i, child := range n.Content {
		if n.Kind != yaml.MappingNode || i%2 == 1 {
			writeValues(text, child)
		}
	}
}
