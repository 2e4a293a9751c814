package host

// An operator's Bloblang steps run on the rows of a Bundle, so that a filter or a mask does not cost a
// pipeline its large writes and its small memory.

import (
	"context"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"
)

type apply func(*service.Message, *bloblang.Executor) (*service.Message, error)

var steps = map[string]apply{
	"mutation": (*service.Message).BloblangMutate,
	"mapping":  (*service.Message).BloblangQuery,
	"bloblang": (*service.Message).BloblangQuery,
}

// ReplacesBloblang reports whether InstallBloblang replaces the processor of this name.
func ReplacesBloblang(name string) bool { return steps[name] != nil }

// SeesOneRow reports whether a mapping, with what it imports, gives the same on a row alone as in a batch.
func SeesOneRow(mapping string) bool {
	_, err := bloblang.NewEnvironment().WithoutFunctions("batch_size", "batch_index").WithoutMethods("from", "from_all").Parse(mapping)
	return err == nil
}

// InstallBloblang replaces Benthos's Bloblang processors, in the environment of a pipeline that is bundled.
// They keep their names, and so their labels in logs and metrics. Each row is a batch of its own.
func InstallBloblang(env *service.Environment) error {
	spec := service.NewConfigSpec().Field(service.NewBloblangField(""))
	for name, apply := range steps {
		err := env.RegisterBatchProcessor(name, spec, func(conf *service.ParsedConfig, res *service.Resources) (service.BatchProcessor, error) {
			mapping, err := conf.FieldBloblang()
			return &bloblangStep{
				apply: apply, mapping: mapping, stage: NewStage(res), log: res.Logger(), failures: res.Metrics().NewCounter("processor_error"),
			}, err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

type bloblangStep struct {
	apply    apply
	mapping  *bloblang.Executor
	stage    Stage
	log      *service.Logger
	failures *service.MetricCounter
}

func (p *bloblangStep) ProcessBatch(_ context.Context, batch service.MessageBatch) ([]service.MessageBatch, error) {
	b := BundleOf(batch)
	step := func(row *Row, yield func(*Row) bool) bool {
		msg := b.MessageOf(row)
		result, err := p.apply(msg, p.mapping)
		if err != nil {
			p.failures.Incr(1)
			p.log.Errorf("%v", err)
			msg.SetError(err)
			result = msg
		}
		row.Message = result
		return result == nil || yield(row)
	}
	return p.stage.Process(batch, func() (Step, func()) { return step, func() {} }), nil
}

func (*bloblangStep) Close(context.Context) error { return nil }
