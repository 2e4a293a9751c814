package page

import (
	"context"
	"net/url"
	"slices"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// releaseSide is how far a comparison looks to each side of a release: a whole week of work.
const releaseSide = 7 * day

type releaseAnswer struct {
	scope
	Releases []apdex.Release `json:"releases"`
	// Release is the chosen one, or nil if there is none.
	Release    *apdex.Release     `json:"release"`
	Total      *apdex.Comparison  `json:"total"`
	Timeline   []point            `json:"timeline"`
	Operations []apdex.Comparison `json:"operations"`
}

// release compares a version with the one before it. Sides are told apart by version, not by time,
// since sessions that began before a dynamic update go on with the old one.
func release(ctx context.Context, db *clickhouse.DB, params url.Values) (any, error) {
	if !params.Has("from") {
		params.Set("range", "100d")
	}
	s, err := parseScope(ctx, db, params)
	if err != nil {
		return nil, err
	}
	answer := releaseAnswer{scope: s, Timeline: []point{}, Operations: []apdex.Comparison{}}
	answer.Releases, err = apdex.Releases(ctx, db, s.Domain.Name, s.Frame.Period)
	if err != nil || len(answer.Releases) == 0 {
		return answer, err
	}
	chosen := answer.Releases[len(answer.Releases)-1]
	if i := slices.IndexFunc(answer.Releases, func(r apdex.Release) bool { return r.Version == params.Get("release") }); i >= 0 {
		chosen = answer.Releases[i]
	}
	around := apdex.Period{From: chosen.Time.Add(-releaseSide), To: chosen.Time.Add(releaseSide)}
	if now := last(0).To; now.Before(around.To) && now.After(chosen.Time) {
		around.To = now
	}
	answer.Release, answer.Frame = &chosen, newFrame(around)

	both := s.query
	both.Period, both.Versions = around, nil
	var steps []apdex.Score
	var total []apdex.Comparison
	b := newBatch(ctx, db)
	b.brief(&steps, both, 0, answer.Frame.Step)
	compare := func(into *[]apdex.Comparison, by ...apdex.Key) {
		baseline := both
		baseline.By, baseline.Percentiles, baseline.Versions = by, len(by) > 0, []string{chosen.Previous}
		current := baseline
		current.Versions = []string{chosen.Version}
		b.Go(func() (err error) {
			*into, err = apdex.Compare(b.ctx, db, baseline, current)
			return err
		})
	}
	compare(&total)
	compare(&answer.Operations, apdex.ByOperation)
	err = b.Wait()
	answer.Timeline = answer.points(steps)
	if len(total) > 0 {
		answer.Total = &total[0]
	}
	return answer, err
}
