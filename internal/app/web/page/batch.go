package page

import (
	"context"
	"time"

	ch "github.com/ClickHouse/clickhouse-go/v2"
	"golang.org/x/sync/errgroup"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// queriesPerView is how many queries of one view run at once, unless others are wanted too.
const queriesPerView = 3

type crowdedKey struct{}

// crowded returns a context in which a view takes one thread of ClickHouse, and so leaves room for the stream.
func crowded(ctx context.Context, db *clickhouse.DB) context.Context {
	return ch.Context(context.WithValue(ctx, crowdedKey{}, true), ch.WithSettings(db.Settings(clickhouse.Settings{"max_threads": 1})))
}

// batch runs the queries of a view side by side. Their results are ready when Wait returns.
type batch struct {
	*errgroup.Group
	ctx context.Context
	db  *clickhouse.DB
}

func newBatch(ctx context.Context, db *clickhouse.DB) batch {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(queriesPerView)
	if ctx.Value(crowdedKey{}) != nil {
		group.SetLimit(1)
	}
	return batch{group, ctx, db}
}

// scores reads the first limit groups of q by the keys, or all of them if limit is 0.
func (b batch) scores(into *[]apdex.Score, q apdex.Query, limit int, by ...apdex.Key) {
	q.By, q.Limit = by, limit
	b.Go(func() (err error) {
		*into, err = apdex.Scores(b.ctx, b.db, q)
		return err
	})
}

// brief is scores for what shows only APDEX, count and harm.
func (b batch) brief(into *[]apdex.Score, q apdex.Query, limit int, by ...apdex.Key) {
	q.Brief = true
	b.scores(into, q, limit, by...)
}

// point is a step of a chart. A step with no data has no point.
type point struct {
	// Time is the step's start in Unix seconds.
	Time        int64    `json:"time"`
	Apdex       float64  `json:"apdex"`
	Level       string   `json:"level"`
	Count       int64    `json:"count"`
	SmallSample bool     `json:"small_sample"`
	P50         *float64 `json:"p50_seconds,omitempty"`
	P95         *float64 `json:"p95_seconds,omitempty"`
	P99         *float64 `json:"p99_seconds,omitempty"`
}

func pointOf(s apdex.Score, step apdex.Key, zone *time.Location) point {
	if step == apdex.ByDay {
		s.Time, _ = time.ParseInLocation(time.DateOnly, s.Day, zone) // ClickHouse wrote it
	}
	return point{s.Time.Unix(), s.Apdex, s.Level, s.Count, s.SmallSample, s.P50Seconds, s.P95Seconds, s.P99Seconds}
}

func (s scope) points(scores []apdex.Score) []point {
	points := make([]point, len(scores))
	for i, score := range scores {
		points[i] = pointOf(score, s.Frame.Step, s.zone)
	}
	return points
}

// only returns the score of a query that has one group, or nil if it had no data.
func only(scores []apdex.Score) *apdex.Score {
	if len(scores) == 0 {
		return nil
	}
	return &scores[0]
}
