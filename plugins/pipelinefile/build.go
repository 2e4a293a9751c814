package pipelinefile

import (
	"context"
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"

	"github.com/apdex-stream/apdex-stream/internal/yamlfile"
	"github.com/apdex-stream/apdex-stream/plugins/host"
)

// hook names a cache that stores nothing. Benthos builds resources before it hands out its manager,
// and caches before the rest, so a cache's constructor is the one place where the host.Pipeline can
// be attached in time for a component that is defined as a resource.
const hook = "apdex_stream_hook"

type hookCache struct{ service.Cache }

func (hookCache) Close(context.Context) error { return nil }

// Builder returns a builder of the file's stream, whose components are parts of p. It registers a
// component in env, which must not be shared with another stream.
func (f *File) Builder(env *service.Environment, p *host.Pipeline) (*service.StreamBuilder, error) {
	return f.builder(env, p, yamlfile.Clone(f.Root), nil, func(*service.ParsedConfig) {})
}

// builder also passes components through the hook, to parsed, which can build them on their own.
func (f *File) builder(env *service.Environment, p *host.Pipeline, root *yaml.Node,
	components []map[string]*yaml.Node, parsed func(*service.ParsedConfig),
) (*service.StreamBuilder, error) {
	spec := service.NewConfigSpec().Field(service.NewObjectListField("components",
		service.NewProcessorField("processor").Optional(), service.NewOutputField("output").Optional()))
	err := env.RegisterCache(hook, spec, func(conf *service.ParsedConfig, res *service.Resources) (service.Cache, error) {
		p.Attach(res)
		parsed(conf)
		return hookCache{}, nil
	})
	if err != nil {
		return nil, err
	}

	var caches yaml.Node
	if err := caches.Encode([]any{map[string]any{"label": hook, hook: map[string]any{"components": components}}}); err != nil {
		return nil, err
	}
	caches.Content = append(caches.Content, yamlfile.Items(yamlfile.Get(root, "cache_resources"))...)
	yamlfile.Put(root, "cache_resources", &caches)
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
