package incident

import (
	"context"
	"slices"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/apdex/incident/detect"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// Explanation is what was unusual in a domain around a moment. Its JSON form is the command's.
type Explanation struct {
	Domain string    `json:"domain"`
	At     time.Time `json:"at"`
	// Period holds Count measurements.
	apdex.Period
	Count int `json:"count"`
	// Caveat says why nothing could be judged.
	Caveat string `json:"warning,omitempty"`
	// Version is the release in force. ReleasedAt is nil if it is older than the history that was read.
	Version    string     `json:"version"`
	ReleasedAt *time.Time `json:"released_at"`
	// Evidence is of the unusual operations.
	Evidence
	Incidents []Incident `json:"incidents"`
}

// Explain looks at the half-hour around a moment.
func Explain(ctx context.Context, db *clickhouse.DB, domain apdex.Domain, at, now time.Time) (Explanation, error) {
	// Clients send their rows five minutes late, and a long operation is recorded when it ends.
	const half, late = 15 * time.Minute, 15 * time.Minute
	to := earlier(at.Add(half), later(now, at)).In(at.Location()).Truncate(time.Second)
	e := Explanation{
		Domain: domain.Name, At: at.Truncate(time.Second), Period: apdex.Period{From: to.Add(-2 * half), To: to},
		Evidence: catalog{}.evidence(detect.Evidence{}), Incidents: []Incident{}, Caveat: domain.Name + " has no measurements at this time",
	}
	r, err := newReplay(ctx, db, domain, e.Period, now)
	if r == nil || err != nil {
		return e, err
	}
	if err := r.advance(ctx, to.Add(late)); err != nil {
		return e, err
	}
	moment := r.Around(e.From, e.To)
	names, err := r.catalog(ctx)
	if err != nil {
		return e, err
	}
	findings, err := r.finish(ctx)
	e.Count, e.Version, e.Evidence, e.Incidents = moment.Count, moment.Version, names.evidence(moment.Evidence), append(e.Incidents, findings.Incidents...)
	for i, o := range e.Operations {
		e.Operations[i].Since = time.Unix(moment.Since[o.ID], 0).In(r.zone)
		// An incident has seen more rows, and knows better.
		for _, known := range e.Incidents {
			if slices.Contains(known.Operations, o.Value) {
				e.Operations[i].Since = known.StartedAt
			}
		}
	}
	for _, release := range r.Releases {
		if release.At <= at.Unix() {
			e.Version, e.ReleasedAt = release.Version, new(time.Unix(release.At, 0).In(r.zone))
		}
	}
	switch {
	case moment.Judged > 0:
		e.Caveat = ""
	case moment.Count > 0:
		e.Caveat = caveat(domain.Name, time.Time{}, e.Period)
	}
	return e, err
}
