package pipelinefile

import (
	"context"
	"errors"
	"regexp"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/app/config/yamlfile"
	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/plugins/clickhousecollapse"
)

// Processors are a file's processors with no input or output around them.
type Processors struct {
	host  *host.Pipeline
	chain []*service.OwnedProcessor
}

// Processors builds the file's processors, those under input and output included, as parts of p.
// What they declare is in p when it returns.
func (f *File) Processors(p *host.Pipeline) (*Processors, error) {
	p.Layout = f.Layout()
	nodes := f.processorNodes()
	configs, err := f.parseAs("processor", p, nodes...)
	if err != nil {
		return nil, err
	}
	built := &Processors{host: p}
	for i, config := range configs {
		processor, err := config.FieldProcessor("processor")
		if err != nil {
			return nil, errors.Join(f.Problem(nodes[i], "%s", plain(err)), built.Close(context.Background()))
		}
		built.chain = append(built.chain, processor)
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
	if err := processors.Close(context.Background()); err != nil {
		return err
	}
	// Some of Benthos's outputs connect or listen as soon as they are built.
	// One of ours, which has the name of our store or of one of our inputs, does not.
	if name := f.Output().Name; name != clickhousecollapse.Name && !host.Inputs[name].Bundles {
		return nil
	}
	output := yamlfile.Clone(yamlfile.Get(f.expanded, "output"))
	yamlfile.Take(output, "processors")
	configs, err := f.parseAs("output", p, output)
	if err != nil {
		return err
	}
	if _, err := configs[0].FieldOutput("output"); err != nil {
		return f.Problem(output, "%s", plain(err))
	}
	return nil
}

var (
	carrierPath  = regexp.MustCompile(`failed to init \w+ .*?` + carrier + `\S*: `)
	quotedScalar = regexp.MustCompile(`yaml: unmarshal errors:\s+line \d+: cannot unmarshal !!str (.*) into (int|float64|bool)`)
)

// plain takes out of a constructor's error the places that are not in the user's file.
func plain(err error) string {
	text := carrierPath.ReplaceAllString(err.Error(), "")
	return quotedScalar.ReplaceAllString(text, "$1 is text, not $2: write a number or a boolean, or its variable, without quotes")
}

// Process returns what the output would be given for a batch. A message that a processor failed on
// is among them, with its GetError set. A failure that would stop the pipeline is an error.
func (p *Processors) Process(ctx context.Context, batch service.MessageBatch) (service.MessageBatch, error) {
	batches, err := service.ExecuteProcessors(ctx, p.chain, batch)
	if fatal := p.host.Err(); fatal != nil {
		return nil, fatal
	}
	var out service.MessageBatch
	for _, b := range batches {
		out = append(out, b...)
	}
	return out, err
}

// Close releases the processors.
func (p *Processors) Close(ctx context.Context) error {
	var errs []error
	for _, processor := range p.chain {
		errs = append(errs, processor.Close(ctx))
	}
	return errors.Join(errs...)
}
