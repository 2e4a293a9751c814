package doctor

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/app/pipelinefile"
	"github.com/apdex-stream/apdex-stream/internal/source"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/schema"
)

const (
	// SampleRows is enough rows of each table for some to pass an operator's filter.
	SampleRows = 200

	// patience ends the checks of a pipeline whose server accepts connections and never answers.
	patience = 3 * time.Minute
)

// Unreadable records a file that could not be loaded.
func (r *Report) Unreadable(path string, err error) {
	r.About(path)
	r.Add(source.Problem, "file", err.Error(), "correct that, and run doctor again for the checks of this file's source")
}

// Check runs every check on ClickHouse and on the pipeline files.
func (r *Report) Check(ctx context.Context, config clickhouse.Config, files []*pipelinefile.File) {
	r.About("ClickHouse")
	store := r.ClickHouse(ctx, config)
	if store != nil {
		defer func() { _ = store.Close() }()
	}
	for i, file := range files {
		p, err := Open(file, config)
		if err != nil {
			r.Unreadable(file.Path, err)
			continue
		}
		r.About(file.Path)
		for _, other := range files[:i] {
			if err := errors.Join(file.Conflicts(other)...); err != nil {
				r.Add(source.Problem, "file", err.Error(), "give each file names of its own")
			}
		}
		p.check(ctx, r, store)
		_ = p.Close() // nothing was written
	}
}

func (p *Pipeline) check(ctx context.Context, r *Report, store *clickhouse.DB) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	p.findTables(ctx, store)
	if p.source == nil {
		r.Add(source.Skipped, "connection", "the input "+p.file.Input().Name+" is not one that doctor knows", "")
	} else if p.source.Check(ctx, store, &r.Report) {
		if sample, err := p.Sample(ctx, SampleRows); err != nil {
			r.Add(source.Problem, "rows", err.Error(), "correct that, and try it with `apdex-stream preview`")
		} else {
			r.Rows(sample)
		}
	}
	output, err := p.file.Store()
	if err != nil && p.file.Stores() {
		r.Add(source.Warning, "file", "it cannot be verified or healed: "+err.Error(), "as above")
	}
	if store == nil || err != nil {
		return
	}
	names, _ := p.file.StoredNames(ctx, store) // Schema says what is wrong with the tables.
	out := Output{Names: names, Migrations: cmp.Or(schema.Set(output.Text("migrations")), schema.Core), Tables: p.tableNames()}
	r.Schema(ctx, store, out)
	r.Targets(ctx, store, p.file.Domain())
}

// Report is the findings, and the checks that belong to no source.
type Report struct{ source.Report }
