package apdex

import (
	"context"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// dayCount is the number of a day's measurements that have one version. A day is one of UTC.
type dayCount struct {
	Day     time.Time `ch:"start"`
	Version string    `ch:"version"`
	Count   int64     `ch:"n"`
}

// dayCounts are in order of time. They are read from the projection that has the days' checksums.
func dayCounts(ctx context.Context, db *clickhouse.DB, domain string) ([]dayCount, error) {
	return all[dayCount](ctx, db, "day_counts", domain)
}

// HasMore reports whether a domain has more than so many rows on the days that a period touches.
func HasMore(ctx context.Context, db *clickhouse.DB, domain string, p Period, rows int) (bool, error) {
	found, err := all[struct {
		More bool `ch:"more"`
	}](ctx, db, "has_more", struct {
		Selection
		Rows int
	}{Selection{Domain: domain, Period: p}, rows})
	return err == nil && found[0].More, err
}
