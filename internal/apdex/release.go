package apdex

import (
	"context"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// releaseLookBack is how long before a period a version must have been absent to be new in it.
const releaseLookBack = 4 * 24 * time.Hour

// Release is the first appearance of a configuration version in a domain's measurements.
type Release struct {
	Version  string `ch:"version" json:"version"`
	Previous string `json:"previous"`
	// Time is the minute in which the version's first measurement started.
	Time time.Time `ch:"first_seen" json:"time"`
}

// Releases finds the releases of a period, oldest first. The first version seen is not one.
func Releases(ctx context.Context, db *clickhouse.DB, domain string, p Period) ([]Release, error) {
	versions, err := all[Release](ctx, db, "versions", struct {
		Domain string
		Period
	}{domain, Period{p.From.Add(-releaseLookBack), p.To}})
	releases := []Release{}
	for i, version := range versions {
		if i > 0 && !version.Time.Before(p.From.Truncate(time.Minute)) {
			version.Previous = versions[i-1].Version
			releases = append(releases, version)
		}
	}
	return releases, err
}
