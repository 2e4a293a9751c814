package apdex

import (
	"context"
	"slices"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// Planning a query of the view takes longer than adding up years of totals. So where one answer holds
// the parts of another, the parts are added up, and rated as the view rates. A test holds the two alike.

// rated fills in all that follows from Count, Satisfied, Tolerating and Errors.
func (s Score) rated() Score {
	thousandths := thousandths(2*s.Satisfied+s.Tolerating, s.Count)
	level, _ := slices.BinarySearch([]int64{500, 700, 850, 940}, thousandths)
	s.Apdex, s.Level = float64(thousandths)/1000, []string{"unacceptable", "very_poor", "poor", "good", "excellent"}[level]
	s.Frustrated, s.Harm = s.Count-s.Satisfied-s.Tolerating, float64(s.Count-s.Satisfied)-float64(s.Tolerating)/2
	s.SmallSample, s.ErrorRate = s.Count < 100, float64(s.Errors)/float64(s.Count)
	return s
}

// thousandths rounds half up. A satisfied measurement has 2 points, and a tolerated one 1.
func thousandths(points, count int64) int64 { return (1000*points + count) / (2 * count) }

// Pool returns the score of several groups together, or nil for none. They must not be Brief.
func Pool(scores []Score) *Score {
	if len(scores) == 0 {
		return nil
	}
	var all Score
	for _, s := range scores {
		all.Count, all.Satisfied, all.Tolerating, all.Errors = all.Count+s.Count, all.Satisfied+s.Satisfied, all.Tolerating+s.Tolerating, all.Errors+s.Errors
		all.MeanSeconds += s.MeanSeconds * float64(s.Count)
	}
	all.MeanSeconds /= float64(all.Count)
	return new(all.rated())
}

// Audience is a query's scores by user, by client and by version, each with the greatest harm first.
type Audience struct {
	Users, Clients, Versions []Score
	// Total is nil with no data.
	Total *Score
}

// ReadAudience ignores q.By.
func ReadAudience(ctx context.Context, db *clickhouse.DB, q Query) (Audience, error) {
	type row struct {
		Score
		// Others has a bit for each of the three keys that the row is not grouped by.
		Others uint8 `ch:"others"`
	}
	a := Audience{Users: []Score{}, Clients: []Score{}, Versions: []Score{}}
	lists := map[uint8]*[]Score{0b011: &a.Users, 0b101: &a.Clients, 0b110: &a.Versions}
	q.By = []Key{ByUser, ByClient, ByVersion}
	err := each(ctx, db, "audience", q, func(r row) {
		if list := lists[r.Others]; list != nil {
			*list = append(*list, r.rated())
		} else {
			a.Total = new(r.rated())
		}
	})
	return a, err
}
