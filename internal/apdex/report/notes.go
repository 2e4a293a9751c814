package report

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/doubt"
	"github.com/apdex-stream/apdex-stream/internal/store/health"
)

// usualLag is how far behind a pipeline may be with no remark: clients send their measurements as late.
const usualLag = 5 * time.Minute

// caveat is why a domain's figures may not be the whole truth.
type caveat struct{ doubts, gaps, settings []string }

func (c caveat) lines() []string { return slices.Concat(c.doubts, c.gaps, c.settings) }

func (r *Request) caveats(ctx context.Context, db *clickhouse.DB, regions []region) (map[string]caveat, error) {
	doubts, err := doubt.List(ctx, db)
	if err != nil {
		return nil, err
	}
	pipelines, err := health.List(ctx, db)
	if err != nil {
		return nil, err
	}
	caveats := map[string]caveat{}
	for _, region := range regions {
		for _, domain := range region.domains {
			var c caveat
			for _, d := range doubts {
				if d.Domain == domain {
					c.doubts = append(c.doubts, d.String())
				}
			}
			for _, s := range []span{r.baseline, r.period} {
				gaps, err := s.gaps(ctx, db, domain, region.zone, pipelines)
				if err != nil {
					return nil, err
				}
				for _, gap := range gaps {
					gap = "the period is only partly stored for " + domain + ": " + gap
					if !slices.Contains(c.gaps, gap) {
						c.gaps = append(c.gaps, gap)
					}
				}
			}
			unknown, err := apdex.UnknownTargets(ctx, db, domain)
			if err != nil {
				return nil, err
			}
			for _, name := range unknown {
				c.settings = append(c.settings, fmt.Sprintf("a target in the pipeline file of %s has no effect: %v", domain, name))
			}
			caveats[domain] = c
		}
	}
	return caveats, nil
}

// gaps says what a domain lacks at each end of the span.
func (s span) gaps(ctx context.Context, db *clickhouse.DB, domain string, zone *time.Location, pipelines []health.Report) (gaps []string, _ error) {
	const minute = "2006-01-02 15:04"
	period, err := s.in(zone)
	if err != nil {
		return nil, err
	}
	end := slices.MinFunc([]time.Time{period.To, time.Now()}, time.Time.Compare)
	if s.hasStart {
		// A night or a holiday with no work is no gap.
		grace := min(24*time.Hour, end.Sub(period.From)/10)
		first, err := apdex.FirstAfter(ctx, db, domain, period.From.Add(grace))
		if err != nil {
			return nil, err
		}
		if !first.IsZero() {
			gaps = append(gaps, "its measurements begin at "+first.In(zone).Format(minute))
		}
	}
	for _, p := range pipelines {
		switch storedTo := p.UpdatedAt.Add(-p.Lag); {
		case p.Domain != domain:
		case p.State == health.Snapshot || p.SnapshotTotal > 0:
			gaps = append(gaps, "its snapshot is not finished")
		case storedTo.Add(usualLag).Before(end):
			gaps = append(gaps, fmt.Sprintf("its pipeline (%s) has stored nothing newer than %s", p.State, storedTo.In(zone).Format(minute)))
		}
	}
	return gaps, nil
}

// annotate puts each domain's caveat on its rows, whose first cell is the domain, and below the table.
func (t *Table) annotate(caveats map[string]caveat) {
	t.headings = append(t.headings, heading{name: "in_doubt"}, heading{name: "partial_period"}, heading{name: "warning"})
	for i, row := range t.rows {
		c := caveats[row[0].text]
		t.rows[i] = append(row, flag(len(c.doubts) > 0), flag(len(c.gaps) > 0), text(strings.Join(c.lines(), ". ")))
	}
	for _, domain := range slices.Sorted(maps.Keys(caveats)) {
		t.Warnings = append(t.Warnings, caveats[domain].lines()...)
	}
}
