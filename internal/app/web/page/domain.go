package page

import (
	"context"
	"net/url"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

const (
	// topRows is the length of the page's short lists, and sideRows of two that share the room of one.
	topRows  = 10
	sideRows = 5
	// maxOperations bounds the full list. A large configuration has about a thousand.
	maxOperations = 3000
	// listPercentilesUpTo is the longest period whose list of operations has percentiles. Exact ones
	// for every operation at once double the time of a long view.
	listPercentilesUpTo = 14 * day
)

type domainAnswer struct {
	scope
	Total      *apdex.Score    `json:"total"`
	Timeline   []point         `json:"timeline"`
	Releases   []apdex.Release `json:"releases"`
	Operations []apdex.Score   `json:"operations"`
	Users      []apdex.Score   `json:"users"`
	Clients    []apdex.Score   `json:"clients"`
	Versions   []apdex.Score   `json:"versions"`
}

func domain(ctx context.Context, db *clickhouse.DB, params url.Values) (any, error) {
	s, err := parseScope(ctx, db, params)
	if err != nil {
		return nil, err
	}
	answer := domainAnswer{scope: s}
	list := s.query
	list.Percentiles = list.To.Sub(list.From) <= listPercentilesUpTo

	var total, steps []apdex.Score
	b := newBatch(ctx, db)
	b.scores(&total, s.query, 0)
	b.brief(&steps, s.query, 0, s.Frame.Step)
	b.scores(&answer.Operations, list, maxOperations, apdex.ByOperation)
	b.brief(&answer.Users, s.query, topRows, apdex.ByUser)
	b.brief(&answer.Clients, s.query, sideRows, apdex.ByClient)
	b.brief(&answer.Versions, s.query, sideRows, apdex.ByVersion)
	b.releases(&answer.Releases, s)
	err = b.Wait()
	answer.Total, answer.Timeline = only(total), s.points(steps)
	return answer, err
}
