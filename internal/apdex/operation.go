package apdex

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// Selection is the measurements of one operation in a period.
type Selection struct {
	Domain, OperationID string
	Period
	Users, Clients, Versions []string
}

// Bin counts the durations above FromMS, up to and including ToMS.
type Bin struct {
	// FromMS is -1 in the first bin, and ToMS is nil in the last.
	FromMS int64  `json:"from_ms"`
	ToMS   *int64 `json:"to_ms"`
	Count  int64  `json:"count"`
}

// binEdges are percentages of the target. T and 4T are among them, so no bin spans two zones.
var binEdges = []int64{10, 20, 30, 50, 70, 100, 150, 200, 300, 400, 600, 1000, 2000}

// Histogram counts a selection's durations in bins that widen away from zero.
func Histogram(ctx context.Context, db *clickhouse.DB, s Selection, targetMS int64) ([]Bin, error) {
	edges := []int64{-1}
	for _, percent := range binEdges {
		edges = append(edges, max(targetMS, 1)*percent/100)
	}
	edges = slices.Compact(edges)
	bins := make([]Bin, len(edges))
	for i, edge := range edges {
		bins[i].FromMS = edge
		if i > 0 {
			bins[i-1].ToMS = &edge
		}
	}
	type row struct {
		Edge  int64 `ch:"edge"`
		Count int64 `ch:"count"`
	}
	err := each(ctx, db, "histogram", struct {
		Selection
		Edges []int64
	}{s, edges}, func(r row) { bins[slices.Index(edges, r.Edge)].Count = r.Count })
	return bins, err
}

// Measurement is one live row.
type Measurement struct {
	StartedAt time.Time `ch:"started_at"  json:"started_at"`
	Seconds   float64   `ch:"seconds"     json:"seconds"`
	Session   int64     `ch:"session"     json:"session"`
	User      string    `ch:"user_name"   json:"user"`
	Client    string    `ch:"client_kind" json:"client"`
	Version   string    `ch:"version"     json:"config_version"`
	Comment   string    `ch:"note"        json:"comment"`
	Failed    bool      `ch:"failed"      json:"failed"`
}

// Slowest returns a selection's longest measurements. Telling live rows from cancelled ones means
// grouping them by key, so the selection's score, with percentiles, is used to leave most rows out.
func Slowest(ctx context.Context, db *clickhouse.DB, s Selection, score Score, limit int) ([]Measurement, error) {
	var atLeast int64 = math.MinInt64 + 1
	for _, tail := range []struct {
		oneIn   int64
		seconds *float64
	}{{2, score.P50Seconds}, {20, score.P95Seconds}, {100, score.P99Seconds}} {
		if tail.seconds != nil && score.Count/tail.oneIn >= int64(limit) {
			atLeast = int64(math.Round(*tail.seconds * 1000))
		}
	}
	return all[Measurement](ctx, db, "slowest", struct {
		Selection
		AtLeastMS int64
		Limit     int
	}{s, atLeast, limit})
}
