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
	if err != nil {
		return nil, err
	}
	answer := domainAnswer{breakdown: breakdown{scope: s}}
	list := s.query
	list.Percentiles = list.To.Sub(list.From) <= listPercentilesUpTo

	var total, steps []apdex.Score
	b := newBatch(ctx, db)
	b.scores(&total, s.query, 0)
	b.brief(&steps, s.query, 0, s.Frame.Step)
	b.scores(&answer.Operations, list, 0, apdex.ByOperation)
	answer.readLists(b, s.query, params)
	answer.readIncidents(b, s.query)
	err = b.Wait()
	answer.Counts.Operations = cut(&answer.Operations, maxOperations)
	answer.Total, answer.Timeline = only(total), s.points(steps)
	return answer, err
}
