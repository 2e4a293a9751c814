package page

import (
	"context"
	"math"
	"net/url"

	"github.com/google/uuid"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

const slowestRows = 20

type operationAnswer struct {
	breakdown
	// Title names the operation also when it has no measurements.
	Title     string              `json:"title"`
	Histogram []apdex.Bin         `json:"histogram"`
	Slowest   []apdex.Measurement `json:"slowest"`
}

func operation(ctx context.Context, db *clickhouse.DB, params url.Values) (any, error) {
	id, err := uuid.Parse(params.Get("operation"))
	if err != nil {
		return nil, badRequest("operation must be a UUID")
	}
	s, err := parseScope(ctx, db, params)
	if err != nil {
		return nil, err
	}
	answer := operationAnswer{breakdown: breakdown{scope: s}, Histogram: []apdex.Bin{}, Slowest: []apdex.Measurement{}}
	q := s.query
	q.Operations, q.WithoutPerUnit = []string{id.String()}, false
	ranked := q
	ranked.By, ranked.Percentiles = []apdex.Key{apdex.ByOperation}, true

	var steps []apdex.Score
	b := newBatch(ctx, db)
	b.brief(&steps, ranked, 0, s.Frame.Step)
	b.Go(func() error { return answer.readDurations(b, ranked) })
	answer.readLists(b, q, params)
	b.Go(func() (err error) {
		answer.Title, err = apdex.Title(b.ctx, db, s.Domain.Name, id)
		return err
	})
	err = b.Wait()
	answer.Timeline = s.points(steps)
	return answer, err
}

// readDurations reads the total first: the histogram needs its target, and the slowest its percentiles.
func (a *operationAnswer) readDurations(b batch, q apdex.Query) error {
	scores, err := apdex.Scores(b.ctx, b.db, q)
	a.Total = only(scores)
	if err != nil || a.Total == nil {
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
