package report

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/clickhouse"
)

// region is the domains of one time zone, which can share a query.
type region struct {
	zone    *time.Location
	domains []string
}

// Run reads the report from ClickHouse.
func (r *Request) Run(ctx context.Context, db *clickhouse.DB) (*Table, error) {
	regions, err := r.regions(ctx, db)
	if err != nil {
		return nil, err
	}
	switch {
	case r.agreement != nil:
		rows, err := collect(r, regions, func(q apdex.Query, zone *time.Location) ([]apdex.Attainment, error) {
			agreement := *r.agreement
			agreement.Zone = zone
			return apdex.SLA(ctx, db, q, agreement)
		})
		apdex.SortAttainments(rows)
		return tabulate(rows, r.limit, r.attainmentColumns()), err
	case r.comparing:
		rows, err := collect(r, regions, func(q apdex.Query, zone *time.Location) ([]apdex.Comparison, error) {
			return r.compare(ctx, db, q, zone)
		})
		apdex.SortComparisons(rows)
		return tabulate(rows, r.limit, r.comparisonColumns()), err
	}
	rows, err := collect(r, regions, func(q apdex.Query, zone *time.Location) ([]apdex.Score, error) {
		q.Limit = r.limit
		scores, err := apdex.Scores(ctx, db, q)
		for i := range scores {
			scores[i].Time = scores[i].Time.In(zone)
		}
		return scores, err
	})
	slices.SortStableFunc(rows, func(a, b apdex.Score) int {
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Day, b.Day), cmp.Compare(b.Harm, a.Harm))
	})
	return tabulate(rows, r.limit, r.scoreColumns()), err
}

func (r *Request) compare(ctx context.Context, db *clickhouse.DB, current apdex.Query, zone *time.Location) ([]apdex.Comparison, error) {
	baseline := current
	if len(r.baselineVersions) > 0 {
		baseline.Versions = r.baselineVersions
	}
	var err error
	if baseline.Period, err = r.baseline.in(zone); err != nil {
		return nil, err
	}
	return apdex.Compare(ctx, db, baseline, current)
}

func collect[Row any](r *Request, regions []region, read func(apdex.Query, *time.Location) ([]Row, error)) ([]Row, error) {
	var rows []Row
	for _, region := range regions {
		q := r.query
		q.Domains = region.domains
		var err error
		if q.Period, err = r.period.in(region.zone); err != nil {
			return nil, err
		}
		part, err := read(q, region.zone)
		if err != nil {
			return nil, err
		}
		rows = append(rows, part...)
	}
	return rows, nil
}

func (r *Request) regions(ctx context.Context, db *clickhouse.DB) ([]region, error) {
	domains, err := apdex.Domains(ctx, db)
	if err != nil {
		return nil, err
	}
	var names []string
	var regions []region
	for _, domain := range domains {
		names = append(names, domain.Name)
		if len(r.query.Domains) > 0 && !slices.Contains(r.query.Domains, domain.Name) {
			continue
		}
		i := slices.IndexFunc(regions, func(known region) bool { return known.zone.String() == domain.TimeZone })
		if i < 0 {
			zone, err := domain.Location()
			if err != nil {
				return nil, err
			}
			i, regions = len(regions), append(regions, region{zone: zone})
		}
		regions[i].domains = append(regions[i].domains, domain.Name)
	}
	for _, wanted := range r.query.Domains {
		if !slices.Contains(names, wanted) {
			return nil, fmt.Errorf("there is no domain %q; those whose pipelines have run are: %s", wanted, cmp.Or(strings.Join(names, ", "), "none"))
		}
	}
	return regions, nil
}
