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
	return Pair(before, after), err
}

// Pair is Compare for answers that are at hand.
func Pair(before, after []Score) []Comparison {
	rows := make([]Comparison, 0, len(after))
	place := map[Group]int{}
	for i := range after {
		rows = append(rows, Compared(nil, &after[i]))
		place[after[i].timeless()] = i
	}
	for i := range before {
		if at, found := place[before[i].timeless()]; found {
			rows[at] = Compared(&before[i], rows[at].Current)
		} else {
			rows = append(rows, Compared(&before[i], nil))
		}
	}
	SortComparisons(rows)
	return rows
}

// Compared returns the comparison of two sides, of which one may be nil.
func Compared(baseline, current *Score) Comparison {
	c := Comparison{Group: cmp.Or(current, baseline).Group, Baseline: baseline, Current: current}
	if baseline != nil && current != nil {
		c.ApdexChange = new(math.Round((current.Apdex-baseline.Apdex)*1000) / 1000)
	}
	return c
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
