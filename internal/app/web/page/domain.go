package page

import (
	"context"
	"net/url"
	"time"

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
	answer := domainAnswer{breakdown: breakdown{scope: s, Releases: []apdex.Release{}}}
	list := s.query
	list.Percentiles = !s.Partial && list.To.Sub(list.From) <= listPercentilesUpTo

	var steps, people []apdex.Score
	b := newBatch(ctx, db)
	b.scores(&steps, s.query, 0, s.Frame.Step, apdex.ByVersion)
	b.scores(&answer.Operations, list, 0, apdex.ByOperation)
	b.Go(func() (err error) {
		people, err = readPeople(b, s)
		return err
	})
	if !s.Partial {
		answer.readReleases(b)
	}
	answer.readIncidents(b, s.query)
	err = b.Wait()
	answer.Counts.Operations = cut(&answer.Operations, maxOperations)
	answer.Total = apdex.Pool(steps)
	answer.Timeline = s.points(apdex.PoolBy(steps, func(g apdex.Group) apdex.Group { return apdex.Group{Time: g.Time, Day: g.Day} }))
	answer.setLists(people, steps, params)
	return answer, err
}

// readPeople reads the scores by user and client. A partial answer does without them if they are not
// quick, as while their totals are made anew after an edit of T.
func readPeople(b batch, s scope) ([]apdex.Score, error) {
	const longest = 1500 * time.Millisecond
	ctx, cancel := context.WithCancel(b.ctx)
	defer cancel()
	if s.Partial {
		defer time.AfterFunc(longest, cancel).Stop()
	}
	q := s.query
	q.By = []apdex.Key{apdex.ByUser, apdex.ByClient}
	people, err := apdex.Scores(ctx, b.db, q)
	if err != nil && ctx.Err() != nil {
		return nil, b.ctx.Err()
	}
	return people, err
}
