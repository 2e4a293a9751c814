package maintain

import (
	"context"
	"errors"

	"github.com/apdex-stream/apdex-stream/internal/app/pipelinefile"
	"github.com/apdex-stream/apdex-stream/internal/store/checkpoint"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/plugins/mssqlcdc"
)

// ForgetPlace removes the checkpoint or the offsets of a file's input, so that it would start afresh.
// The variables of a SQL Server source need not be set, since that may be gone.
func ForgetPlace(ctx context.Context, db *clickhouse.DB, file *pipelinefile.File) error {
	switch input := file.Input(); input.Name {
	case mssqlcdc.Name:
		return checkpoint.Delete(ctx, db, input.Text("checkpoint_key"))
	case kafkaName:
		p := Pipeline{File: file}
		if err := errors.Join(file.Unset...); err != nil {
			return err
		}
		if err := p.readInput(); err != nil {
			return err
		}
		if err := p.topics.Source.DeleteOffsets(ctx); err != nil {
			return err
		}
		return db.Exec(ctx, "ALTER TABLE kafka_offsets DELETE WHERE consumer_group = ? SETTINGS mutations_sync = 1", p.topics.Source.Group)
	}
	return nil
}
