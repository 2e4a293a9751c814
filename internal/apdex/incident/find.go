package incident

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/apdex/incident/detect"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// Findings are a domain's incidents in a period, oldest first.
type Findings struct {
	Incidents []Incident
	// Caveat says which part of the period had too little history to be judged, if any.
	Caveat string
}

// replay is one pass of a scanner over stored rows.
type replay struct {
	*reader
	*detect.Scanner
	period apdex.Period
	// read is how far it has come, and end how far it can go.
	read, end time.Time
}

// newReplay returns nil if the domain has no rows near the period.
func newReplay(ctx context.Context, db *clickhouse.DB, domain apdex.Domain, p apdex.Period, now time.Time) (*replay, error) {
	r, err := newReader(db, domain)
	if err != nil {
		return nil, err
	}
	// The minute that is going on is left for later, as the live job leaves it.
	end := now.Truncate(time.Minute)
	days, err := r.days(ctx, p.From.Add(-day), earlier(end, p.To.Add(day)))
	if err != nil || len(days) == 0 {
		return nil, err
	}
	first, last := time.Unix(days[0].start, 0), time.Unix(days[len(days)-1].start, 0).Add(day)
	scanner := detect.NewScanner(r.zone, earlier(later(p.From, first), last), last)
	from, _ := scanner.Span()
	scanner.Releases, err = r.releases(ctx, from, last)
	return &replay{r, scanner, p, from, end}, err
}

func (r *replay) advance(ctx context.Context, to time.Time) error {
	to = earlier(to.Truncate(time.Minute), r.end)
	if !to.After(r.read) {
		return nil
	}
	err := r.rows(ctx, r.read, to, r.Add)
	r.Flush()
	r.read = to
	return err
}

// finish reads on until the period's incidents are detected, and have ended.
func (r *replay) finish(ctx context.Context) (f Findings, _ error) {
	last := r.period.To.Add(detect.LongestEpisode * time.Second)
	for to := r.period.To.Add(day); ; to = to.Add(day) {
		if err := r.advance(ctx, to); err != nil {
			return f, err
		}
		if !to.Before(earlier(r.end, last)) || !r.Following(r.period.To) {
			break
		}
	}
	names, err := r.catalog(ctx)
	if err != nil {
		return f, err
	}
	for _, slowdown := range r.Slowdowns() {
		if i := r.describe(slowdown, names); i.Touches(r.period) {
			if i.Size, err = r.size(ctx, i); err != nil {
				return f, err
			}
			f.Incidents = append(f.Incidents, i)
		}
	}
	slices.SortStableFunc(f.Incidents, func(a, b Incident) int { return a.StartedAt.Compare(b.StartedAt) })
	f.Caveat = caveat(r.domain, r.JudgedFrom().In(r.zone), r.period)
	return f, nil
}

func caveat(domain string, judgedFrom time.Time, p apdex.Period) string {
	const why = "it takes a week of measurements to learn what is usual"
	switch {
	case judgedFrom.IsZero() || !judgedFrom.Before(p.To):
		return fmt.Sprintf("%s has too little history to find incidents: %s", domain, why)
	case judgedFrom.After(p.From):
		return fmt.Sprintf("%s has too little history to find incidents before %s: %s", domain, judgedFrom.Format("2006-01-02 15:04"), why)
	}
	return ""
}

// Find works out from the stored measurements the incidents that touch a period.
func Find(ctx context.Context, db *clickhouse.DB, domain apdex.Domain, p apdex.Period, now time.Time) (Findings, error) {
	r, err := newReplay(ctx, db, domain, p, now)
	if r == nil || err != nil {
		return Findings{Caveat: domain.Name + " has no measurements in this period"}, err
	}
	return r.finish(ctx)
}

func earlier(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }
func later(a, b time.Time) time.Time   { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }
