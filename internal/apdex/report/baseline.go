package report

import (
	"context"
	"slices"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// previous returns the period before s: as many whole months or days, if s is made of those, and else as long.
func (s span) previous() span {
	return span{flagPrefix: "--baseline-", to: s.from, hasStart: true, from: func(zone *time.Location) time.Time {
		from, to := s.from(zone).In(zone), s.to(zone).In(zone)
		switch clock := "15:04:05.999"; {
		case from.Format(clock) != "00:00:00" || to.Format(clock) != "00:00:00":
			return from.Add(-to.Sub(from))
		case from.Day() == 1 && to.Day() == 1:
			return from.AddDate(from.Year()-to.Year(), int(from.Month()-to.Month()), 0)
		}
		return from.AddDate(0, 0, -int(to.Sub(from).Round(24*time.Hour).Hours()/24))
	}}
}

// sides are the two queries of a comparison.
type sides struct{ baseline, current apdex.Query }

// sides returns one pair for a region, or with --release one for each of its domains that has had the release.
func (r *Request) sides(current apdex.Query, zone *time.Location) (pairs []sides, err error) {
	if r.release != "" {
		for _, domain := range current.Domains {
			if release, found := r.releases[domain]; found {
				q := current
				q.Domains = []string{domain}
				before, after := release.Sides(q)
				pairs = append(pairs, sides{before, after})
			}
		}
		return pairs, nil
	}
	baseline := current
	if len(r.baselineVersions) > 0 {
		baseline.Versions = r.baselineVersions
	}
	baseline.Period, err = r.baseline.in(zone)
	return []sides{{baseline, current}}, err
}

// compareBy reads each pair of sides.
func compareBy[Row any](r *Request, regions []region, read func(sides, *time.Location) ([]Row, error)) ([]Row, error) {
	return collect(r, regions, func(q apdex.Query, zone *time.Location) (rows []Row, _ error) {
		pairs, err := r.sides(q, zone)
		for i := 0; i < len(pairs) && err == nil; i++ {
			var part []Row
			part, err = read(pairs[i], zone)
			rows = append(rows, part...)
		}
		return rows, err
	})
}

// findReleases takes each domain's newest deployment in the period of the version that --release names.
func (r *Request) findReleases(ctx context.Context, db *clickhouse.DB, regions []region) error {
	r.releases = map[string]apdex.Release{}
	var versions []string
	for _, region := range regions {
		period, err := r.period.in(region.zone)
		if err != nil {
			return err
		}
		for _, domain := range region.domains {
			releases, err := apdex.Releases(ctx, db, domain, period)
			if err != nil {
				return err
			}
			for _, release := range releases {
				if versions = append(versions, release.Version); r.release == "latest" || r.release == release.Version {
					r.releases[domain] = release
				}
			}
		}
	}
	if len(r.releases) > 0 {
		return nil
	}
	slices.Reverse(versions)
	return &apdex.UnknownName{What: "release", Name: r.release, Nearest: versions[:min(len(versions), 3)]}
}
