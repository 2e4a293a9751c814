package pipelinefile

import (
	"slices"

	"github.com/apdex-stream/apdex-stream/internal/yamlfile"
)

// Bundled reports whether every component that a message would meet knows a host.Bundle.
func (f *File) Bundled() bool {
	var way []string
	for _, n := range f.processorNodes() {
		way = append(way, componentOf(n).Name)
	}
	if !slices.Equal(way, []string{"debezium_to_sign"}) && !slices.Equal(way, []string{"debezium_to_sign", "onec_apdex"}) {
		return false
	}
	input, output := f.Input(), f.Output()
	for key := range yamlfile.Pairs(yamlfile.Get(output.Config, "batching")) {
		if key.Value != "count" && key.Value != "period" {
			return false
		}
	}
	return (input.Name == "kafka" || input.Name == "mssql_cdc") && output.Name == "clickhouse_collapse" && yamlfile.Get(f.Root, "buffer") == nil
}
