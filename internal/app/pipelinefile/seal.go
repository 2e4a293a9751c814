package pipelinefile

import (
	"github.com/apdex-stream/apdex-stream/internal/app/config/yamlfile"
	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/store/deadletter"
	"github.com/apdex-stream/apdex-stream/plugins/clickhousecollapse"
)

// Seal says what the file masks, once its processors are built, for whoever prints why a row failed.
func (f *File) Seal(pipeline *host.Pipeline) deadletter.Seal {
	for _, output := range find(yamlfile.Get(f.expanded, "output"), clickhousecollapse.Name) {
		if secret := output.Text("dead_letters_secret"); secret != "" {
			return deadletter.Seal{Secret: secret}
		}
	}
	return clickhousecollapse.Config{}.Seal(pipeline)
}
