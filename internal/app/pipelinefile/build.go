package pipelinefile

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"

	"github.com/apdex-stream/apdex-stream/internal/app/config/yamlfile"
	"github.com/apdex-stream/apdex-stream/internal/host"
)

// Builder returns a builder of the file's stream.
func (f *File) Builder(env *service.Environment) (*service.StreamBuilder, error) {
	return f.builder(env, f.Root)
}

func (f *File) builder(env *service.Environment, root *yaml.Node) (*service.StreamBuilder, error) {
	text, err := yamlfile.Render(root)
	if err != nil {
		return nil, err
	}
	builder := env.NewStreamBuilder()
	builder.DisableLinting()
	if err := builder.SetYAML(text); err != nil {
		return nil, fmt.Errorf("%s: %w", f.Path, err)
	}
	return builder, nil
}

// carrier names a cache that stores nothing. Benthos builds a lone component only from a field of
// another, and that is how it gets the file's resources.
const carrier = "apdex_stream_carrier"

// parseAs returns a config for each node, from which the field named kind builds it as a part of p.
func (f *File) parseAs(kind string, p *host.Pipeline, nodes ...*yaml.Node) ([]*service.ParsedConfig, error) {
	var configs []*service.ParsedConfig
	env := service.NewEnvironment()
	spec := service.NewConfigSpec().Field(service.NewObjectListField("components",
		service.NewProcessorField("processor").Optional(), service.NewOutputField("output").Optional()))
	err := env.RegisterCache(carrier, spec, func(conf *service.ParsedConfig, _ *service.Resources) (_ service.Cache, err error) {
		configs, err = conf.FieldObjectList("components")
		return struct{ service.Cache }{}, err
	})
	if err != nil {
		return nil, err
	}

	var components []map[string]*yaml.Node
	for _, n := range nodes {
		components = append(components, map[string]*yaml.Node{kind: n})
	}
	var caches yaml.Node
	if err := caches.Encode([]any{map[string]any{"label": carrier, carrier: map[string]any{"components": components}}}); err != nil {
		return nil, err
	}
	root := yamlfile.Clone(f.Root)
	yamlfile.Take(root, "input", "pipeline", "output")
	caches.Content = append(caches.Content, yamlfile.Items(yamlfile.Get(root, "cache_resources"))...)
	yamlfile.Put(root, "cache_resources", &caches)

	builder, err := f.builder(env, root)
	if err != nil {
		return nil, err
	}
	builder.SetLogger(slog.New(slog.DiscardHandler))
	if err := builder.SetMetricsYAML("none: {}"); err != nil {
		return nil, err
	}
	stream, err := builder.Build()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Path, err)
	}
	p.Attach(stream.Resources())
	// A resource is built on its first use.
	if err := stream.Resources().AccessCache(context.Background(), carrier, func(service.Cache) {}); err != nil {
		return nil, fmt.Errorf("%s: %w", f.Path, err)
	}
	return configs, nil
}
