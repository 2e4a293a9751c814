package collapse

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// maxBoxes allows for live rows, old deletes and a stray, and keeps the statement cheap to plan.
const maxBoxes = 3

// box is the range of each time column of the key, over a run of days of the first.
type box struct {
	firstDay, lastDay int64
	low, high         []int64
}

// bounds returns a condition on the key's times that all fresh rows, or all others, meet. It changes
// no result: it lets the server skip parts and granules. One range would span all history when
// live rows come with old deletes.
func (t *Table) bounds(runs []*run, fresh bool) string {
	if len(t.clocks) == 0 {
		return "1"
	}
	var ranges []string
	for _, b := range fewest(t.boxesByDay(runs, fresh)) {
		var limits []string
		for n, i := range t.clocks {
			c := t.columns[i]
			limits = append(limits, fmt.Sprintf("%s BETWEEN %s AND %s",
				clickhouse.Quote(c.Name), c.Clock.Literal(b.low[n]), c.Clock.Literal(b.high[n])))
			// The index does not see that a range of times is one of days.
			if day := "toDate(" + c.Name + ")"; slices.Contains(t.key, day) && b.firstDay > 0 && b.lastDay < math.MaxUint16-1 && n == 0 {
				margin := int64(1) // The days of another zone are not the boxes'.
				if strings.Contains(c.Declared, "'UTC'") {
					margin = 0
				}
				limits = append(limits, fmt.Sprintf("%s BETWEEN toDate(%d) AND toDate(%d)", day, b.firstDay-margin, b.lastDay+margin))
			}
		}
		ranges = append(ranges, strings.Join(limits, " AND "))
	}
	return "(" + strings.Join(ranges, " OR ") + ")"
}

// sieve returns a condition that the rows of a query meet, and few of their neighbours in a granule.
// It rejects those by one integer, where the whole key would have to be hashed. The identity keeps
// its set out of the index's analysis, which would sort it.
func (t *Table) sieve(query string) string {
	if len(t.clocks) == 0 {
		return "1"
	}
	finest := slices.MaxFunc(t.clocks, func(a, b int) int { return t.columns[a].Clock.CompareDetail(t.columns[b].Clock) })
	return fmt.Sprintf("identity(%s) IN (SELECT %[1]s FROM (%s))", clickhouse.Quote(t.columns[finest].Name), query)
}

func (t *Table) boxesByDay(runs []*run, fresh bool) []*box {
	byDay := map[int64]*box{}
	first := t.columns[t.clocks[0]].Clock
	var b *box
	for _, r := range runs {
		for n, at := range r.all() {
			if r.isFresh(n) != fresh {
				continue
			}
			if day := first.Day(first.Ticks(at.columns[t.clocks[0]], at.row)); b == nil || b.firstDay != day {
				b = byDay[day]
				if b == nil {
					b = &box{day, day, slices.Repeat([]int64{math.MaxInt64}, len(t.clocks)), slices.Repeat([]int64{math.MinInt64}, len(t.clocks))}
					byDay[day] = b
				}
			}
			for n, i := range t.clocks {
				ticks := t.columns[i].Clock.Ticks(at.columns[i], at.row)
				b.low[n], b.high[n] = min(b.low[n], ticks), max(b.high[n], ticks)
			}
		}
	}
	return slices.SortedFunc(maps.Values(byDay), func(a, b *box) int { return cmp.Compare(a.firstDay, b.firstDay) })
}

// fewest joins neighbouring boxes across all but the widest gaps.
func fewest(boxes []*box) []*box {
	gaps := []int64{1}
	for i, b := range boxes[1:] {
		gaps = append(gaps, b.firstDay-boxes[i].lastDay)
	}
	slices.Sort(gaps)
	widestJoined := gaps[max(0, len(gaps)-maxBoxes)]
	joined := boxes[:1]
	for _, b := range boxes[1:] {
		last := joined[len(joined)-1]
		if b.firstDay-last.lastDay > widestJoined {
			joined = append(joined, b)
			continue
		}
		last.lastDay = b.lastDay
		for n := range last.low {
			last.low[n], last.high[n] = min(last.low[n], b.low[n]), max(last.high[n], b.high[n])
		}
	}
	return joined
}
