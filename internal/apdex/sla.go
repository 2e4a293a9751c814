package apdex

import (
	"cmp"
	"context"
	"math"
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
	return new(float64(thousandths(2*a.Count-int64(2*a.Harm), a.Count)) / 1000)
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
	type row struct {
		Group
		Met       uint64    `ch:"met"`
		Intervals uint64    `ch:"intervals"`
		Count     int64     `ch:"measurements"`
		Harm      float64   `ch:"total_harm"`
		Targets   []float64 `ch:"targets"`
	}
	var silent []string
	if slices.Equal(q.By, []Key{ByDomain}) {
		silent = slices.Clone(q.Domains)
	}
	intervals, rows := agreement.intervals(q.Period), []Attainment{}
	q.By = append(slices.Clone(q.By), agreement.Interval)
	if agreement.Schedule != Always() {
		q.Schedule = &agreement.Schedule
	}
	values := struct {
		Query
		Floor float64
	}{q, agreement.Floor}
	err := each(ctx, db, "attainments", values, func(r row) {
		rows = append(rows, Attainment{r.Group, int(r.Met), int(r.Intervals - r.Met), intervals - int(r.Intervals), r.Count, r.Harm, r.Targets})
		silent = slices.DeleteFunc(silent, func(domain string) bool { return domain == r.Domain })
	})
	for _, domain := range silent {
		rows = append(rows, Attainment{Group: Group{Domain: domain}, NoData: intervals})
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

// intervals counts those that have a working minute. It walks the period in real time, so a day on which the
// clocks change has 23 or 25 hours.
func (a Agreement) intervals(p Period) (n int) {
	stride, length := int64(300), int64(a.Interval.Step().Seconds()) // Five minutes divide every zone's offset.
	if (a.Opens%(5*time.Minute))+(a.Closes%(5*time.Minute)) != 0 {
		stride = 60
	}
	last := int64(math.MinInt64)
	for t := p.From.Unix() / stride * stride; time.Unix(t, 0).Before(p.To); t += stride {
		_, offset := time.Unix(t, 0).In(a.Zone).Zone()
		local := t + int64(offset)
		start := local - local%length
		if a.Interval != ByDay {
			start -= int64(offset)
		}
		if start != last && a.working(time.Unix(local, 0).UTC()) {
			n, last = n+1, start
		}
	}
	return n
}
