package scoring

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/apdex/report"
	"github.com/apdex-stream/apdex-stream/internal/store/doubt"
	"github.com/apdex-stream/apdex-stream/internal/store/health"
)

func TestAnSLAKeepsTheTargetsOfItsTimeAndPrintsThem(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.log(catalogLog, added(january, item("d", id(1), "Post", 3000)...))
	w.log(catalogLog, added(march.Add(-time.Hour), item("d", id(1), "Post", 1000)...))
	w.store(1, measurement{domain: "d", operation: id(1), start: february, ms: 2000}, measurement{domain: "d", operation: id(1), start: march, ms: 2000})

	past := report.Options{From: "2026-02", To: "2026-03", SLA: "good"}
	require.Subset(t, w.report(past)[0], object{"sla": 1.0, "target_seconds": 3.0, "targets": "historical"})
	past.Targets = "current"
	require.Subset(t, w.report(past)[0], object{"sla": 0.0, "target_seconds": 1.0})
	require.Regexp(t, `Post +3 -> 1 +historical .* 50.00%`, w.print(report.Options{From: "2026-02", To: "2026-04", SLA: "good"}, "table"))
}

func TestAReportSaysThatItsPeriodIsOnlyPartlyStored(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	on := func(start string) []measurement { return timings(measurement{domain: "d", start: at(start)}, 1) }
	w.store(1, slices.Concat(on("2026-09-01T09:00:00Z"), on("2026-09-20T09:00:00Z"), on("2026-10-02T09:00:00Z"))...)
	september, october := report.Options{From: "2026-09", To: "2026-10"}, report.Options{From: "2026-10", To: "2026-11"}
	require.Subset(t, w.report(september)[0], object{"partial_period": false, "warning": ""})

	w.store(-1, on("2026-09-01T09:00:00Z")...)
	require.Subset(t, w.report(september)[0], object{"partial_period": true})
	require.Contains(t, w.print(september, "table"), "WARNING: the period is only partly stored for d: its measurements begin at 2026-09-20 09:00")
	require.Contains(t, w.print(report.Options{From: "2026-08", To: "2026-09"}, "table"), "no data\nWARNING: the period is only partly")
	require.Subset(t, w.report(october)[0], object{"partial_period": false})

	w.exec("INSERT INTO pipeline_health (pipeline, domain, state, lag_ms) SELECT 'd', 'd', 'stopped', dateDiff('millisecond', toDateTime64('2026-10-05 10:00:30', 3, 'UTC'), now64())")
	require.Contains(t, w.report(october)[0]["warning"], "its pipeline (stopped) has stored nothing newer than 2026-10-05 10:00")
	require.NoError(t, health.Publish(t.Context(), w.db, health.Report{Pipeline: "d", Domain: "d", State: health.Snapshot}))
	require.Contains(t, w.report(october)[0]["warning"], "its snapshot is not finished")
}

func TestADoubtIsShownBesideItsDomainsFiguresOnly(t *testing.T) {
	t.Parallel()
	w, _ := newShop(t)
	require.NoError(t, doubt.Raise(t.Context(), w.db, doubt.Doubt{Domain: "orders", Kind: "gap", Cause: "changes were lost", Fix: "run verify"}))
	const line = "orders is in doubt: changes were lost; run verify"

	for _, row := range w.report(report.Options{}) {
		require.Equal(t, row["domain"] == "orders", row["in_doubt"])
	}
	require.Contains(t, w.print(report.Options{}, "table"), "WARNING: "+line)
	require.Contains(t, w.print(report.Options{}, "csv"), `;true;false;"`+line+`"`)
	require.NotContains(t, w.print(report.Options{Filter: apdex.Filter{Domains: []string{"other"}}}, "table"), "doubt")

	require.Equal(t, 1.0, w.scrape(true)["apdex_stream_in_doubt orders gap"])

	var status struct {
		Pipelines []struct {
			Healthy bool
			Doubts  []doubt.Doubt
		}
	}
	w.page("/api/status", &status)
	require.False(t, status.Pipelines[0].Healthy)
	require.Equal(t, line, status.Pipelines[0].Doubts[0].String())
}
