package cdc

import (
	"context"
	"errors"

	"github.com/apdex-stream/apdex-stream/internal/source"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
	"github.com/apdex-stream/apdex-stream/internal/store/checkpoint"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// CheckCheckpoint checks that a pipeline which has run before would be allowed to go on from this database.
func CheckCheckpoint(ctx context.Context, r *source.Report, db *mssql.DB, store *clickhouse.DB, config Config) {
	key := config.CheckpointKey
	saved, err := Load(ctx, store, key)
	run := saved.State.Run
	if err == nil {
		err = Inherit(ctx, store, config, &saved.State)
	}
	inherited := saved.State.Run != run
	if err == nil && len(saved.State.Tables) == 0 {
		return
	}
	var database mssql.Database
	if err == nil {
		database, err = mssql.ReadDatabase(ctx, db)
	}
	if err == nil {
		err = Recognize(ctx, db, database, saved.State.Progress)
	}
	switch {
	case errors.Is(err, ErrOtherDatabase), errors.Is(err, ErrRestored), errors.Is(err, checkpoint.ErrUnreadable):
		r.Add(source.Problem, "checkpoint", err.Error(), "as above; the pipeline will not start until then")
	case err != nil:
		r.Add(source.Skipped, "checkpoint", err.Error(), "mend the other findings, and run doctor again")
	case inherited:
		r.Pass("checkpoint", "the stored rows came from this database, and %s will take them over", key)
	case database.CDCEnabled && checkGap(ctx, r, db, saved.State.Tables):
	default:
		r.Pass("checkpoint", "%s belongs to this database; `apdex-stream status` shows its lag", key)
	}
}

// checkGap reports whether clean-up has removed changes that the pipeline has yet to read.
func checkGap(ctx context.Context, r *source.Report, db *mssql.DB, tables Tables) (found bool) {
	instances, _ := mssql.Instances(ctx, db) // a failure is a finding of the check cdc
	for _, instance := range instances {
		for _, table := range tables {
			if table.Instance == instance.Name && instance.Start.Compare(table.Cursor.Wanted()) > 0 {
				found = true
				r.Add(source.Warning, "checkpoint", "changes of "+table.Source+" were cleaned up before the pipeline read them",
					"start the pipeline with on_gap: resync, the default, and it takes a new snapshot; a longer retention prevents this")
			}
		}
	}
	return found
}
