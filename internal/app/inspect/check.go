package inspect

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/app/doctor"
	"github.com/apdex-stream/apdex-stream/internal/app/pipelinefile"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/schema"
)

const (
	// SampleRows is enough rows of each table for some to pass an operator's filter.
	SampleRows = 200

	collapseOutput = "clickhouse_collapse"
	// patience ends the checks of a pipeline whose server accepts connections and never answers.
	patience = 3 * time.Minute
)

// Check runs every check on ClickHouse and on the pipeline files.
func Check(ctx context.Context, config clickhouse.Config, files []pipelinefile.Location) *doctor.Report {
	r := &doctor.Report{}
	r.About("ClickHouse")
	store := r.ClickHouse(ctx, config)
	if store != nil {
		defer func() { _ = store.Close() }()
	}
	var earlier []*pipelinefile.File
	for _, location := range files {
		r.About(location.Path)
		p, err := Open(location.Path, config)
		if err != nil {
			r.Add(doctor.Problem, "file", err.Error(), "correct that, and run doctor again for the checks of this file's source")
			continue
		}
		for _, other := range earlier {
			if err := errors.Join(p.file.Conflicts(other)...); err != nil {
				r.Add(doctor.Problem, "file", err.Error(), "give each file names of its own")
			}
		}
		earlier = append(earlier, p.file)
		p.check(ctx, r, store, location.Name)
		_ = p.Close() // nothing was written
	}
	return r
}

func (p *Pipeline) check(ctx context.Context, r *doctor.Report, store *clickhouse.DB, name string) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	p.findTables(ctx, store)
	if p.source == nil {
		r.Add(doctor.Skipped, "connection", "the input "+p.file.Input().Name+" is not one that doctor knows", "")
	} else if p.source.check(ctx, r, store) {
		if sample, err := p.Sample(ctx, SampleRows); err != nil {
			r.Add(doctor.Problem, "rows", err.Error(), "correct that, and try it with `apdex-stream preview`")
		} else {
			r.Rows(sample)
		}
	}
	output := p.file.Output()
	if store == nil || output.Name != collapseOutput {
		return
	}
	out := doctor.Output{Pipeline: name, Migrations: cmp.Or(schema.Set(output.Text("migrations")), schema.Core), Tables: p.tableNames()}
	r.Schema(ctx, store, out)
	r.Targets(ctx, store, p.file.Domain())
}
