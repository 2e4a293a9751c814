package pipelinefile

import (
	"slices"

	"github.com/apdex-stream/apdex-stream/internal/app/config/yamlfile"
	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/plugins/clickhousecollapse"
)

// Bundled reports whether every component that a message would meet knows a host.Bundle.
func (f *File) Bundled() bool {
	var way []string
	for _, section := range []string{"input", "pipeline", "output"} {
		for _, n := range processorsOf(yamlfile.Get(f.Root, section)) {
			way = append(way, componentOf(n).Name)
		}
	}
	for len(way) > 0 && host.ReplacesBloblang(way[len(way)-1]) {
		way = way[:len(way)-1]
	}
	if !slices.Equal(way, []string{"debezium_to_sign"}) && !slices.Equal(way, []string{"debezium_to_sign", "onec_apdex"}) {
		return false
	}
	input, output := componentOf(yamlfile.Get(f.Root, "input")), componentOf(yamlfile.Get(f.Root, "output"))
	for key := range yamlfile.Pairs(yamlfile.Get(output.Config, "batching")) {
		if key.Value != "count" && key.Value != "period" {
			return false
		}
	}
	// A buffer or a resource would bring components of its own.
	for key := range yamlfile.Pairs(f.Root) {
		if !slices.Contains([]string{"input", "pipeline", "output"}, key.Value) {
			return false
		}
	}
	return host.Inputs[input.Name].Bundles && output.Name == clickhousecollapse.Name
}
