package clickhousecollapse

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/onec"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/collapse"
)

// Sweep implements host.Store.
func (o *output) Sweep(ctx context.Context, s host.Sweep) (removed uint64, err error) {
	if o.config.Table != "" && !o.config.ownsTable && !s.OnlyCount {
		return 0, fmt.Errorf("%w %s; set %s: true if all its rows come from %s", host.ErrNotOwned, o.config.Table, fieldOwnsTable, s.Source)
	}
	if time.Since(s.SourceTime) > collapse.LogRetention {
		return 0, fmt.Errorf("the snapshot of %s began on %s, and the log no longer holds all of it; take a new one",
			s.Source, s.SourceTime.Format(time.DateOnly))
	}
	mappings := o.pipeline.Mappings()
	if len(mappings) == 0 {
		if o.config.Table == "" {
			return 0, fmt.Errorf("%w: no processor says where the rows of %s go", host.ErrNotOwned, s.Source)
		}
		return o.writer.Sweep(ctx, o.config.Table, "", "1", s.Position, s.OnlyCount)
	}
	for _, mapping := range mappings {
		for _, route := range mapping.Routes {
			if !change.SameTable(route.Source, s.Source) {
				continue
			}
			condition := "1"
			if route.KeepAge > 0 {
				// A row on the very edge is kept.
				condition = fmt.Sprintf("%s > toDateTime(%d)", clickhouse.Quote(route.KeepColumn), max(0, s.SourceTime.Add(-route.KeepAge).Unix()))
			}
			if o.config.Table == "" && route.Table == onec.Measurements().Name {
				// An edit that gives history up counts only once it is confirmed.
				condition += fmt.Sprintf(" AND ifNull(%s > %d, true)", apdex.SparedFrom(mapping.Domain), s.SourceTime.Unix())
			}
			for i, bound := range []time.Time{s.From, s.To} {
				if !bound.IsZero() {
					condition += fmt.Sprintf(" AND %s %s toDateTime(%d)", onec.RecordedAt, []string{">=", "<"}[i], min(bound.Unix(), math.MaxUint32))
				}
			}
			n, err := o.writer.Sweep(ctx, cmp.Or(o.config.Table, route.Table), mapping.Domain, condition, s.Position, s.OnlyCount)
			if removed += n; err != nil {
				return removed, err
			}
		}
	}
	return removed, nil
}
