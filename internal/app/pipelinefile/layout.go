package pipelinefile

import (
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/apdex-stream/apdex-stream/internal/app/config/yamlfile"
	"github.com/apdex-stream/apdex-stream/internal/host"
)

// Layout returns what the input must know of the file's other components.
func (f *File) Layout() host.Layout {
	var script strings.Builder
	for _, n := range append(f.processorNodes(), yamlfile.Items(yamlfile.Get(f.Root, "processor_resources"))...) {
		writeValues(&script, n)
	}
	layout := host.Layout{Script: script.String(), OwnSteps: f.HasOwnSteps()}
	if output := f.Output(); output.Name == "clickhouse_collapse" {
		layout.Collapses, layout.Table = true, output.Text("table")
		if n := yamlfile.Get(output.Config, "owns_table"); n != nil {
			_ = n.Decode(&layout.OwnsTable) // lint reports any other value
		}
	}
	return layout
}

// HasOwnSteps reports whether the file has a processor besides debezium_to_sign and onec_apdex.
func (f *File) HasOwnSteps() bool {
	return slices.ContainsFunc(f.processorNodes(), func(n *yaml.Node) bool {
		name := componentOf(n).Name
		return name != "debezium_to_sign" && name != "onec_apdex"
	})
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
