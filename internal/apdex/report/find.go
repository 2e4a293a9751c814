package report

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/apdex/incident"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/when"
)

// Findings are the incidents of a report's domains and period, oldest first.
type Findings struct {
	Incidents []incident.Incident
	// Warnings say why the list may not be the whole truth.
	Warnings []string
}

// FindIncidents works them out from the measurements.
func (r *Request) FindIncidents(ctx context.Context, db *clickhouse.DB) (Findings, error) {
	return r.incidents(ctx, db, func(d apdex.Domain, p apdex.Period) (incident.Findings, error) {
		return incident.Find(ctx, db, d, p, r.now)
	})
}

// StoredIncidents reads those that a running process has found, which takes no time.
func (r *Request) StoredIncidents(ctx context.Context, db *clickhouse.DB) (Findings, error) {
	return r.incidents(ctx, db, func(d apdex.Domain, p apdex.Period) (incident.Findings, error) {
		return incident.Recall(ctx, db, d.Name, p)
	})
}

func (r *Request) incidents(ctx context.Context, db *clickhouse.DB, find func(apdex.Domain, apdex.Period) (incident.Findings, error)) (Findings, error) {
	f, resolved := Findings{Incidents: []incident.Incident{}}, *r
	regions, err := resolved.resolve(ctx, db)
	if err != nil {
		return f, err
	}
	// The detector has its own word on where the history begins.
	resolved.period.hasStart, resolved.baseline = false, span{from: resolved.period.from, to: resolved.period.to}
	caveats, err := resolved.caveats(ctx, db, regions)
	if err != nil {
		return f, err
	}
	for _, region := range regions {
		period, err := r.period.in(region.zone)
		if err != nil {
			return f, err
		}
		for _, domain := range region.domains {
			found, err := find(apdex.Domain{Name: domain, TimeZone: region.zone.String()}, period)
			if err != nil {
				return f, err
			}
			f.Incidents, f.Warnings = append(f.Incidents, found.Incidents...), slices.Concat(f.Warnings, caveats[domain].doubts, caveats[domain].gaps)
			if found.Caveat != "" {
				f.Warnings = append(f.Warnings, found.Caveat)
			}
		}
	}
	slices.SortStableFunc(f.Incidents, func(a, b incident.Incident) int { return a.StartedAt.Compare(b.StartedAt) })
	return f, nil
}

// Explain says what was unusual at a moment in each of the report's domains, and warns of their doubts.
func (r *Request) Explain(ctx context.Context, db *clickhouse.DB, at when.Moment) (all []incident.Explanation, warnings []string, _ error) {
	resolved := *r
	regions, err := resolved.resolve(ctx, db)
	if err != nil {
		return nil, nil, err
	}
	caveats, err := resolved.caveats(ctx, db, regions)
	if err != nil {
		return nil, nil, err
	}
	all = []incident.Explanation{}
	for _, region := range regions {
		moment := at(region.zone).In(region.zone)
		if moment.After(r.now.Add(time.Minute)) {
			return nil, nil, fmt.Errorf("--at: %s is in the future", moment.Format(wallClock+" MST"))
		}
		for _, domain := range region.domains {
			e, err := incident.Explain(ctx, db, apdex.Domain{Name: domain, TimeZone: region.zone.String()}, moment, r.now)
			if err != nil {
				return nil, nil, err
			}
			all, warnings = append(all, e), append(warnings, caveats[domain].doubts...)
		}
	}
	return all, warnings, nil
}
