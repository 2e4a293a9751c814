package apdex

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// Agreement says which intervals count, and the score that each should reach.
type Agreement struct {
	// Floor is the lowest score that meets the agreement.
	Floor float64
	// Interval is ByFiveMinutes, ByHour or ByDay.
	Interval Key
	Schedule
	Zone *time.Location
}

// Attainment is how one group did under an Agreement.
type Attainment struct {
	Group
	Met, Missed, NoData int
	// Count and Harm are of the measurements in those intervals.
	Count int64
	Harm  float64
	// Targets are the values of T that the intervals were scored by, in seconds and in order of time.
	// They are empty unless the group is one operation's.
	Targets []float64
}

// Share is the part of the intervals with data that met the agreement, or nil if there were none.
func (a Attainment) Share() *float64 {
	if a.Met+a.Missed == 0 {
		return nil
	}
	return new(float64(a.Met) / float64(a.Met+a.Missed))
}

// Apdex is the score of all the intervals together, rounded as the view rounds, or nil if they have no data.
func (a Attainment) Apdex() *float64 {
	if a.Count == 0 {
		return nil
	}
	points := 2*a.Count - int64(2*a.Harm)
	return new(float64((1000*points+a.Count)/(2*a.Count)) / 1000)
}

// FewIntervals is the number under which a share says little.
const FewIntervals = 5

// footing is 0 for a share that rests on enough intervals, and rises as they become few, one and none.
func (a Attainment) footing() int {
	return slices.IndexFunc([]int{FewIntervals, 2, 1, 0}, func(least int) bool { return a.Met+a.Missed >= least })
}

// SLA scores each working interval of q's period for each of its groups, the lowest share first.
// An interval that an end of the period cuts is judged by the part inside. When q groups by domain
// alone, each of its domains gets a row, with data or not.
func SLA(ctx context.Context, db *clickhouse.DB, q Query, agreement Agreement) ([]Attainment, error) {
	groups := map[Group]*Attainment{}
	intervals := agreement.intervals(q.Period)
	add := func(g Group) *Attainment {
		g.OperationID = cmp.Or(g.OperationID, noOperation)
		if groups[g.timeless()] == nil {
			groups[g.timeless()] = &Attainment{Group: g, NoData: len(intervals)}
		}
		return groups[g.timeless()]
	}
	if slices.Equal(q.By, []Key{ByDomain}) {
		for _, domain := range q.Domains {
			add(Group{Domain: domain})
		}
	}
	q.By, q.Brief, q.Percentiles, q.Limit = append(slices.Clone(q.By), agreement.Interval), true, false, 0
	err := each(ctx, db, "scores", q, func(s Score) {
		group := add(s.Group)
		if !intervals[interval{s.Time.Unix(), s.Day}] {
			return
		}
		group.NoData--
		group.Count, group.Harm = group.Count+s.Count, group.Harm+s.Harm
		if s.TargetSeconds != nil {
			group.Targets = slices.Compact(append(group.Targets, *s.TargetSeconds))
		}
		if s.Apdex >= agreement.Floor {
			group.Met++
		} else {
			group.Missed++
		}
	})
	rows := make([]Attainment, 0, len(groups))
	for _, group := range groups {
		rows = append(rows, *group)
	}
	SortAttainments(rows)
	return rows, err
}

// SortAttainments puts the lowest share first. Shares that rest on few intervals come after, and groups with no data last.
func SortAttainments(rows []Attainment) {
	share := func(a Attainment) float64 { return *cmp.Or(a.Share(), new(2.0)) }
	slices.SortFunc(rows, func(a, b Attainment) int {
		return cmp.Or(cmp.Compare(a.footing(), b.footing()), cmp.Compare(share(a), share(b)), cmp.Compare(b.Missed, a.Missed), cmp.Compare(a.Domain, b.Domain),
			cmp.Compare(a.Operation, b.Operation), cmp.Compare(a.User, b.User), cmp.Compare(a.Client, b.Client),
			cmp.Compare(a.Version, b.Version), cmp.Compare(a.Session, b.Session))
	})
}

// AttainmentChange is one group under an agreement on both sides of a change. A side that lacks the group is nil.
type AttainmentChange struct {
	Group
	Baseline, Current *Attainment
}

// Change is the current share less the baseline's, or nil without both.
func (c AttainmentChange) Change() *float64 {
	if c.Baseline == nil || c.Current == nil || c.Baseline.Share() == nil || c.Current.Share() == nil {
		return nil
	}
	return new(*c.Current.Share() - *c.Baseline.Share())
}

// PairAttainments keeps the order of the current side, and adds the groups that only the baseline has.
func PairAttainments(baseline, current []Attainment) (rows []AttainmentChange) {
	place := map[Group]int{}
	for i := range current {
		place[current[i].timeless()], rows = i, append(rows, AttainmentChange{Group: current[i].Group, Current: &current[i]})
	}
	for i := range baseline {
		if at, found := place[baseline[i].timeless()]; found {
			rows[at].Baseline = &baseline[i]
		} else {
			rows = append(rows, AttainmentChange{Group: baseline[i].Group, Baseline: &baseline[i]})
		}
	}
	return rows
}

// What the view gives in a column that was not grouped by.
const (
	noOperation = "00000000-0000-0000-0000-000000000000"
	noDay       = "1970-01-01"
)

// interval is a step of time as the view names it.
type interval struct {
	unix int64
	day  string
}

// intervals walks the period in real time, so a day on which the clocks change has 23 or 25 hours.
func (a Agreement) intervals(p Period) map[interval]bool {
	const stride = 5 * time.Minute // divides every zone's offset
	found := map[interval]bool{}
	for t := p.From.Truncate(stride).In(a.Zone); t.Before(p.To); t = t.Add(stride) {
		switch {
		case !a.working(t):
		case a.Interval == ByDay:
			found[interval{0, t.Format(time.DateOnly)}] = true
		case a.Interval == ByHour:
			found[interval{t.Unix() - int64(t.Minute()*60), noDay}] = true
		default:
			found[interval{t.Unix(), noDay}] = true
		}
	}
	return found
}
