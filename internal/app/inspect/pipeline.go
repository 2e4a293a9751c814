// Package inspect looks at a pipeline file's real source and tries its processors on rows from
// there, without running it: what doctor and preview do.
package inspect

import (
	"context"
	"errors"
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/app/doctor"
	"github.com/apdex-stream/apdex-stream/internal/app/pipelinefile"
	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/plugins/mssqlcdc"
)

// Pipeline is a pipeline file with its processors built.
type Pipeline struct {
	file       *pipelinefile.File
	host       *host.Pipeline
	processors *pipelinefile.Processors
	// source is nil for an input that cannot be looked at without consuming from it.
	source source
	target target
}

// source is an input, seen from outside. Neither method moves its checkpoint.
type source interface {
	// check reports whether rows can be read. store is nil when ClickHouse cannot be reached.
	check(ctx context.Context, r *doctor.Report, store *clickhouse.DB) bool
	// sample returns about n events from each table or partition.
	sample(ctx context.Context, n int) (service.MessageBatch, error)
	close() error
}

// Open reads a pipeline file, and connects to nothing yet.
func Open(path string, config clickhouse.Config) (*Pipeline, error) {
	file, err := pipelinefile.Load(path)
	if err != nil {
		return nil, err
	}
	p := &Pipeline{file: file, host: host.New(file.Name, config)}
	if p.processors, err = file.Processors(p.host); err != nil {
		return nil, err
	}
	switch input := file.Input(); input.Name {
	case mssqlcdc.Name:
		p.source, err = p.openSQLServer(input)
	case "kafka":
		p.source, err = p.openKafka(input)
	case "file":
		p.source = openFiles(input)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), p.processors.Close(context.Background()))
	}
	return p, nil
}

// Close releases the processors and the source.
func (p *Pipeline) Close() error {
	err := p.processors.Close(context.Background())
	if p.source != nil {
		err = errors.Join(err, p.source.close())
	}
	return err
}

// Sample puts about n rows of each source table through the processors.
func (p *Pipeline) Sample(ctx context.Context, n int) (doctor.Sample, error) {
	if p.source == nil {
		return doctor.Sample{}, fmt.Errorf("rows can be sampled from the inputs mssql_cdc, kafka and file, and this one is %q", p.file.Input().Name)
	}
	events, err := p.source.sample(ctx, n)
	sample := doctor.Sample{Read: len(events), Rows: map[string][][]byte{}, Untried: p.target.untried}
	if err != nil || len(events) == 0 {
		return sample, err
	}
	rows, err := p.processors.Process(ctx, events)
	if err != nil {
		return sample, err
	}
	for _, row := range rows {
		if err := p.collect(row, &sample); err != nil {
			sample.Failures = append(sample.Failures, err.Error())
		}
	}
	// Only a table's rows are known to be distinct: events may be changes of one row.
	if _, distinct := p.source.(sqlServer); distinct {
		sample.Merged = p.target.merged(sample.Rows)
	}
	return sample, nil
}

func (p *Pipeline) collect(row *service.Message, sample *doctor.Sample) error {
	if err := row.GetError(); err != nil {
		return err
	}
	sign, signed := row.MetaGet(change.MetaSign)
	if _, versioned := row.MetaGet(change.MetaVersion); p.file.Output().Name == collapseOutput && (!signed || !versioned) {
		return errors.New("the row has no metadata sign or version: debezium_to_sign must come first, and Bloblang must keep the metadata")
	}
	text, err := row.AsBytes()
	if err != nil {
		return err
	}
	table := p.file.Output().Text("table")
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
