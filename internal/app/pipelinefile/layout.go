package pipelinefile

import (
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/apdex-stream/apdex-stream/internal/app/config/yamlfile"
	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/plugins/onecapdex"
)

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
