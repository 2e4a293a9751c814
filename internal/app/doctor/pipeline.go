// Package doctor checks what a pipeline depends on, tries its processors on real rows without running it,
// and says how to fix what it finds. A check that fails never hides those that can still run.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/app/pipelinefile"
	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/plugins/clickhousecollapse"
)

// Pipeline is a pipeline file with its processors built.
type Pipeline struct {
	file       *pipelinefile.File
	host       *host.Pipeline
	processors *pipelinefile.Processors
	// source is nil for an input that cannot be looked at without consuming from it.
	source host.Source
	// store is nil when ClickHouse is not needed, or cannot be reached.
	store  *clickhouse.DB
	target target
}

// Open builds a file's processors, and connects to nothing yet.
func Open(file *pipelinefile.File, config clickhouse.Config) (_ *Pipeline, err error) {
	p := &Pipeline{file: file, host: host.New(file.Name, config)}
	if p.processors, err = file.Processors(p.host); err != nil {
		return nil, err
	}
	if p.source, err = file.Source(p.host); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

// Close releases the processors.
func (p *Pipeline) Close() error { return p.processors.Close(context.Background()) }

// Sample puts about n rows of each source table through the processors.
func (p *Pipeline) Sample(ctx context.Context, n int) (Sample, error) {
	if p.source == nil {
		return Sample{}, fmt.Errorf("rows can be sampled from the inputs %s, and this one is %q", strings.Join(slices.Sorted(maps.Keys(host.Inputs)), ", "), p.file.Input().Name)
	}
	events, distinct, err := p.source.Sample(ctx, p.store, n)
	sample := Sample{Read: len(events), Rows: map[string][][]byte{}, Untried: p.target.untried}
	if err != nil || len(events) == 0 {
		return sample, err
	}
	rows, err := p.processors.Process(ctx, events)
	if err != nil {
		return sample, err
	}
	seal := p.file.Seal(p.host)
	for _, row := range rows {
		if err := p.collect(row, &sample); err != nil {
			sample.Failures = append(sample.Failures, seal.Scrub(err.Error(), clickhousecollapse.RawEvent(row)))
		}
	}
	if distinct {
		sample.Merged = p.target.merged(sample.Rows)
	}
	return sample, nil
}

func (p *Pipeline) collect(row *service.Message, sample *Sample) error {
	if err := row.GetError(); err != nil {
		return err
	}
	sign, signed := row.MetaGet(change.MetaSign)
	if _, versioned := row.MetaGet(change.MetaVersion); p.host.Layout.Collapses && (!signed || !versioned) {
		return errors.New("the row has no metadata sign or version: debezium_to_sign must come first, and Bloblang must keep the metadata")
	}
	text, err := row.AsBytes()
	if err != nil {
		return err
	}
	table := p.host.Layout.Table
	if table == "" {
		table, _ = row.MetaGet(change.MetaTable)
	}
	var facts change.Facts
	if value, _ := row.MetaGetMut(change.MetaEvent); value != nil {
		if event, ok := value.(*change.Event); ok {
			facts = event.Facts
		}
	}
	if sign == "-1" {
		if err = p.target.try(table, text, -1, facts); err == nil {
			sample.Cancels++
		}
		return err
	}
	if err := p.target.try(table, text, 1, facts); err != nil {
		return err
	}
	sample.Rows[table] = append(sample.Rows[table], text)
	return nil
}
