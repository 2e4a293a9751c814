package page

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/apdex/incident"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// listedIncident is an incident as a list or a chart shows it.
type listedIncident struct {
	Key    string `json:"key"`
	Domain string `json:"domain"`
	// Title is that of the most harmed of its Operations.
	Title      string `json:"title"`
	Operations int    `json:"operations"`
	Ongoing    bool   `json:"ongoing"`
	// Period ends now while it goes on.
	apdex.Period
	Cause    *incident.Cause `json:"cause"`
	Slowdown float64         `json:"slowdown"`
	incident.Size
}

func listed(i incident.Incident) listedIncident {
	now := time.Now()
	l := listedIncident{
		Key: i.Key(), Domain: i.Domain, Title: i.Evidence.Operations[0].Title, Operations: len(i.Operations), Ongoing: i.Ongoing(now),
		Period: apdex.Period{From: i.StartedAt, To: i.LastSlowAt}, Cause: i.Cause, Slowdown: i.Slowdown, Size: i.Size,
	}
	if l.Ongoing {
		l.To = now.Truncate(time.Minute).Add(time.Minute)
	}
	return l
}

// incidentList is what a view says of its domains' incidents.
type incidentList struct {
	// Incidents are the newest first.
	Incidents []listedIncident `json:"incidents"`
	// Unwatched are the domains in which none can be found yet.
	Unwatched []string `json:"unwatched"`
}

// readIncidents keeps to q's domains and period, and to its operations if it names any.
func (l *incidentList) readIncidents(b batch, q apdex.Query) {
	l.Incidents, l.Unwatched = []listedIncident{}, []string{}
	b.Go(func() error {
		stored, err := incident.Stored(b.ctx, b.db, "", q.Period)
		for _, i := range slices.Backward(stored) {
			chosen := len(q.Operations) == 0 || slices.ContainsFunc(i.Evidence.Operations, func(o incident.Operation) bool { return slices.Contains(q.Operations, o.ID) })
			if chosen && slices.Contains(q.Domains, i.Domain) {
				l.Incidents = append(l.Incidents, listed(i))
			}
		}
		for i := 0; i < len(q.Domains) && err == nil; i++ {
			var coverage *incident.Coverage
			if coverage, err = incident.Covered(b.ctx, b.db, q.Domains[i]); coverage == nil || !coverage.Ready {
				l.Unwatched = append(l.Unwatched, q.Domains[i])
			}
		}
		return err
	})
}

type incidentAnswer struct {
	scope
	Incident  incident.Incident `json:"incident"`
	Incidents []listedIncident  `json:"incidents"`
	// Timeline is of the incident's operations, and of its client or user if it has one.
	Timeline []point         `json:"timeline"`
	Releases []apdex.Release `json:"releases"`
	Counts   counts          `json:"counts"`
}

func incidentView(ctx context.Context, db *clickhouse.DB, params url.Values) (any, error) {
	s, err := parseScope(ctx, db, url.Values{"domain": params["domain"]})
	if err != nil {
		return nil, err
	}
	stored, err := incident.Stored(ctx, db, s.Domain.Name, apdex.AllTime())
	if err != nil {
		return nil, err
	}
	key := params.Get("incident")
	at := slices.IndexFunc(stored, func(i incident.Incident) bool { return i.ID == key || i.Key() == key })
	if at < 0 {
		return nil, &problem{http.StatusNotFound, "no_incident", key}
	}
	i, shown := stored[at], listed(stored[at])
	margin := max(time.Hour, shown.To.Sub(shown.From))
	to := slices.MinFunc([]time.Time{shown.To.Add(margin / 2), last(0).To}, time.Time.Compare)
	s.Frame = newFrame(apdex.Period{From: shown.From.Add(-margin).Truncate(time.Minute).UTC(), To: to.Truncate(time.Minute).UTC()}, s.zone)
	// A minute has too few measurements of one operation for a score.
	if s.Frame.Step == apdex.ByMinute {
		s.Frame.Step, s.Frame.StepSeconds = apdex.ByFiveMinutes, apdex.ByFiveMinutes.Step().Seconds()
	}
	q := apdex.Query{Period: s.Frame.Period, Filter: i.Filter(), Percentiles: true}
	answer := incidentAnswer{scope: s, Incident: i, Incidents: []listedIncident{shown}}
	var steps []apdex.Score
	b := newBatch(ctx, db)
	b.brief(&steps, q, 0, s.Frame.Step)
	b.Go(func() (err error) {
		answer.Releases, err = apdex.Releases(b.ctx, db, i.Domain, q.Period)
		return err
	})
	err = b.Wait()
	answer.Timeline = s.points(steps)
	return answer, err
}
