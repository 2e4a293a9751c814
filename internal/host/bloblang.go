package host

// An operator's Bloblang steps run on the rows of a Bundle, so that a filter or a mask does not cost a
// pipeline its large writes and its small memory. And they pass over what has failed: that is not yet a
// row, so a filter would drop it with no dead letter, and another step would replace its error.

import (
	"context"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"
)

// mutates says of each Bloblang processor whether it changes a message in place.
var mutates = map[string]bool{"mutation": true, "mapping": false, "bloblang": false}

// ReplacesBloblang reports whether InstallBloblang replaces the processor of this name.
func ReplacesBloblang(name string) bool {
	_, replaced := mutates[name]
	return replaced
}

// SeesOneRow reports whether a mapping, with what it imports, gives the same on a row alone as in a batch.
func SeesOneRow(mapping string) bool {
	_, err := bloblang.NewEnvironment().WithoutFunctions("batch_size", "batch_index").WithoutMethods("from", "from_all").Parse(mapping)
	return err == nil
}

// InstallBloblang replaces Benthos's Bloblang processors, in the environment of a pipeline that is bundled
// or skips failures. They keep their names, and so their labels in logs and metrics.
func InstallBloblang(env *service.Environment, skipsFailed bool) error {
	spec := service.NewConfigSpec().Field(service.NewBloblangField(""))
	for name, inPlace := range mutates {
		err := env.RegisterBatchProcessor(name, spec, func(conf *service.ParsedConfig, res *service.Resources) (service.BatchProcessor, error) {
			mapping, err := conf.FieldBloblang()
			return &bloblangStep{
				mapping: mapping, inPlace: inPlace, skipsFailed: skipsFailed,
				stage: NewStage(res), log: res.Logger(), failures: res.Metrics().NewCounter("processor_error"),
			}, err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

type bloblangStep struct {
	mapping              *bloblang.Executor
	inPlace, skipsFailed bool
	stage                Stage
	log                  *service.Logger
	failures             *service.MetricCounter
}

func (p *bloblangStep) ProcessBatch(_ context.Context, batch service.MessageBatch) ([]service.MessageBatch, error) {
	b := BundleOf(batch)
	if b == nil {
		return p.messages(batch), nil
	}
	// Each row is a batch of its own.
	run := (*service.Message).BloblangQuery
	if p.inPlace {
		run = (*service.Message).BloblangMutate
	}
	step := func(row *Row, yield func(*Row) bool) bool {
		var failed bool
		msg := b.MessageOf(row)
		if row.Message, failed = p.apply(msg, func() (*service.Message, error) { return run(msg, p.mapping) }); failed {
			p.failures.Incr(1)
		}
		return row.Message == nil || yield(row)
	}
	return p.stage.Process(batch, func() (Step, func()) { return step, func() {} }), nil
}

// messages leaves the counting to Benthos.
func (p *bloblangStep) messages(batch service.MessageBatch) []service.MessageBatch {
	executor := batch.BloblangExecutor(p.mapping)
	run := executor.Query
	if p.inPlace {
		run = executor.Mutate
	}
	made := make(service.MessageBatch, 0, len(batch))
	for i, msg := range batch {
		if result, _ := p.apply(msg, func() (*service.Message, error) { return run(i) }); result != nil {
			made = append(made, result)
		}
	}
	if len(made) == 0 {
		return nil
	}
	return []service.MessageBatch{made}
}

// apply returns nil for a message that is deleted.
func (p *bloblangStep) apply(msg *service.Message, run func() (*service.Message, error)) (_ *service.Message, failed bool) {
	if p.skipsFailed && msg.GetError() != nil {
		return msg, false
	}
	result, err := run()
	if err == nil {
		return result, false
	}
	p.log.Errorf("%v", err)
	msg.SetError(err)
	return msg, true
}

func (*bloblangStep) Close(context.Context) error { return nil }
