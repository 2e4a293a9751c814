package report

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// region is the domains of one time zone, which can share a query.
type region struct {
	zone    *time.Location
	domains []string
}

// Run reads the report from ClickHouse.
func (r *Request) Run(ctx context.Context, db *clickhouse.DB) (*Table, error) {
	resolved := *r
	regions, err := resolved.resolve(ctx, db)
	if err != nil {
		return nil, err
	}
	table, err := resolved.read(ctx, db, regions)
	if err != nil {
		return nil, err
	}
	caveats, err := resolved.caveats(ctx, db, regions)
	table.annotate(caveats)
	return table, err
}

func (r *Request) read(ctx context.Context, db *clickhouse.DB, regions []region) (*Table, error) {
	switch {
	case r.agreement != nil:
		return r.readAttainments(ctx, db, regions)
	case r.comparing:
		rows, err := r.comparisons(ctx, db, regions)
		return tabulate(rows, r.limit, r.comparisonColumns()), err
	}
	rows, err := collect(r, regions, func(q apdex.Query, zone *time.Location) ([]scored, error) { return r.scores(ctx, db, q, zone) })
	slices.SortStableFunc(rows, func(a, b scored) int { return byTimeAndHarm(a.Score, b.Score) })
	return tabulate(rows, r.limit, r.scoredColumns()), err
}

func byTimeAndHarm(a, b apdex.Score) int {
	return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Day, b.Day), cmp.Compare(b.Harm, a.Harm))
}

func (r *Request) readAttainments(ctx context.Context, db *clickhouse.DB, regions []region) (*Table, error) {
	read := func(side func(sides) apdex.Query) ([]apdex.Attainment, error) {
		rows, err := compareBy(r, regions, func(s sides, zone *time.Location) ([]apdex.Attainment, error) {
			agreement := *r.agreement
			agreement.Zone = zone
			return apdex.SLA(ctx, db, side(s), agreement)
		})
		apdex.SortAttainments(rows)
		return rows, err
	}
	current, err := read(func(s sides) apdex.Query { return s.current })
	if err != nil || !r.comparing {
		return tabulate(current, r.limit, r.attainmentColumns()), err
	}
	baseline, err := read(func(s sides) apdex.Query { return s.baseline })
	return tabulate(apdex.PairAttainments(baseline, current), r.limit, r.attainmentChangeColumns()), err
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

// resolve puts the stored names in place of the typed ones, and returns the chosen domains.
func (r *Request) resolve(ctx context.Context, db *clickhouse.DB) ([]region, error) {
	domains, err := apdex.Domains(ctx, db)
	if err != nil {
		return nil, err
	}
	if len(domains) == 0 {
		// With no domain to be in doubt, a replica that has fetched nothing would pass for an empty store.
		if state, err := db.ReplicaState(ctx); err != nil || state.Trouble() != "" {
			return nil, cmp.Or(err, fmt.Errorf("the replica %s %s, and has no measurements: `apdex-stream doctor` checks each replica", db.Address, state.Trouble()))
		}
	}
	var names, chosen []string
	for _, domain := range domains {
		names = append(names, domain.Name)
	}
	for _, typed := range r.query.Domains {
		found, err := apdex.Match("domain", typed, names)
		if err != nil {
			return nil, err
		}
		chosen = append(chosen, found...)
	}
	r.query.Domains = chosen
	if r.query.Filter, err = r.query.Resolve(ctx, db); err != nil {
		return nil, err
	}
	baseline, err := apdex.Filter{Domains: chosen, Versions: r.baselineVersions}.Resolve(ctx, db)
	if err != nil {
		return nil, err
	}
	r.baselineVersions = baseline.Versions
	regions, err := regionsOf(slices.DeleteFunc(domains, func(d apdex.Domain) bool { return len(chosen) > 0 && !slices.Contains(chosen, d.Name) }))
	if err == nil && r.release != "" {
		err = r.findReleases(ctx, db, regions)
	}
	return regions, err
}

func regionsOf(domains []apdex.Domain) (regions []region, _ error) {
	for _, domain := range domains {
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
	return regions, nil
}
