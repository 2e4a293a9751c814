package doctor

import (
	"context"
	"errors"

	"github.com/apdex-stream/apdex-stream/internal/source/cdc"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/store/checkpoint"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// Checkpoint checks that a pipeline which has run before would be allowed to go on from this database.
func (r *Report) Checkpoint(ctx context.Context, source *mssql.DB, store *clickhouse.DB, config cdc.Config) {
	key := config.CheckpointKey
	saved, err := checkpoint.Load(ctx, store, key)
	run := saved.State.Run
	if err == nil {
		err = cdc.Inherit(ctx, store, config, &saved.State)
	}
	inherited := saved.State.Run != run
	if err == nil && len(saved.State.Tables) == 0 {
		return
	}
	var database mssql.Database
	if err == nil {
		database, err = mssql.ReadDatabase(ctx, source)
	}
	if err == nil {
		err = cdc.Recognize(ctx, source, database, saved.State.Progress)
	}
	switch {
	case errors.Is(err, cdc.ErrOtherDatabase), errors.Is(err, cdc.ErrRestored), errors.Is(err, checkpoint.ErrUnreadable):
		r.Add(Problem, "checkpoint", err.Error(), "as above; the pipeline will not start until then")
	case err != nil:
		r.Add(Skipped, "checkpoint", err.Error(), "mend the other findings, and run doctor again")
	case inherited:
		r.ok("checkpoint", "the stored rows came from this database, and %s will take them over", key)
	case database.CDCEnabled && r.gap(ctx, source, saved.State.Tables):
	default:
		r.ok("checkpoint", "%s belongs to this database; `apdex-stream status` shows its lag", key)
	}
}

// gap reports whether clean-up has removed changes that the pipeline has yet to read.
func (r *Report) gap(ctx context.Context, source *mssql.DB, tables checkpoint.Tables) (found bool) {
	instances, _ := mssql.Instances(ctx, source) // a failure is a finding of the check cdc
	for _, instance := range instances {
		for _, table := range tables {
			if table.Instance == instance.Name && instance.Start.Compare(table.Cursor.Wanted()) > 0 {
				found = true
				r.Add(Warning, "checkpoint", "changes of "+table.Source+" were cleaned up before the pipeline read them",
					"start the pipeline with on_gap: resync, the default, and it takes a new snapshot; a longer retention prevents this")
			}
		}
	}
	return found
}
