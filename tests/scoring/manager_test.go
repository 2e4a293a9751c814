package scoring

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"
	"gopkg.in/yaml.v3"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/apdex/report"
)

func points(durations []int64, targetMS int64) (sum int64) {
	for _, ms := range durations {
		sum += map[bool]int64{true: 1}[ms <= targetMS] + map[bool]int64{true: 1}[ms <= 4*targetMS]
	}
	return sum
}

func TestTheSuggestedTargetIsTheLeastThatReachesTheScoreAndATrialChangesNothing(t *testing.T) {
	t.Parallel()
	w, random := newWorld(t), rand.New(rand.NewPCG(1, 1))
	w.log(catalogLog, added(january, item("d", id(0), `a "name": #1`, 1000)...))
	durations, all := map[string][]int64{}, []measurement(nil)
	for n := range 30 {
		for range 1 + n*n/3 {
			durations[id(n).String()] = append(durations[id(n).String()], random.Int64N(1+int64(n)*400))
		}
		all = append(all, timings(measurement{domain: "d", operation: id(n), start: march}, durations[id(n).String()]...)...)
	}
	deleted := timings(measurement{domain: "d", operation: id(3), start: february}, 90_000, 90_000)
	w.store(1, append(all, deleted...)...)
	w.store(-1, deleted...)

	for score, hundredths := range map[string]int64{"0,85": 85, "0.7": 70, "1": 100} {
		rows := w.report(report.Options{SuggestTarget: score, TryTarget: "2,5"})
		require.Len(t, rows, 30)
		for _, row := range rows {
			own, least := durations[row["operation_id"].(string)], int64(1)
			for 100*points(own, 10*least) < 2*hundredths*int64(len(own)) {
				least++
			}
			require.Equal(t, float64(least)/100, row["suggested_target_seconds"])
			require.InDelta(t, float64(points(own, 2500))/float64(2*len(own)), row["trial_apdex"], 0.00051)
			require.InDelta(t, float64(points(own, 1000))/float64(2*len(own)), row["apdex"], 0.00051)
		}
	}

	request, err := report.Parse(report.Options{SuggestTarget: "0.85"}, time.Now())
	require.NoError(t, err)
	table, err := request.Run(t.Context(), w.db)
	require.NoError(t, err)
	var text bytes.Buffer
	require.NoError(t, report.WriteTargets(&text, table))
	var pasted struct{ Targets []map[string]string }
	require.NoError(t, yaml.Unmarshal(text.Bytes(), &pasted))
	require.Contains(t, pasted.Targets, map[string]string{"operation": `a "name": #1`, "target": "0.01s"})
	require.Equal(t, 18, strings.Count(text.String(), "a small sample"))
}

// newBureau has two months of one operation in Berlin, and a second operation that ran once.
func newBureau(t *testing.T) *world {
	w := newWorld(t)
	w.publish(apdex.Settings{Domain: "d", TimeZone: "Europe/Berlin"})
	w.log(catalogLog, added(january, item("d", id(1), "=1+1", 1000)...), added(january, item("d", id(2), "Once", 1000)...))
	during := func(start string, session int64, durations ...int64) []measurement {
		return timings(measurement{domain: "d", operation: id(1), start: at(start), session: session}, durations...)
	}
	w.store(1, slices.Concat(
		during("2026-01-31T23:59:00+01:00", 1, 9000),
		during("2026-02-02T09:00:00+01:00", 1, 1, 1), // Monday
		during("2026-03-01T00:00:00+01:00", 2, 9000), // Sunday
		during("2026-03-02T05:59:00+01:00", 2, 9000),
		during("2026-03-02T09:30:00+01:00", 2, 1, 2000),
		during("2026-03-30T17:59:59+02:00", 3, 1), // in summer time
		during("2026-03-30T18:00:00+02:00", 3, 9000),
		timings(measurement{domain: "d", operation: id(2), start: at("2026-03-03T10:00:00+01:00"), session: 3}, 9000))...)
	return w
}

func columnsOf(rows []object, names ...string) (values [][]any) {
	for _, row := range rows {
		var line []any
		for _, name := range names {
			line = append(line, row[name])
		}
		values = append(values, line)
	}
	return values
}

var lastMonth = report.Options{From: "2026-03", To: "2026-04", Baseline: "previous", Hours: "9-18", Days: "mon-fri"}

func TestWeeksMonthsSessionsAndWorkingTimeFollowTheDomainsClock(t *testing.T) {
	t.Parallel()
	w := newBureau(t)
	require.Equal(t, [][]any{{"2026-01-01", 1.0}, {"2026-02-01", 2.0}, {"2026-03-01", 7.0}}, columnsOf(w.report(report.Options{By: []string{"month"}}), "month", "count"))
	require.Equal(t, [][]any{{"2026-02-23", 1.0}, {"2026-03-02", 4.0}, {"2026-03-30", 2.0}},
		columnsOf(w.report(report.Options{By: []string{"week"}, From: "2026-03"}), "week", "count"))
	require.Equal(t, [][]any{{2.0, 4.0}, {3.0, 3.0}, {1.0, 3.0}}, columnsOf(w.report(report.Options{By: []string{"session"}}), "session", "count"))
	nights := report.Options{Hours: "23:59-06:00", Days: "sun", SuggestTarget: "1"}
	require.Equal(t, [][]any{{1.0, 9.0}}, columnsOf(w.report(nights), "count", "suggested_target_seconds"))
	require.Equal(t, [][]any{{"=1+1", 2.0, 3.0, -0.167}, {"Once", nil, 1.0, nil}}, columnsOf(w.report(lastMonth), "operation", "baseline_count", "count", "apdex_change"))
}

func TestAnSLAIsComparedWithItsBaselineAndOneIntervalDoesNotLead(t *testing.T) {
	t.Parallel()
	o := lastMonth
	o.SLA = "0.85"
	require.Equal(t, [][]any{{"=1+1", 1.0, 179.0, 1.0, 1.0, 3.0, 0.833, -0.5}, {"Once", nil, nil, 0.0, 1.0, 1.0, 0.0, nil}}, columnsOf(newBureau(t).report(o),
		"operation", "baseline_intervals_met", "baseline_intervals_no_data", "intervals_met", "intervals_missed", "count", "apdex", "sla_change"))
}

func TestAReleaseIsComparedWithTheVersionThatItReplaced(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for i, version := range []string{"1.0", "1.1", "1.0", "1.2"} {
		m := measurement{domain: "d", operation: id(1), start: march.Add(time.Duration(i) * 8 * time.Hour), version: version}
		w.store(1, timings(m, slices.Repeat([]int64{[]int64{1, 9000, 1, 2000}[i]}, 120)...)...)
	}
	require.Equal(t, [][]any{{1.0, 0.5}}, columnsOf(w.report(report.Options{Release: "latest"}), "baseline_apdex", "apdex"))
	require.Equal(t, [][]any{{1.0, 0.0}}, columnsOf(w.report(report.Options{Release: "1.1"}), "baseline_apdex", "apdex"))
	request, err := report.Parse(report.Options{Release: "9"}, time.Now())
	require.NoError(t, err)
	_, err = request.Run(t.Context(), w.db)
	require.ErrorContains(t, err, `there is no release "9"; the nearest: "1.2"`)
}

func TestAWorkbookHasRealNumbersAndDatesAndNamesAsText(t *testing.T) {
	t.Parallel()
	request, err := report.Parse(lastMonth, time.Now())
	require.NoError(t, err)
	book, err := request.Workbook(t.Context(), newBureau(t).db, (*report.Request).FindIncidents)
	require.NoError(t, err)
	var out bytes.Buffer
	require.NoError(t, book.Write(&out, true))
	require.Contains(t, out.String(), "xl/charts/chart1.xml")
	file, err := excelize.OpenReader(&out)
	require.NoError(t, err)

	rows, err := file.GetRows("Операции")
	require.NoError(t, err)
	for heading, want := range map[string]struct {
		text string
		kind excelize.CellType
	}{
		"Операция": {"=1+1", excelize.CellTypeSharedString}, "Оценка": {"плохо", excelize.CellTypeSharedString},
		"APDEX (было)": {"1.000", excelize.CellTypeUnset}, "Изменение APDEX": {"-0.167", excelize.CellTypeUnset},
	} {
		column := slices.Index(rows[0], heading)
		require.Equal(t, want.text, rows[1][column])
		kind, err := file.GetCellType("Операции", string(rune('A'+column))+"2")
		require.NoError(t, err)
		require.Equal(t, want.kind, kind, heading)
	}
	summary, err := file.GetRows("Сводка", excelize.Options{RawCellValue: true})
	require.NoError(t, err)
	require.Contains(t, summary, []string{"В сравнении с", "01.02.2026 – 28.02.2026"})
	require.Contains(t, summary, []string{"46083.375", "0.75"}) // 2 March 2026, 09:00
}
