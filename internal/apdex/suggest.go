package apdex

import (
	"context"
	"math"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// SuggestTargets returns for each operation the least T, in hundredths of a second, at which its measurements
// reach a score. One that cannot, because its errors count as frustrated, is left out. The keys have the domain
// and the operation's UUID. The filter's exclusions are not applied.
func SuggestTargets(ctx context.Context, db *clickhouse.DB, q Query, score float64) (map[Group]int64, error) {
	type row struct {
		Domain      string `ch:"name"`
		OperationID string `ch:"id"`
		Hundredths  int64  `ch:"target"`
	}
	targets := map[Group]int64{}
	err := each(ctx, db, "suggest", struct {
		Query
		Millionths int64
	}{q, int64(math.Round(score * 1e6))}, func(r row) { targets[Group{Domain: r.Domain, OperationID: r.OperationID}] = r.Hundredths })
	return targets, err
}
