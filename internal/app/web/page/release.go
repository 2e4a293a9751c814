package page

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

const (
	// maxReleases bounds a list of releases, which keeps the newest.
	maxReleases    = 200
	releasesListed = 365 * day
)

type releaseAnswer struct {
	scope
	Releases []apdex.Release `json:"releases"`
	// Release is the chosen one, or nil if the domain has none.
	Release    *apdex.Release     `json:"release"`
	Total      *apdex.Comparison  `json:"total"`
	Timeline   []point            `json:"timeline"`
	Operations []apdex.Comparison `json:"operations"`
	Counts     counts             `json:"counts"`
}

// release compares a deployment with the one before it. The release decides the period and the versions.
func release(ctx context.Context, db *clickhouse.DB, params url.Values) (any, error) {
	for _, name := range []string{"range", "from", "to", "version"} {
		params.Del(name)
	}
	s, err := parseScope(ctx, db, params)
	if err != nil {
		return nil, err
	}
	// Until the release is known, the view is as large as the year that lists them.
	s.query.Period = last(releasesListed)
	if err := s.weigh(ctx, db, params); err != nil {
		return nil, err
	}
	releases, chosen, err := findRelease(ctx, db, s, params)
	answer := releaseAnswer{scope: s, Releases: newestReleases(releases), Release: chosen, Timeline: []point{}, Operations: []apdex.Comparison{}}
	if err != nil || chosen == nil {
		return answer, err
	}
	if chosen.Time.Before(answer.Releases[0].Time) {
		answer.Releases[0] = *chosen
	}
	around := apdex.Period{From: chosen.Before.From, To: chosen.After.To}
	if now := last(0).To; now.Before(around.To) && now.After(chosen.Time) {
		around.To = now
	}
	answer.Frame = newFrame(around, s.zone)

	both := s.query
	both.Period = around
	baseline, current := chosen.Sides(both)
	baseline.Percentiles, current.Percentiles = !s.Partial, !s.Partial
	var steps, before, after []apdex.Score
	b := newBatch(ctx, db)
	b.brief(&steps, both, 0, answer.Frame.Step)
	b.scores(&before, baseline, 0, apdex.ByOperation)
	b.scores(&after, current, 0, apdex.ByOperation)
	err = b.Wait()
	answer.Timeline, answer.Operations = answer.points(steps), apdex.Pair(before, after)
	answer.Counts.Releases, answer.Counts.Operations = len(releases), cut(&answer.Operations, maxOperations)
	if len(before)+len(after) > 0 {
		answer.Total = new(apdex.Compared(apdex.Pool(before), apdex.Pool(after)))
	}
	return answer, err
}

// findRelease returns the last year's releases, or all if the wanted one is older. That is the
// deployment of the version in `release` that is nearest to `at`, and by default the newest. A partial
// view looks in the weeks around that time first.
func findRelease(ctx context.Context, db *clickhouse.DB, s scope, params url.Values) (releases []apdex.Release, chosen *apdex.Release, err error) {
	version, at := params.Get("release"), apdex.AllTime().To
	if params.Has("at") {
		if at, err = parseTime(params, "at", s.zone); err != nil {
			return nil, nil, err
		}
	}
	distance := func(r apdex.Release) time.Duration { return r.Time.Sub(at).Abs() }
	end := last(0).To.Add(day)
	periods := []apdex.Period{{From: end.Add(-releasesListed - day), To: end}, {From: apdex.AllTime().From, To: end}}
	if near := slices.MinFunc([]time.Time{at, end}, time.Time.Compare); s.Partial {
		periods = slices.Insert(periods, 0, apdex.Period{From: near.Add(-14 * day), To: near.Add(14 * day)})
	}
	for _, period := range periods {
		if at.Before(period.From) {
			continue
		}
		if releases, err = apdex.Releases(ctx, db, s.Domain.Name, period); err != nil {
			return nil, nil, err
		}
		wanted := slices.DeleteFunc(slices.Clone(releases), func(r apdex.Release) bool { return version != "" && r.Version != version })
		if len(wanted) > 0 {
			return releases, new(slices.MinFunc(wanted, func(a, b apdex.Release) int { return cmp.Compare(distance(a), distance(b)) })), nil
		}
	}
	if version != "" {
		return nil, nil, &problem{http.StatusNotFound, "no_release", fmt.Sprintf("%s has no release %q", s.Domain.Name, version)}
	}
	return releases, nil, nil
}

func newestReleases(releases []apdex.Release) []apdex.Release {
	return append([]apdex.Release{}, releases[max(0, len(releases)-maxReleases):]...)
}
