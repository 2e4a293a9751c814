package apdex

import (
	"context"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// LongSilence is unusual even over a weekend.
const LongSilence = 3 * 24 * time.Hour

// Silences returns the age of the newest measurement of each active domain that should have newer ones.
func Silences(ctx context.Context, db *clickhouse.DB, now time.Time) (map[string]time.Duration, error) {
	const shortest, week = 30 * time.Minute, 7 * 24 * time.Hour
	domains, err := ActiveDomains(ctx, db)
	if err != nil {
		return nil, err
	}
	newest, err := Newest(ctx, db, domains)
	if err != nil {
		return nil, err
	}
	silences := map[string]time.Duration{}
	for domain, at := range newest {
		age := now.Sub(at)
		unusual := age > LongSilence
		if age > shortest && !unusual {
			err := each(ctx, db, "silence", Selection{Domain: domain, Period: Period{at.Add(-week), now.Add(-week)}}, func(r struct {
				Unusual bool `ch:"unusual"`
			}) {
				unusual = r.Unusual
			})
			if err != nil {
				return nil, err
			}
		}
		if unusual {
			silences[domain] = age
		}
	}
	return silences, nil
}
