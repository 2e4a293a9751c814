package onecapdex

import (
	"context"
	"errors"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/onec"
)

func init() {
	service.MustRegisterBatchProcessor(Name, Spec(),
		func(conf *service.ParsedConfig, res *service.Resources) (service.BatchProcessor, error) {
			config, err := ConfigFromParsed(conf)
			if err != nil {
				return nil, err
			}
			pipeline := host.Of(res)
			pipeline.Declare(config.Routes(), config.task(pipeline, res.Logger().Warn))
			return newProcessor(config, res), nil
		})
}

type processor struct {
	mapping *onec.Mapping
	mappers sync.Pool
	stage   host.Stage
	log     *service.Logger
	warned  sync.Map
	ignored *service.MetricCounter
	kept    *service.MetricCounter
}

func newProcessor(config *Config, res *service.Resources) *processor {
	p := &processor{
		mapping: &config.Mapping,
		stage:   host.NewStage(res),
		log:     res.Logger(),
		ignored: res.Metrics().NewCounter("apdex_stream_ignored_rows_total"),
		kept:    res.Metrics().NewCounter("apdex_stream_kept_deletes_total"),
	}
	p.mappers.New = func() any { return onec.NewMapper(&config.Mapping) }
	return p
}

func (p *processor) ProcessBatch(_ context.Context, batch service.MessageBatch) ([]service.MessageBatch, error) {
	return p.stage.Process(batch, p.step), nil
}

func (p *processor) step() (host.Step, func()) {
	mapper := p.mappers.Get().(*onec.Mapper)
	var buf []byte
	return func(row *host.Row, yield func(*host.Row) bool) bool {
		if row.Err != nil {
			return yield(row)
		}
		if row.SourceTable == "" {
			row.Err = errors.New("the row has no source_table metadata: put debezium_to_sign before onec_apdex, and keep metadata in the steps between them")
			return yield(row)
		}
		out, table, err := mapper.Append(buf[:0], onec.Row{
			Table: row.SourceTable, JSON: row.JSON, Members: row.Members, Time: row.Event.Time, Facts: row.Event.Facts,
			Cancel: row.Sign == -1, Delete: row.Event.Op == 'd', Update: row.Event.Op == 'u',
		})
		switch {
		case errors.Is(err, onec.ErrOtherTable):
			p.ignore(row.SourceTable)
			return true
		case err != nil:
			row.Err, row.JSON = err, p.mapping.MaskSource(row.JSON)
		case len(out) == 0:
			p.kept.Incr(1)
			return true
		default:
			buf = out
			row.JSON, row.Domain, row.Table = out, p.mapping.Domain, p.mapping.Tables[table].Name
		}
		return yield(row)
	}, func() { p.mappers.Put(mapper) }
}

func (p *processor) ignore(table string) {
	p.ignored.Incr(1)
	if _, seen := p.warned.LoadOrStore(table, true); !seen {
		p.log.Warnf("Rows of table %s are dropped, since onec_apdex does not name it. If it is the register or a catalog, correct the YAML and run `apdex-stream rebuild`", table)
	}
}

func (*processor) Close(context.Context) error { return nil }
