package page

import (
	"context"
	"math"
	"net/url"

	"github.com/google/uuid"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/apdex/report"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

const (
	slowestRows    = 20
	suggestedScore = 0.85
)

type operationAnswer struct {
	breakdown
	// Title names the operation also when it has no measurements.
	Title     string              `json:"title"`
	Histogram []apdex.Bin         `json:"histogram"`
	Slowest   []apdex.Measurement `json:"slowest"`
	// Trial is the score at the T of the parameter try, if that is one. Suggested is the least T, in seconds, for suggestedScore.
	Trial     *apdex.Score `json:"trial"`
	Suggested *float64     `json:"suggested_target_seconds"`
}

func operation(ctx context.Context, db *clickhouse.DB, params url.Values) (any, error) {
	id, err := uuid.Parse(params.Get("operation"))
	if err != nil {
		return nil, badRequest("operation must be a UUID")
	}
	s, err := parseScope(ctx, db, params)
	if err == nil {
		err = s.weigh(ctx, db, params)
	}
	if err != nil {
		return nil, err
	}
	answer := operationAnswer{breakdown: breakdown{scope: s, Releases: []apdex.Release{}}, Histogram: []apdex.Bin{}, Slowest: []apdex.Measurement{}}
	q := s.query
	q.Operations, q.WithoutPerUnit = []string{id.String()}, false
	ranked := q
	ranked.By, ranked.Percentiles = []apdex.Key{apdex.ByOperation}, !s.Partial

	var steps, people []apdex.Score
	b := newBatch(ctx, db)
	b.brief(&steps, ranked, 0, s.Frame.Step)
	b.Go(func() error { return answer.readDurations(b, ranked) })
	if !s.Partial {
		b.scores(&people, q, 0, apdex.ByUser, apdex.ByClient, apdex.ByVersion)
		answer.readReleases(b)
		b.Go(func() error { return answer.readWhatIf(b, q, params.Get("try")) })
	}
	answer.readIncidents(b, q)
	b.Go(func() (err error) {
		answer.Title, err = apdex.Title(b.ctx, db, s.Domain.Name, id)
		return err
	})
	err = b.Wait()
	answer.Timeline = s.points(steps)
	answer.setLists(people, people, params)
	return answer, err
}

// readWhatIf takes text that is no T for one that is still being typed.
func (a *operationAnswer) readWhatIf(b batch, q apdex.Query, typed string) error {
	suggestions, err := apdex.SuggestTargets(b.ctx, b.db, q, suggestedScore)
	for _, hundredths := range suggestions {
		a.Suggested = new(float64(hundredths) / 100)
	}
	q.By = []apdex.Key{apdex.ByOperation}
	q.TrialTarget, _ = report.ParseTarget(typed)
	if err != nil || q.TrialTarget == 0 {
		return err
	}
	scores, err := apdex.Scores(b.ctx, b.db, q)
	a.Trial = only(scores)
	return err
}

// readDurations reads the total first: the histogram needs its target, and the slowest its percentiles.
func (a *operationAnswer) readDurations(b batch, q apdex.Query) error {
	scores, err := apdex.Scores(b.ctx, b.db, q)
	a.Total = only(scores)
	if err != nil || a.Total == nil || a.Partial {
		return err
	}
	selection := apdex.Selection{
		Domain: a.Domain.Name, OperationID: a.Total.OperationID, Period: q.Period,
		Users: q.Users, Clients: q.Clients, Versions: q.Versions,
	}
	if a.Histogram, err = apdex.Histogram(b.ctx, b.db, selection, int64(math.Round(*a.Total.TargetSeconds*1000))); err != nil {
		return err
	}
	a.Slowest, err = apdex.Slowest(b.ctx, b.db, selection, *a.Total, slowestRows)
	return err
}
