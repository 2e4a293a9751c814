package onecapdex

import (
	"context"
	"errors"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/change"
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
			host.Of(res).Declare(config.Routes(), config.task(res.Logger().Warn))
			return newProcessor(config, res), nil
		})
}

type processor struct {
	mapping *onec.Mapping
	mappers sync.Pool
	stage   host.Stage
	// The metadata values, boxed once.
	domain any
	tables []any

	log     *service.Logger
	warned  sync.Map
	ignored *service.MetricCounter
	kept    *service.MetricCounter
}

func newProcessor(config *Config, res *service.Resources) *processor {
	p := &processor{
		mapping: &config.Mapping,
		stage:   host.NewStage(res),
		domain:  config.Mapping.Domain,
		log:     res.Logger(),
		ignored: res.Metrics().NewCounter("apdex_stream_ignored_rows_total"),
		kept:    res.Metrics().NewCounter("apdex_stream_kept_deletes_total"),
	}
	for _, t := range config.Mapping.Tables {
		p.tables = append(p.tables, t.Name)
	}
	p.mappers.New = func() any { return onec.NewMapper(&config.Mapping) }
	return p
}

// Rows are cut from shared blocks, which saves an allocation for each.
const (
	blockBytes = 64 << 10
	rowBytes   = 1 << 10
)

func (p *processor) ProcessBatch(_ context.Context, batch service.MessageBatch) ([]service.MessageBatch, error) {
	if b := host.BundleOf(batch); b != nil {
		p.stage.Wrap(b, p.step)
		return []service.MessageBatch{batch}, nil
	}
	mapper := p.mappers.Get().(*onec.Mapper)
	defer p.mappers.Put(mapper)

	rows := make(service.MessageBatch, 0, len(batch))
	var block []byte
	for i, msg := range batch {
		if msg.GetError() != nil {
			rows = append(rows, msg)
			continue
		}
		if cap(block) < rowBytes {
			block = make([]byte, 0, min(blockBytes, rowBytes*(len(batch)-i)))
		}
		row, err := rowOf(msg)
		var (
			out   []byte
			table int
		)
		if err == nil {
			out, table, err = p.mapRow(mapper, block, row)
		}
		switch {
		case err != nil:
			msg.SetError(err)
			msg.SetBytes(p.mapping.MaskSource(row.JSON))
		case len(out) == 0:
			continue
		default:
			msg.SetBytes(out[:len(out):len(out)])
			msg.MetaSetMut(change.MetaDomain, p.domain)
			msg.MetaSetMut(change.MetaTable, p.tables[table])
			block = out[len(out):]
		}
		rows = append(rows, msg)
	}
	if len(rows) == 0 {
		return nil, nil
	}
	return []service.MessageBatch{rows}, nil
}

// mapRow is Mapper.Append to an empty buffer. It counts the rows that it drops, which stay empty.
func (p *processor) mapRow(mapper *onec.Mapper, buf []byte, row onec.Row) (out []byte, table int, err error) {
	switch out, table, err = mapper.Append(buf, row); {
	case errors.Is(err, onec.ErrOtherTable):
		p.ignore(row.Table)
		return nil, 0, nil
	case err == nil && len(out) == 0:
		p.kept.Incr(1)
	}
	return out, table, err
}

func rowOf(msg *service.Message) (row onec.Row, err error) {
	if row.JSON, err = msg.AsBytes(); err != nil {
		return row, err
	}
	table, ok := msg.MetaGet(change.MetaSourceTable)
	if !ok {
		return row, errors.New("the row has no source_table metadata: put debezium_to_sign before onec_apdex, and keep metadata in the steps between them")
	}
	row.Table = table
	if sign, _ := msg.MetaGetMut(change.MetaSign); sign == int64(-1) || sign == "-1" {
		row.Cancel = true
	}
	if value, _ := msg.MetaGetMut(change.MetaEvent); value != nil {
		if event, ok := value.(*change.Event); ok {
			row.Delete, row.Update, row.Time = event.Op == 'd', event.Op == 'u', event.Time
			row.Facts = event.Facts
		}
	}
	return row, nil
}

func (p *processor) ignore(table string) {
	p.ignored.Incr(1)
	if _, seen := p.warned.LoadOrStore(table, true); !seen {
		p.log.Warnf("Rows of table %s are dropped, since onec_apdex does not name it. If it is the register or a catalog, correct the YAML and run `apdex-stream rebuild`", table)
	}
}

func (*processor) Close(context.Context) error { return nil }
