package apdex

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// Comparison is one group on both sides of a change. A side with no data is nil.
type Comparison struct {
	Group
	Baseline *Score `json:"baseline"`
	Current  *Score `json:"current"`
	// ApdexChange is the current score less the baseline's, or nil without both.
	ApdexChange *float64 `json:"apdex_change"`
}

// addedHarm is the harm that the current measurements would not have done at the baseline's score.
func (c Comparison) addedHarm() float64 {
	if c.ApdexChange == nil {
		return math.Inf(-1)
	}
	return -*c.ApdexChange * float64(c.Current.Count)
}

// Compare puts the answers to two queries with the same keys side by side, the worst change first.
func Compare(ctx context.Context, db *clickhouse.DB, baseline, current Query) ([]Comparison, error) {
	before, err := Scores(ctx, db, baseline)
	if err != nil {
		return nil, err
	}
	after, err := Scores(ctx, db, current)
	if err != nil {
		return nil, err
	}
	rows := make([]Comparison, 0, len(after))
	place := map[Group]int{}
	for i := range after {
		rows = append(rows, Comparison{Group: after[i].Group, Current: &after[i]})
		place[after[i].timeless()] = i
	}
	for i := range before {
		at, found := place[before[i].timeless()]
		if !found {
			rows = append(rows, Comparison{Group: before[i].Group, Baseline: &before[i]})
			continue
		}
		change := math.Round((rows[at].Current.Apdex-before[i].Apdex)*1000) / 1000
		rows[at].Baseline, rows[at].ApdexChange = &before[i], &change
	}
	SortComparisons(rows)
	return rows, nil
}

// SortComparisons puts first the groups whose change added the most harm, and last those with one side.
func SortComparisons(rows []Comparison) {
	slices.SortStableFunc(rows, func(a, b Comparison) int { return cmp.Compare(b.addedHarm(), a.addedHarm()) })
}

// timeless is what identifies a group in every period. The name is not part of it: an operation
// may be renamed between two queries.
func (g Group) timeless() Group {
	return Group{Domain: g.Domain, OperationID: g.OperationID, User: g.User, Client: g.Client, Version: g.Version, Session: g.Session}
}
