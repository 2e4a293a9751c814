package page

import (
	"context"
	"net/url"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// listPercentilesUpTo is the longest period whose list of operations has percentiles. Exact ones
// for every operation at once double the time of a long view.
const listPercentilesUpTo = 14 * day

type domainAnswer struct {
	breakdown
	Operations []apdex.Score `json:"operations"`
}

func domain(ctx context.Context, db *clickhouse.DB, params url.Values) (any, error) {
	s, err := parseScope(ctx, db, params)
	if err == nil {
		err = s.weigh(ctx, db, params)
	}
	if err != nil {
		return nil, err
	}
	answer := domainAnswer{breakdown: newBreakdown(s)}
	list := s.query
	list.Percentiles = !s.Partial && list.To.Sub(list.From) <= listPercentilesUpTo

	var steps []apdex.Score
	b := newBatch(ctx, db)
	b.brief(&steps, s.query, 0, s.Frame.Step)
	b.scores(&answer.Operations, list, 0, apdex.ByOperation)
	answer.readAudience(b, s.query, params, &answer.Total)
	if !s.Partial {
		answer.readReleases(b)
	}
	answer.readIncidents(b, s.query)
	err = b.Wait()
	answer.Counts.Operations = cut(&answer.Operations, maxOperations)
	answer.Timeline = s.points(steps)
	return answer, err
}
