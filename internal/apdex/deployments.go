package apdex

import (
	"cmp"
	"slices"
	"time"
)

// 1C records no deployments, only a version in each measurement, and several versions are in use at
// once: old sessions outlive a dynamic update, and a tester runs another build. So neither the first
// measurement of a version nor the commonest version of a minute marks a release. The timeline is
// found in three steps:
//
//  1. A version takes over when it has outnumbered the one in charge by leastLead measurements.
//  2. A takeover is dropped if it is a few strays, or if the version is no busier than it was before:
//     then the others have only gone home for the night.
//  3. A deployment dates from when its version began to spread, which may be hours before it led.
const (
	leastLead = 10
	// A takeover is strays below one in strayShare of the measurements of the strayWindow before it. It
	// never is from surelyDeployed measurements, or from newlyDeployed while it is the newest.
	strayShare     = 200
	strayWindow    = 4 * 24 * time.Hour
	surelyDeployed = 100
	newlyDeployed  = 30
	// A version is spreading while it has one in spreadShare of the measurements.
	spreadShare = 10
)

type deployment struct {
	version string
	since   time.Time
}

type timeline struct {
	all         tally
	versions    map[string]tally
	deployments []deployment
}

// newTimeline sorts uses.
func newTimeline(uses []VersionUse) timeline {
	slices.SortFunc(uses, func(a, b VersionUse) int {
		if order := a.Minute.Compare(b.Minute); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Version, b.Version))
	})
	t := timeline{versions: map[string]tally{}}
	for _, use := range uses {
		t.all, t.versions[use.Version] = t.all.add(use), t.versions[use.Version].add(use)
	}
	takeovers := t.takeovers(uses)
	for i, d := range takeovers {
		newest := i == len(takeovers)-1
		until := t.all[len(t.all)-1].minute.Add(time.Minute)
		if !newest {
			until = takeovers[i+1].since
		}
		if t.strays(d, until, newest) {
			continue
		}
		if len(t.deployments) > 0 {
			previous := t.deployments[len(t.deployments)-1]
			if d.version == previous.version {
				continue
			}
			d.since = t.beganToSpread(d, previous)
			if !t.grew(d, until, previous) {
				continue
			}
		}
		t.deployments = append(t.deployments, d)
	}
	return t
}

func (t timeline) takeovers(uses []VersionUse) (found []deployment) {
	type challenge struct {
		since, counted time.Time
		lead           int64
	}
	var inCharge deployment
	challenges := map[string]challenge{}
	for _, use := range uses {
		if use.Version == inCharge.version || use.Minute.Equal(inCharge.since) {
			continue
		}
		c, next := challenges[use.Version], use.Minute.Add(time.Minute)
		rival := t.versions[inCharge.version]
		if c.lead -= rival.count(c.counted, use.Minute); c.lead <= 0 {
			c = challenge{since: use.Minute}
		}
		c.lead, c.counted = c.lead+use.Count-rival.count(use.Minute, next), next
		challenges[use.Version] = c
		if c.lead >= leastLead {
			inCharge, challenges = deployment{use.Version, c.since}, map[string]challenge{}
			found = append(found, inCharge)
		}
	}
	return found
}

func (t timeline) strays(d deployment, until time.Time, newest bool) bool {
	around := t.all.count(d.since.Add(-strayWindow), d.since)
	if around == 0 {
		around = t.all.count(until, until.Add(strayWindow))
	}
	enough := int64(surelyDeployed)
	if newest {
		enough = newlyDeployed
	}
	return t.versions[d.version].count(d.since, until) < min(enough, around/strayShare)
}

func (t timeline) beganToSpread(d, previous deployment) time.Time {
	own, since := t.versions[d.version], d.since
	if own.count(previous.since.Add(-time.Hour), previous.since.Add(time.Hour)) > 0 {
		return since // What came before the takeover is left from an earlier deployment.
	}
	var best int64
	for i := own.index(d.since) - 1; i >= 0 && own[i].minute.After(previous.since); i-- {
		minute := own[i].minute
		if surplus := spreadShare*own.count(minute, d.since) - t.all.count(minute, d.since); surplus > best {
			best, since = surplus, minute
		}
	}
	return since
}

// grew reports whether the version, in some hour before until, was twice as busy as before its deployment.
func (t timeline) grew(d deployment, until time.Time, previous deployment) bool {
	own := t.versions[d.version]
	before := min(d.since.Sub(previous.since)/2, 12*time.Hour)
	usual := float64(own.count(d.since.Add(-before), d.since)) / max(before, time.Minute).Hours()
	window := min(time.Hour, max(until.Sub(d.since), time.Minute))
	return slices.ContainsFunc(own[own.index(d.since):own.index(until)], func(m mark) bool {
		return float64(own.count(m.minute, m.minute.Add(window)))/window.Hours() > 2*usual
	})
}

// tally is a running count of measurements, in order of time.
type tally []mark

type mark struct {
	minute time.Time
	total  int64
}

func (t tally) add(use VersionUse) tally {
	return append(t, mark{use.Minute, t.totalBefore(len(t)) + use.Count})
}

func (t tally) totalBefore(i int) int64 {
	if i == 0 {
		return 0
	}
	return t[i-1].total
}

// index returns the place of the first mark that is not before at.
func (t tally) index(at time.Time) int {
	i, _ := slices.BinarySearchFunc(t, at, func(m mark, at time.Time) int { return m.minute.Compare(at) })
	return i
}

func (t tally) count(from, to time.Time) int64 {
	return t.totalBefore(t.index(to)) - t.totalBefore(t.index(from))
}

func (t tally) lastBefore(at time.Time) time.Time { return t[max(0, t.index(at)-1)].minute }
