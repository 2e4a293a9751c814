package mssqlcdc

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/source/cdc"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
)

// downstream is the rest of the pipeline, as the source sees it.
type downstream struct{ *host.Pipeline }

func (d downstream) Columns(table mssql.Name) []string { return declaredColumns(d.Pipeline, table) }

func (d downstream) Sweep(ctx context.Context, table mssql.Name, at change.Position, began time.Time) (uint64, error) {
	store := d.Store()
	if store == nil {
		return 0, cdc.ErrCannotSweep
	}
	removed, err := store.Sweep(ctx, host.Sweep{Source: table.Table, Position: at, SourceTime: began})
	if errors.Is(err, host.ErrNotOwned) {
		err = fmt.Errorf("%w: %w", cdc.ErrCannotSweep, err)
	}
	return removed, err
}
