// Package maintain puts a pipeline file's own processors to work outside its stream: to verify, rebuild,
// heal and import its rows, and to replay its dead letters.
package maintain

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/app/pipelinefile"
	"github.com/apdex-stream/apdex-stream/internal/app/verify"
	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/replica"
	"github.com/apdex-stream/apdex-stream/internal/store/schema"
	"github.com/apdex-stream/apdex-stream/plugins/clickhousecollapse"
	"github.com/apdex-stream/apdex-stream/plugins/onecapdex"
)

// Pipeline is a file with its processors built, connected to ClickHouse.
type Pipeline struct {
	File *pipelinefile.File
	DB   *clickhouse.DB

	host       *host.Pipeline
	processors *pipelinefile.Processors
	writer     *clickhousecollapse.Writer
	// source is nil for an input that is not ours, and onec without onec_apdex.
	source host.Source
	onec   *onecapdex.Config
	// names are those that the file has run under, the latest first.
	names []string
}

// Open reads what the file says, and connects to ClickHouse alone.
func Open(ctx context.Context, file *pipelinefile.File, address clickhouse.Config) (_ *Pipeline, err error) {
	store, err := file.Store()
	if err != nil {
		return nil, err
	}
	output, err := store.Parse(clickhousecollapse.Spec())
	if err != nil {
		return nil, err
	}
	p := &Pipeline{File: file, host: host.New(file.Name, address)}
	p.host.Upkeep = true
	if p.processors, err = file.Processors(p.host); err != nil {
		return nil, err
	}
	if p.DB, err = replica.Open(ctx, address, file.Domain()); err != nil {
		return nil, errors.Join(err, p.processors.Close(ctx))
	}
	if err := p.read(ctx, output); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func (p *Pipeline) read(ctx context.Context, output *service.ParsedConfig) (err error) {
	if p.names, err = p.File.StoredNames(ctx, p.DB); err != nil {
		return err
	}
	p.host.Name = p.names[0]
	if p.source, err = p.File.Source(p.host); err != nil {
		return err
	}
	if p.writer, err = clickhousecollapse.NewWriter(output, p.host, p.DB); err != nil {
		return err
	}
	mapping, mapped := p.File.Processor(onecapdex.Name)
	if !mapped {
		return nil
	}
	parsed, err := mapping.Parse(onecapdex.Spec())
	if err == nil {
		p.onec, err = onecapdex.ConfigFromParsed(parsed)
	}
	return err
}

// Name returns the name that the pipeline has in the store.
func (p *Pipeline) Name() string { return p.names[0] }

// Close releases the processors and the connection.
func (p *Pipeline) Close() error {
	return errors.Join(p.processors.Close(context.Background()), p.DB.Close())
}

// Resync passes an operator's request to a file's source, whatever its output.
func Resync(ctx context.Context, db *clickhouse.DB, address clickhouse.Config, file *pipelinefile.File, r host.Resync) (outcome string, _ error) {
	names, err := file.StoredNames(ctx, db)
	if err != nil {
		return "", err
	}
	shared := host.New(names[0], address)
	shared.Upkeep = true
	processors, err := file.Processors(shared)
	if err != nil {
		return "", err
	}
	defer func() { _ = processors.Close(ctx) }() // They see no row.
	opened, err := file.Source(shared)
	source, can := opened.(host.Resyncer)
	if err == nil && !can {
		err = fmt.Errorf("%s reads from %s, which keeps no place in its source: after a restore, raise debezium_to_sign's epoch", file.Path, file.Input().Name)
	}
	if err := cmp.Or(err, schema.Migrate(ctx, db, schema.Core)); err != nil {
		return "", err
	}
	return source.Resync(ctx, db, r)
}

func (p *Pipeline) job() (verify.Job, error) {
	seal := p.writer.Seal(p.host)
	job := verify.Job{
		DB: p.DB, Domain: p.File.Domain(), OwnsTables: p.host.Layout.OwnsTable, Map: p.mapRows,
		Stepped: p.host.Layout.OwnSteps, Masks: seal.Secret != "" && len(seal.Columns) == 0,
	}
	switch {
	case p.onec == nil && p.writer.Table == "":
		return job, fmt.Errorf("%s has no onec_apdex, so it can be checked only if it leads one source table to the output's `table`", p.File.Path)
	case p.onec == nil:
		job.Routes = []host.Route{{Table: p.writer.Table}}
		return job, nil
	case p.writer.Table != "" && len(p.onec.Mapping.Tables) > 1:
		return job, fmt.Errorf("%s leads several source tables to the output's one `table`, which cannot be checked", p.File.Path)
	}
	job.Routes = p.onec.Routes().Routes
	job.Routes[0].Table = cmp.Or(p.writer.Table, job.Routes[0].Table)
	return job, nil
}

// mapRows passes messages through the file's processors.
func (p *Pipeline) mapRows(ctx context.Context, batch service.MessageBatch) (mapped verify.Mapped, err error) {
	if batch, err = p.processors.Process(ctx, batch); err != nil {
		return mapped, err
	}
	mapped.Rows = make([]verify.Row, 0, len(batch))
	for _, msg := range batch {
		row := p.writer.Row(msg)
		if row.Refused == nil {
			mapped.Rows = append(mapped.Rows, verify.Row{Table: row.Table, Row: row.Row})
			continue
		}
		event := clickhousecollapse.RawEvent(msg)
		mapped.Rejected = append(mapped.Rejected, verify.Rejected{Event: event, Reason: p.writer.Seal(p.host).Scrub(row.Refused.Error(), event)})
	}
	return mapped, nil
}
