package doctor

import (
	"context"
	"errors"

	"github.com/apdex-stream/apdex-stream/internal/cdc"
	"github.com/apdex-stream/apdex-stream/internal/checkpoint"
	"github.com/apdex-stream/apdex-stream/internal/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/mssql"
)

// Checkpoint checks that a pipeline which has run before would be allowed to go on from this database.
func (r *Report) Checkpoint(ctx context.Context, source *mssql.DB, store *clickhouse.DB, key string) {
	saved, err := checkpoint.Load(ctx, store, key)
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
	default:
		r.ok("checkpoint", "%s belongs to this database; `apdex-stream status` shows its lag", key)
	}
}
