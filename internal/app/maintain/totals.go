package maintain

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/app/jobs"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// TotalsJob sums the past days of every domain, so that long periods are scored quickly.
func TotalsJob(reader *clickhouse.Link, idle func() bool) jobs.Job {
	totals := apdex.Totals{Least: apdex.BusyDay}
	var next time.Time
	return jobs.Job{
		Name: "totals", Owner: jobs.StoreOwner, Look: 20 * time.Second,
		Idle: func() bool { return idle() || time.Now().Before(next) },
		Due: func(ctx context.Context, db *clickhouse.DB, last jobs.Result) (bool, error) {
			began := time.Now()
			due, err := totals.Look(ctx, db)
			// A look is slow only after an upgrade, while ClickHouse makes the checksums of the old parts.
			next = time.Now().Add(10 * time.Since(began))
			if errors.Is(err, apdex.ErrNoTables) || errors.Is(err, context.DeadlineExceeded) {
				return false, nil
			}
			return due || last.Failures > 0, err
		},
		Run: func(ctx context.Context) (string, error) {
			var days int
			err := reader.Do(ctx, func(db *clickhouse.DB) (err error) {
				days, err = totals.Update(ctx, db)
				return err
			})
			return fmt.Sprintf("%d days summed", days), err
		},
	}
}
