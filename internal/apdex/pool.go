package apdex

import (
	"cmp"
	"slices"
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

// PoolBy pools the scores that have the same group by the function, in the order that Scores gives.
func PoolBy(scores []Score, group func(Group) Group) []Score {
	parts := map[Group][]Score{}
	for _, s := range scores {
		parts[group(s.Group)] = append(parts[group(s.Group)], s)
	}
	pooled := make([]Score, 0, len(parts))
	for g, part := range parts {
		all := Pool(part)
		all.Group = g
		pooled = append(pooled, *all)
	}
	slices.SortFunc(pooled, func(a, b Score) int {
		return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Day, b.Day), cmp.Compare(b.Harm, a.Harm), cmp.Compare(b.Count, a.Count),
			cmp.Compare(a.User, b.User), cmp.Compare(a.Client, b.Client), cmp.Compare(a.Version, b.Version))
	})
	return pooled
}
