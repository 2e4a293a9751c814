package scoring

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/apdex/report"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
)

func TestHalvesRoundUpAndLevelsIncludeTheirUpperBound(t *testing.T) {
	t.Parallel()
	w := newWorldAt(t, chtest.HTTPDSN(t))
	cases := []struct {
		satisfied, tolerating, frustrated int
		apdex                             float64
		level                             string
	}{
		{0, 1, 7, 0.063, "unacceptable"}, // 0.0625
		{500, 1, 499, 0.501, "very_poor"},
		{1, 0, 1, 0.5, "unacceptable"},
		{7, 0, 3, 0.7, "very_poor"},
		{17, 0, 3, 0.85, "poor"},
		{47, 0, 3, 0.94, "good"},
		{940, 1, 59, 0.941, "excellent"},
	}
	all := []measurement{{domain: "d", operation: id(0), start: time.Unix(0, 0)}} // 1C's empty start is not scored
	for n, c := range cases {
		all = append(all, timings(measurement{domain: "d", operation: id(n), start: march}, slices.Concat(
			slices.Repeat([]int64{1000}, c.satisfied), slices.Repeat([]int64{4000}, c.tolerating), slices.Repeat([]int64{4001}, c.frustrated))...)...)
	}
	w.store(1, all...)

	rows := w.report(report.Options{})
	for n, c := range cases {
		require.Subset(t, byName(rows)[id(n).String()], object{"apdex": c.apdex, "level": c.level})
	}
	require.Equal(t, []any{499.5, 59.5, 7.5}, []any{rows[0]["harm"], rows[1]["harm"], rows[2]["harm"]})
	require.Equal(t, "[]\n", w.print(report.Options{To: "2026-03-10"}, "json"))
}

func TestTwoReleasesOrTwoPeriodsStandSideBySide(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.log(catalogLog, added(january, item("d", id(1), "Slowed", 1000)...), added(january, item("d", id(2), "Always slow", 1000)...),
		added(january, item("d", id(3), "Gone", 1000)...))
	before := func(n int) measurement {
		return measurement{domain: "d", operation: id(n), start: february, version: "1"}
	}
	after := func(n int) measurement { return measurement{domain: "d", operation: id(n), start: march, version: "2"} }
	w.store(1, slices.Concat(
		timings(before(1), 100, 100), timings(after(1), 100, 2000),
		timings(before(2), 9000), timings(after(2), 9000, 9000, 9000),
		timings(before(3), 100))...)

	releases := w.report(report.Options{Filter: apdex.Filter{Versions: []string{"2"}}, BaselineVersions: []string{"1"}})
	require.Len(t, releases, 3)
	require.Subset(t, releases[0], object{"operation": "Slowed", "baseline_apdex": 1.0, "apdex": 0.75, "apdex_change": -0.25, "p95_seconds": 2.0})
	require.Subset(t, releases[1], object{"operation": "Always slow", "baseline_count": 1.0, "count": 3.0, "apdex_change": 0.0})
	require.Subset(t, releases[2], object{"operation": "Gone", "baseline_apdex": 1.0, "apdex": nil, "apdex_change": nil})
	require.Equal(t, releases, w.report(report.Options{From: "2026-03-01", BaselineTo: "2026-03-01"}))
}

func TestSLACountsWorkingIntervalsAndThoseWithNoDataApart(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.publish(apdex.Settings{Domain: "d", TimeZone: "Europe/Berlin"})
	w.publish(apdex.Settings{Domain: "idle", TimeZone: "Asia/Kolkata"})
	during := func(start string, durations ...int64) []measurement {
		return timings(measurement{domain: "d", start: at(start)}, durations...)
	}
	w.store(1, slices.Concat(
		during("2026-10-23T08:59:59+02:00", 9000),    // Friday, before work
		during("2026-10-23T09:00:00+02:00", 1, 2000), // exactly 0.75
		during("2026-10-23T17:59:59+02:00", 9000),
		during("2026-10-23T18:00:00+02:00", 9000),
		during("2026-10-25T02:30:00+02:00", 1), // Sunday: this hour comes twice
		during("2026-10-25T02:30:00+01:00", 9000),
		during("2026-10-26T09:00:00+01:00", 1))...)
	sla := func(o report.Options) (got [][]any) {
		o.By = []string{"domain"}
		for _, row := range w.report(o) {
			got = append(got, []any{row["intervals_met"], row["intervals_missed"], row["intervals_no_data"], row["sla"]})
		}
		return got
	}

	require.Equal(t, [][]any{{2.0, 1.0, 15.0, 0.666667}, {0.0, 0.0, 18.0, nil}},
		sla(report.Options{From: "2026-10-23", To: "2026-10-27", SLA: "0.75", Hours: "9-18", Days: "mon-fri"}))
	only := apdex.Filter{Domains: []string{"d"}}
	require.Equal(t, [][]any{{1.0, 1.0, 23.0, 0.5}}, sla(report.Options{Filter: only, From: "2026-10-25", To: "2026-10-26", SLA: "good"}))
	require.Equal(t, [][]any{{1.0, 1.0, 9*12.0 - 2, 0.5}},
		sla(report.Options{Filter: only, From: "2026-10-23", To: "2026-10-27", SLA: "good", Interval: "5m", Hours: "22:00-06:00", Days: "sat"}))
	require.Equal(t, [][]any{{2.0, 1.0, 1.0, 0.666667}},
		sla(report.Options{Filter: only, From: "2026-10-23", To: "2026-10-27", SLA: "0,5", Interval: "day"}))
}

func TestAReportSaysWhatIsMissing(t *testing.T) {
	t.Parallel()
	request, err := report.Parse(report.Options{Filter: apdex.Filter{Domains: []string{"ordres"}}}, time.Now())
	require.NoError(t, err)
	empty := chtest.Open(t)
	_, err = request.Run(t.Context(), empty)
	require.ErrorIs(t, err, apdex.ErrNoTables)
	_, err = apdex.Scores(t.Context(), empty, apdex.Query{})
	require.ErrorIs(t, err, apdex.ErrNoTables)

	w := newWorld(t)
	w.publish(apdex.Settings{Domain: "orders"})
	_, err = request.Run(t.Context(), w.db)
	require.ErrorContains(t, err, `no domain "ordres"; the nearest: "orders"`)
}
