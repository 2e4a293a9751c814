package apdex

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// releaseSide is how far a comparison looks to each side of a release: a whole week of work.
const releaseSide = 7 * 24 * time.Hour

// Release is a moment at which one configuration version took a domain over from another. A version
// that comes back has a release for each time.
type Release struct {
	Version  string `json:"version"`
	Previous string `json:"previous"`
	// Time is the minute in which the deployment's first measurement started.
	Time time.Time `json:"time"`
	// Rollback says that the version's number is lower than the previous one's.
	Rollback bool `json:"rollback"`
	// Before is where to look for the previous version, and After for this one. They overlap, since
	// sessions that began before a dynamic update go on with the old version.
	Before Period `json:"before"`
	After  Period `json:"after"`
}

// Sides narrows a query to each side of the release, for Compare.
func (r Release) Sides(q Query) (baseline, current Query) {
	baseline, current = q, q
	baseline.Period, baseline.Versions = r.Before, []string{r.Previous}
	current.Period, current.Versions = r.After, []string{r.Version}
	return baseline, current
}

// VersionUse counts the measurements of one version that started in one minute.
type VersionUse struct {
	Version string
	Minute  time.Time
	Count   int64
}

// versionUses reads a period by the minute, in no order. A busy day that has one version, as have the days
// around it, can hold no release, and counts as one minute.
func versionUses(ctx context.Context, db *clickhouse.DB, domain string, days []dayCount, p Period) (uses []VersionUse, _ error) {
	const day = 24 * time.Hour
	values := struct {
		Selection
		Days []int64
	}{Selection: Selection{Domain: domain, Period: p}}
	for i, d := range days {
		switch {
		case !d.Day.Before(p.To) || !d.Day.Add(day).After(p.From):
		case d.Count < BusyDay || !steady(days, i):
			values.Days = append(values.Days, d.Day.Unix()/int64(day.Seconds()))
		case d.Version != "" && !d.Day.Before(p.From):
			uses = append(uses, VersionUse{d.Version, d.Day, d.Count})
		}
	}
	if len(values.Days) == 0 {
		return uses, nil
	}
	values.Days = slices.Compact(values.Days)
	type row struct {
		Version string   `ch:"version"`
		Minutes []uint32 `ch:"minutes"`
		Counts  []int64  `ch:"counts"`
	}
	err := each(ctx, db, "versions", values, func(r row) {
		for i, minute := range r.Minutes {
			uses = append(uses, VersionUse{r.Version, time.Unix(int64(minute)*60, 0).UTC(), r.Counts[i]})
		}
	})
	return uses, err
}

// steady reports whether a count is its day's only one, and all those of the days beside it have its version.
func steady(days []dayCount, i int) bool {
	for _, step := range []int{-1, 1} {
		for j := i + step; j >= 0 && j < len(days) && days[j].Day.Equal(days[i+step].Day); j += step {
			if days[j].Version != days[i].Version {
				return false
			}
		}
	}
	return true
}

// Releases finds the releases of a period, oldest first. It reads around the period, so that a release
// is the same from whatever period it is seen.
func Releases(ctx context.Context, db *clickhouse.DB, domain string, p Period) ([]Release, error) {
	from := p.From.Truncate(time.Minute)
	days, err := dayCounts(ctx, db, domain)
	if err != nil {
		return nil, err
	}
	var uses []VersionUse
	var line timeline
	// Only a domain that was silent before the period pays for a look further back.
	to := p.To.Add(releaseSide)
	for _, since := range []time.Time{from.Add(-releaseSide), from.Add(-8 * releaseSide), earliest} {
		older, err := versionUses(ctx, db, domain, days, Period{since, to})
		if err != nil {
			return nil, err
		}
		uses, to = append(uses, older...), since
		line = newTimeline(uses)
		if len(line.deployments) > 0 && line.deployments[0].since.Before(from) || !since.After(earliest) {
			break
		}
	}
	return slices.DeleteFunc(line.releases(), func(r Release) bool { return r.Time.Before(from) || !r.Time.Before(p.To) }), nil
}

func (t timeline) releases() []Release {
	releases := []Release{}
	for i := 1; i < len(t.deployments); i++ {
		previous, d := t.deployments[i-1], t.deployments[i]
		r := Release{
			Version: d.version, Previous: previous.version, Time: d.since, Rollback: lowerVersion(d.version, previous.version),
			Before: Period{d.since.Add(-releaseSide), d.since.Add(releaseSide)}, After: Period{d.since, d.since.Add(releaseSide)},
		}
		// A release in the holidays is compared with the last week of work.
		if last := t.versions[previous.version].lastBefore(d.since); d.since.Sub(last) > releaseSide/2 {
			r.Before.From = last.Add(-releaseSide)
		}
		for _, later := range t.deployments[i+1:] {
			if !later.since.Before(r.After.To) {
				break
			}
			if later.since.Before(r.Before.To) {
				r.Before.To = later.since
			}
			if later.version == d.version {
				r.After.To = later.since
			}
		}
		releases = append(releases, r)
	}
	return releases
}

// lowerVersion compares numbers such as 3.0.9.1 and 3.0.10.1. Other names have no order.
func lowerVersion(a, b string) bool {
	var numbers [2][]int
	for i, version := range []string{a, b} {
		for part := range strings.SplitSeq(version, ".") {
			n, err := strconv.Atoi(part)
			if err != nil {
				return false
			}
			numbers[i] = append(numbers[i], n)
		}
	}
	return slices.Compare(numbers[0], numbers[1]) < 0
}
