package detect

import (
	"cmp"
	"math"
	"slices"
)

// Dimension is something that a slowdown can be blamed on.
type Dimension string

// The dimensions.
const (
	ByVersion Dimension = "version"
	ByClient  Dimension = "client"
	ByUser    Dimension = "user"
)

// Cause is the one value that explains a slowdown.
type Cause struct {
	By    Dimension `json:"by"`
	Value string    `json:"value"`
}

// finding is what an episode's rows say about it.
type finding struct {
	start int64
	cause *Cause
	Evidence
}

// suspect is a value of a dimension.
type suspect struct {
	by    Dimension
	value name
}

func (s *sample) value(by Dimension) name {
	switch by {
	case ByVersion:
		return s.version
	case ByClient:
		return s.client
	}
	return s.user
}

func (d *dictionary) text(s suspect) string {
	return map[Dimension]*names{ByVersion: &d.versions, ByClient: &d.clients, ByUser: &d.users}[s.by].texts[s.value]
}

// between returns the judged rows that started in a period, and that no episode but the given one has taken.
func (d *detector) between(from, to int64, episode uint16) (found []*sample) {
	rows := d.since(from)
	for i := range rows {
		if s := &rows[i]; s.start >= from && s.start <= to && s.judged() && (s.episode == 0 || s.episode == episode) {
			found = append(found, s)
		}
	}
	return withoutOddUsers(found)
}

func only(rows []*sample, keep func(*sample) bool) (kept []*sample) {
	for _, s := range rows {
		if keep(s) {
			kept = append(kept, s)
		}
	}
	return kept
}

// investigate finds an episode's operations, onset and cause.
func (d *detector) investigate(e *episode) *finding {
	all := d.between(e.start, e.lastSlow, e.number)
	alarmed, wide := map[name]bool{}, false
	for _, c := range e.scopes {
		alarmed[c.operation], wide = true, wide || c.operation == 0
	}
	who := d.contrast(only(all, func(s *sample) bool { return wide || alarmed[s.operation] }))
	theirs := func(s *sample) bool { return who == nil || s.value(who.by) == who.value }
	slowed := slowedOperations(only(all, theirs), alarmed, wide)
	affected := func(s *sample) bool { return slowed[s.operation] && theirs(s) }
	rows := only(all, affected)
	if len(rows) == 0 { // Its rows are forgotten, or have since turned out to be a burst.
		return cmp.Or(e.finding, &finding{start: e.start})
	}

	// The onset was guessed from the first rows, and the slowdown's size is known better now.
	f, excess := &finding{start: e.start}, total(rows).mean()
	early := only(d.between(e.start-max(hour, e.detected-e.start), e.detected, e.number), affected)
	slices.SortStableFunc(early, byStart)
	if len(early) >= fewestRows {
		f.start = early[min(changePoint(early, excess), len(early)-fewestRows)].start
	}
	if who != nil {
		f.cause = &Cause{who.by, d.text(*who)}
	}
	if who == nil || who.by != ByUser {
		if release := d.blameRelease(e, f.start, excess, affected); release.Version != "" {
			f.cause, f.start = &Cause{ByVersion, release.Version}, min(max(f.start, release.At), e.detected-1)
		}
	}
	f.Evidence = d.evidence(only(all, func(s *sample) bool { return slowed[s.operation] && s.start >= f.start }), theirs)
	return f
}

// contrast returns the value whose rows are slow while the others' are not, or nil.
func (d *detector) contrast(rows []*sample) (found *suspect) {
	const deviations = 3.5
	all, clearest := total(rows), deviations
	// Where two values have the same rows, the first dimension is the likelier cause.
	for _, by := range []Dimension{ByVersion, ByUser, ByClient} {
		var values groups[name]
		for _, s := range rows {
			values.add(s.value(by), s)
		}
		for i, in := range values.tallies {
			out, s := all.minus(in), suspect{by, values.keys[i]}
			z := (in.mean() - out.mean()) / math.Sqrt(in.scatter()+out.scatter())
			// The others' excess must be small, and no mere accident of having few rows.
			explains := out.mean()+math.Sqrt(out.scatter()) < in.mean()/2 && in.mean() > clearly
			if in.n >= fewestRows && out.n >= fewestRows/2 && explains && z > clearest+1e-6 && d.text(s) != "" {
				found, clearest = &s, z
			}
		}
	}
	return found
}

// slowedOperations adds to the alarmed operations those that were slow with them.
func slowedOperations(rows []*sample, alarmed map[name]bool, wide bool) map[name]bool {
	var operations groups[name]
	for _, s := range rows {
		operations.add(s.operation, s)
	}
	// Among many innocent operations, some look slow by chance. Where most are slow, less proof will do.
	needed, slow, common := math.Sqrt(2*math.Log(float64(len(operations.keys)+1)))+1.5, 0, total(rows).mean()
	for _, t := range operations.tallies {
		if t.mean() > max(clearly, common/2) {
			slow++
		}
	}
	if wide && 3*slow >= 2*len(operations.keys) {
		needed = 1.5
	}
	slowed, clearest := map[name]bool{}, 0
	for i, t := range operations.tallies {
		if alarmed[operations.keys[i]] && t.mean() > clearly/2 || t.mean() > clearly && t.z() > needed {
			slowed[operations.keys[i]] = true
		}
		if t.z() > operations.tallies[clearest].z() {
			clearest = i
		}
	}
	if len(operations.keys) > 0 {
		slowed[operations.keys[clearest]] = true
	}
	return slowed
}

// blameRelease weighs "slow on this version" against "slow since the onset". The two differ only on the
// version's rows before the onset, which must be slow, and on other versions' rows after it, which must not.
func (d *detector) blameRelease(e *episode, onset int64, excess float64, affected func(*sample) bool) (blamed Release) {
	// The onset was fitted to these rows, which gives it a head start. It keeps less of it if the
	// slowdown has passed, since a release's seldom does.
	const headStart, passed, mostOfOneRow = 6.5, 3.5, 2
	best := -headStart
	for _, release := range *d.releases {
		number, seen := d.versions.numbers[release.Version]
		if !seen || release.At < onset-4*day || release.At > min(e.lastSlow, e.detected+hour) {
			continue
		}
		var logOdds float64
		var on, after tally
		for _, s := range only(d.between(min(release.At, onset), e.lastSlow+calm, e.number), affected) {
			slow := clip((float64(s.excess)-excess/2)*excess/float64(s.variance), mostOfOneRow)
			switch {
			case s.edge:
			case s.start > e.lastSlow:
				if s.version == number {
					after.add(s)
				}
			case s.version == number && s.start < onset:
				logOdds += slow
			case s.version == number:
				on.add(s)
			case s.start >= onset && s.start <= e.detected:
				logOdds -= slow
			}
		}
		if e.outcome == Recovered && after.n >= fewestRows/2 {
			logOdds -= passed
		}
		if logOdds > best && on.n >= fewestRows/2 && on.mean() > excess/2 {
			blamed, best = release, logOdds
		}
	}
	return blamed
}
