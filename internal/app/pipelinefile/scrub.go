package pipelinefile

import (
	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"

	"github.com/apdex-stream/apdex-stream/internal/app/config/yamlfile"
)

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
