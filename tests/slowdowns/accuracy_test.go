package slowdowns

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var (
	sites     = flag.Int("sites", 0, "evaluate the detector on this many sites for each line of the table")
	firstSeed = flag.Uint64("seed", 1000, "the seed of the first of them")
	lines     = flag.String("lines", "", "only the lines whose names hold this")
	mistakes  = flag.Bool("mistakes", false, "list each mistake")

	moscow            = time.FixedZone("MSK", 3*hour)
	twofold, fourfold = Size{2, 150}, Size{4, 40}
	office            = Shape{
		Name: "office", Operations: 40, Users: 45, Rows: 9000, Spread: 0.6, Outliers: 0.01,
		Common: 0.08, Own: 0.05, Memory: 40 * minute, Load: 1.25, Monday: 1.6, Batch: 3,
	}
)

// anyShape draws a site's size, rhythm and noise from its seed.
func anyShape(seed uint64, spread float64) Shape {
	r := rand.New(rand.NewPCG(seed, 1))
	between := func(low, high float64) float64 { return low + r.Float64()*(high-low) }
	return Shape{
		Name: fmt.Sprint("seed ", seed), Operations: []int{6, 20, 60, 300}[r.IntN(4)], Users: 12 + r.IntN(100), Rows: int(between(4000, 20000)),
		Spread: spread, Outliers: between(0, 0.03), Common: between(0.03, 0.12), Own: between(0, 0.08), Memory: between(10, 120) * minute,
		Load: between(1, 1.6), Monday: between(1.2, 2.2), Batch: between(1.5, 5), RoundTheClock: r.IntN(3) == 0,
	}
}

// plantedSite has five weeks, of which the first two are healthy. It starts on any day of the year.
func plantedSite(shape Shape, seed uint64, sizes ...Size) *Site {
	s := NewSite(shape, seed, time.Date(2026, time.January, 1+int(seed*37%365), 0, 0, 0, 0, moscow), 35)
	s.PlantDaily(14, sizes...)
	s.Finish()
	return s
}

func TestTheDetectorMeetsItsGoalsOnSitesOfManyShapes(t *testing.T) {
	t.Parallel()
	var score Score
	for seed := uint64(500); seed < 504; seed++ {
		s := plantedSite(anyShape(seed, 0.6), seed, twofold, fourfold)
		score.Add(s, s.Scan(s.Start, s.End))
	}
	said := strings.Join(score.Mistakes, "\n")
	require.GreaterOrEqual(t, score.Recall(twofold), 0.9, said)
	require.GreaterOrEqual(t, score.Recall(fourfold), 0.9, said)
	require.LessOrEqual(t, score.FalsePerWeek(), 1.0, said)
	require.GreaterOrEqual(t, score.Causes(), 0.85, said)
	require.NotEmpty(t, score.Delays)
	require.Less(t, score.MedianDelay(), 15.0)
}

// TestEvaluation prints the table of docs/incidents.md. The task "evaluate" runs it.
func TestEvaluation(t *testing.T) {
	if *sites == 0 {
		t.Skip("needs -sites")
	}
	for _, line := range []struct {
		name   string
		spread float64
		sizes  []Size
		change func(*Shape)
	}{
		{"sigma 0.6", 0.6, []Size{twofold, fourfold}, func(*Shape) {}},
		{"sigma 0.9", 0.9, []Size{twofold, fourfold}, func(*Shape) {}},
		{"sigma 1.2", 1.2, []Size{twofold, fourfold}, func(*Shape) {}},
		{"twice the noise", 0.6, []Size{twofold, fourfold}, func(s *Shape) { s.Common, s.Own = 2*s.Common, 2*s.Own }},
		{"two modes", 0.6, []Size{twofold, fourfold}, func(s *Shape) { s.TwoModes = true }},
		{"smaller", 0.6, []Size{{1.5, 150}, {2, 40}}, func(*Shape) {}},
	} {
		if !strings.Contains(line.name, *lines) {
			continue
		}
		var detector, threshold Score
		for seed := *firstSeed; seed < *firstSeed+uint64(*sites); seed++ {
			shape := anyShape(seed, line.spread)
			line.change(&shape)
			s := plantedSite(shape, seed, line.sizes...)
			detector.Add(s, s.Scan(s.Start, s.End))
			threshold.Add(s, s.Threshold())
		}
		for i, score := range []Score{detector, threshold} {
			fmt.Printf("%-16s %-9s", line.name, []string{"detector", "threshold"}[i])
			for _, size := range append(line.sizes, Size{2, 0}) {
				fmt.Printf("  x%g on %d: %3.0f%% of %d", size.Factor, size.Touches, 100*score.Recall(size), score.Planted[size])
			}
			fmt.Printf("  delay %.0f min of %d  false a week %.2f  cause %.0f%%\n", score.MedianDelay(), len(score.Delays), score.FalsePerWeek(), 100*score.Causes())
		}
		if *mistakes {
			fmt.Println(strings.Join(detector.Mistakes, "\n"))
		}
	}
}
