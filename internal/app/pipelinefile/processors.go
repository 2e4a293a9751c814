package pipelinefile

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"

	"github.com/apdex-stream/apdex-stream/internal/app/config/yamlfile"
	"github.com/apdex-stream/apdex-stream/internal/host"
)

// Processors are a file's processors with no input or output around them. Benthos builds a lone
// processor only as a resource, so each is one, beside the file's own resources.
type Processors struct {
	host        *host.Pipeline
	resources   *service.Resources
	labels      []string
	skipsFailed bool
	// Close releases the processors.
	Close func(context.Context) error
}

// Processors builds the file's processors, those under input and output included, as parts of p.
// What they declare is in p when it returns.
func (f *File) Processors(p *host.Pipeline) (*Processors, error) {
	p.Layout = f.Layout()
	built, nodes, root := &Processors{host: p, skipsFailed: f.skipsFailed()}, f.processorNodes(), yamlfile.Clone(f.Root)
	steps := &yaml.Node{Kind: yaml.SequenceNode, Content: yamlfile.Items(yamlfile.Get(root, "processor_resources"))}
	for i, n := range nodes {
		label, step := fmt.Sprint("apdex_stream_step_", i), &yaml.Node{Kind: yaml.MappingNode}
		yamlfile.Put(step, "label", &yaml.Node{Kind: yaml.ScalarNode, Value: label})
		yamlfile.Put(step, "processors", &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{n}})
		built.labels, steps.Content = append(built.labels, label), append(steps.Content, step)
	}
	yamlfile.Put(root, "processor_resources", steps)
	text, err := yamlfile.Render(root)
	builder := service.NewResourceBuilder()
	builder.DisableLinting()
	if err := cmp.Or(err, builder.AddYAML(text), builder.SetMetricsYAML("none: {}")); err != nil {
		return nil, fmt.Errorf("%s: %w", f.Path, err)
	}
	if built.resources, built.Close, err = builder.Build(); err != nil {
		return nil, fmt.Errorf("%s: %w", f.Path, err)
	}
	p.Attach(built.resources)
	for i, label := range built.labels { // A resource is built on its first use.
		if err := built.resources.AccessProcessor(context.Background(), label, func(*service.ResourceProcessor) {}); err != nil {
			_ = built.Close(context.Background()) // It would repeat the error.
			return nil, f.Problem(nodes[i], "%s", plain(err))
		}
	}
	return built, nil
}

// Rehearse builds the processors and our own output, and connects to nothing. It finds the mistakes
// that only a constructor sees. A stream must not meet those: Benthos starts the input first, and
// leaves it running when a later component cannot be built.
func (f *File) Rehearse(p *host.Pipeline) error {
	processors, err := f.Processors(p)
	if err != nil {
		return err
	}
	defer func() { _ = processors.Close(context.Background()) }() // They see no row.
	written := f.Output()
	output, ours := host.Outputs[written.Name]
	if !ours {
		return nil
	}
	conf, err := written.Parse(output.Spec)
	if err == nil {
		_, _, _, err = output.New(conf, processors.resources)
	}
	if err != nil {
		return f.Problem(yamlfile.Get(f.expanded, "output"), "%s", plain(err))
	}
	return nil
}

var (
	resourcePath = regexp.MustCompile(`failed to init \w+ .*?root\.processor_resources\S*: `)
	quotedScalar = regexp.MustCompile(`yaml: unmarshal errors:\s+line \d+: cannot unmarshal !!str (.*) into (int|float64|bool)`)
)

// plain takes out of a constructor's error the places that are not in the user's file.
func plain(err error) string {
	text := strings.TrimPrefix(resourcePath.ReplaceAllString(err.Error(), ""), "processor 0: ")
	return quotedScalar.ReplaceAllString(text, "$1 is text, not $2: write a number or a boolean, or its variable, without quotes")
}

// Process returns what the output would be given for a batch. A message that a processor failed on
// is among them, with its GetError set. A failure that would stop the pipeline is an error.
func (p *Processors) Process(ctx context.Context, batch service.MessageBatch) (service.MessageBatch, error) {
	batches := []service.MessageBatch{batch}
	for _, label := range p.labels {
		var made []service.MessageBatch
		var failed error
		run := func(step *service.ResourceProcessor, batch service.MessageBatch) {
			if len(batch) > 0 {
				results, err := step.ProcessBatch(ctx, batch)
				made, failed = append(made, results...), cmp.Or(failed, err)
			}
		}
		err := p.resources.AccessProcessor(ctx, label, func(step *service.ResourceProcessor) {
			for _, batch := range batches {
				// Resources cannot have the file's Environment, so failed messages are led past the step here.
				for p.skipsFailed {
					at := slices.IndexFunc(batch, func(msg *service.Message) bool { return msg.GetError() != nil })
					if at < 0 {
						break
					}
					run(step, batch[:at:at])
					made, batch = append(made, batch[at:at+1:at+1]), batch[at+1:]
				}
				run(step, batch)
			}
		})
		if err := cmp.Or(p.host.Err(), err, failed); err != nil {
			return nil, err
		}
		batches = made
	}
	return slices.Concat(batches...), nil
}
