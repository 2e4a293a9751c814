package pipelinefile

import (
	"fmt"
	"slices"

	"github.com/apdex-stream/apdex-stream/internal/app/config/yamlfile"
	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/plugins/clickhousecollapse"
)

// Unbundled says why the file's rows cannot travel in a host.Bundle, or returns "" if they can: every
// component that they would meet must know bundles, and mean the same with them.
func (f *File) Unbundled() (reason string) {
	input, output := componentOf(yamlfile.Get(f.Root, "input")), componentOf(yamlfile.Get(f.Root, "output"))
	if !host.Inputs[input.Name].Bundles || output.Name != clickhousecollapse.Name {
		return "it leads " + input.Name + " to " + output.Name
	}
	for key := range yamlfile.Pairs(f.Root) {
		if !slices.Contains([]string{"input", "pipeline", "output"}, key.Value) {
			return "it has " + key.Value
		}
	}
	for key := range yamlfile.Pairs(yamlfile.Get(output.Config, "batching")) {
		if key.Value != "count" && key.Value != "period" {
			return "its batching has " + key.Value
		}
	}
	steps := slices.Concat(processorsOf(yamlfile.Get(f.Root, "input")), processorsOf(yamlfile.Get(f.Root, "pipeline")), processorsOf(yamlfile.Get(f.Root, "output")))
	if len(steps) == 0 {
		return "it has no debezium_to_sign"
	}
	for i, n := range steps {
		switch step := componentOf(n); {
		case i == 0 && step.Name == "debezium_to_sign", i == 1 && step.Name == "onec_apdex":
		case i == 0, !host.ReplacesBloblang(step.Name):
			return fmt.Sprintf("its step %d is %s", i+1, step.Name)
		case !host.SeesOneRow(step.Text()):
			return fmt.Sprintf("its step %d looks at the whole batch", i+1)
		}
	}
	return ""
}
