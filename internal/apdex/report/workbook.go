package report

import (
	"context"
	"slices"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/apdex/incident"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// WorkbookType is the media type of what Workbook.Write writes.
const WorkbookType = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"

// IncidentSource is Request.FindIncidents or Request.StoredIncidents.
type IncidentSource func(*Request, context.Context, *clickhouse.DB) (Findings, error)

// Workbook is a report with what a manager wants beside it.
type Workbook struct {
	// Totals has a row for each domain, and Operations one for each operation, the worst first. With no
	// comparison, neither has baselines.
	Totals, Operations []apdex.Comparison
	Incidents          []incident.Incident
	Warnings           []string

	request *Request
	// zone is that of the first domain.
	zone          *time.Location
	table, totals *Table
	// course is each domain's score over time.
	course []apdex.Score
}

// Workbook reads all that the sheets show.
func (r *Request) Workbook(ctx context.Context, db *clickhouse.DB, incidents IncidentSource) (*Workbook, error) {
	resolved := *r
	regions, err := resolved.resolve(ctx, db)
	if err != nil {
		return nil, err
	}
	b := &Workbook{request: &resolved, zone: time.UTC}
	if len(regions) > 0 {
		b.zone = regions[0].zone
	}
	if b.table, err = r.Run(ctx, db); err != nil {
		return nil, err
	}
	by := func(keys ...apdex.Key) *Request {
		other := resolved
		other.query.By, other.limit, other.suggest = append([]apdex.Key{apdex.ByDomain}, keys...), 0, 0
		return &other
	}
	if b.totals, err = by().read(ctx, db, regions); err != nil {
		return nil, err
	}
	if b.Totals, err = by().comparisons(ctx, db, regions); err != nil {
		return nil, err
	}
	if b.Operations, err = by(apdex.ByOperation).comparisons(ctx, db, regions); err != nil {
		return nil, err
	}
	// A chart needs a few points to a line.
	for _, step := range []apdex.Key{apdex.ByDay, apdex.ByHour} {
		b.course, err = collect(by(step), regions, func(q apdex.Query, zone *time.Location) ([]apdex.Score, error) {
			q.Percentiles, q.Brief = false, true
			return apdex.Scores(ctx, db, q)
		})
		if err != nil {
			return nil, err
		}
		if len(b.course) > 3*len(b.Totals) {
			break
		}
	}
	found, err := incidents(r, ctx, db)
	b.Incidents = slices.DeleteFunc(found.Incidents, func(i incident.Incident) bool {
		chosen := resolved.query.Operations
		return len(chosen) > 0 && !slices.ContainsFunc(i.Evidence.Operations, func(o incident.Operation) bool {
			return slices.Contains(chosen, o.Value) || slices.Contains(chosen, o.ID)
		})
	})
	for _, warning := range slices.Concat(b.table.Warnings, found.Warnings) {
		if !slices.Contains(b.Warnings, warning) {
			b.Warnings = append(b.Warnings, warning)
		}
	}
	return b, err
}

// comparisons returns the scores with their baselines, if the report has any, the worst first.
func (r *Request) comparisons(ctx context.Context, db *clickhouse.DB, regions []region) (rows []apdex.Comparison, _ error) {
	if r.comparing {
		rows, err := compareBy(r, regions, func(s sides, _ *time.Location) ([]apdex.Comparison, error) {
			return apdex.Compare(ctx, db, s.baseline, s.current)
		})
		apdex.SortComparisons(rows)
		return rows, err
	}
	scores, err := collect(r, regions, func(q apdex.Query, _ *time.Location) ([]apdex.Score, error) { return apdex.Scores(ctx, db, q) })
	slices.SortStableFunc(scores, byTimeAndHarm)
	for i := range scores {
		rows = append(rows, apdex.Comparison{Group: scores[i].Group, Current: &scores[i]})
	}
	return rows, err
}
