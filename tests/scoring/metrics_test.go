package scoring

import (
	"log/slog"
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/apdex/metrics"
	"github.com/apdex-stream/apdex-stream/internal/app/status"
	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
	"github.com/apdex-stream/apdex-stream/internal/store/health"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
)

// scrape returns each series under its name and label values, joined by spaces.
func (w *world) scrape(wantFigures bool) map[string]float64 {
	registry := prometheus.NewRegistry()
	registry.MustRegister(metrics.New(w.reader(), slog.New(slog.DiscardHandler)))
	families, err := registry.Gather()
	// On a busy machine the first reading may outlast the first scrape.
	for deadline := time.Now().Add(time.Minute); wantFigures && len(families) == 1 && time.Now().Before(deadline); {
		time.Sleep(100 * time.Millisecond)
		families, err = registry.Gather()
	}
	require.NoError(w.t, err)
	series := map[string]float64{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			name := family.GetName()
			for _, label := range metric.GetLabel() {
				name += " " + label.GetValue()
			}
			series[name] = metric.GetGauge().GetValue()
		}
	}
	return series
}

func TestMetricsKeepTheMostHarmfulOperationsAndTotalThemAll(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for _, domain := range []string{"orders", "idle", "retired"} {
		w.publish(apdex.Settings{Domain: domain})
	}
	require.NoError(t, apdex.Retire(t.Context(), w.db, "retired"))
	w.log(catalogLog, added(january, item("orders", id(0), "Twin\xff", 2000)...), added(january, item("orders", id(1), "Twin\xff", 1000)...))
	start := time.Now().Add(-2 * time.Minute)
	of := func(n int) measurement { return measurement{domain: "orders", operation: id(n), start: start} }
	all := slices.Concat(timings(of(0), 3000, 9000), timings(of(1), 9000), []measurement{
		{domain: "orders", start: start.Add(-time.Hour), ms: 9000}, {domain: "orders", start: start.AddDate(1, 0, 0)}, {domain: "retired", start: start},
	})
	for n := 2; n < 199; n++ {
		all = append(all, of(n))
	}
	w.store(1, all...)
	w.exec("INSERT INTO dead_letters (pipeline, id) VALUES ('p', 'a'), ('p', 'b')")

	series := w.scrape(true)
	twin := " orders Twin\uFFFD " + id(0).String()
	require.Subset(t, series, map[string]float64{
		"apdex_score orders": 0.988, "apdex_measurements orders satisfied": 197, "apdex_operations_omitted orders": 149,
		"apdex_operation_score" + twin: 0.25, "apdex_operation_measurements" + twin + " tolerating": 1,
		"apdex_operation_target_seconds" + twin: 2, "apdex_operation_p95_seconds" + twin: 9,
		"apdex_measurements idle satisfied": 0, "apdex_stream_newest_measurement_age_seconds idle": math.Inf(1),
		"apdex_stream_dead_letters_stored p": 2, "apdex_stream_clickhouse_readable": 1,
	})
	require.InDelta(t, 420, series["apdex_stream_newest_measurement_age_seconds orders"], 301)
	require.NotContains(t, series, "apdex_score idle", "no data is not a score of 0")
	scored := 0
	for name := range series {
		require.NotContains(t, name, "retired")
		if strings.HasPrefix(name, "apdex_operation_score") {
			scored++
		}
	}
	require.Equal(t, 50, scored)
}

func TestAnOutageShowsInMetricsAndOnThePage(t *testing.T) {
	t.Parallel()
	server := chtest.NewServer(t)
	w := &world{t: t, dsn: server.DSN("apdex")}
	reader := w.reader()
	ping := func() error {
		return reader.Do(t.Context(), func(db *clickhouse.DB) error { return db.Exec(t.Context(), "SELECT 1") })
	}
	require.NoError(t, ping())
	var answer object
	require.Equal(t, http.StatusServiceUnavailable, w.page("/api/overview", &answer))
	require.Equal(t, "no_tables", answer["code"])

	server.Kill(t)
	require.Error(t, ping())
	require.Equal(t, map[string]float64{"apdex_stream_clickhouse_readable": 0}, w.scrape(false))
	require.Equal(t, http.StatusBadGateway, w.page("/api/overview", &answer))
	var shown struct {
		Problem   object
		Pipelines []object
	}
	w.page("/api/status", &shown, status.Live{Name: "orders", State: status.Connecting, Error: "refused"})
	require.Equal(t, "clickhouse", shown.Problem["code"])
	require.Subset(t, shown.Pipelines[0], object{"pipeline": "orders", "healthy": false, "detail": "refused"})

	server.Restart(t)
	require.NoError(t, ping())
}

func TestThePageShowsPipelinesOfOtherProcessesAndItsOwn(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for _, r := range []health.Report{
		{Pipeline: "a", State: health.Streaming, Lag: 1500 * time.Millisecond},
		{Pipeline: "b", State: health.Streaming, Warnings: []health.Warning{{Code: "capture_stopped", Message: "start the job"}}},
		{Pipeline: "c", State: health.Streaming},
		{Pipeline: "d", State: health.Stopped},
	} {
		require.NoError(t, health.Publish(t.Context(), w.db, r))
	}
	w.exec("INSERT INTO dead_letters (pipeline, id) VALUES ('c', 'x')")

	var shown struct{ Pipelines []object }
	w.page("/api/status", &shown,
		status.Live{Name: "a", State: status.Running}, status.Live{Name: "d", State: status.Failed, Error: "set D_DSN"})
	require.Len(t, shown.Pipelines, 4)
	require.Subset(t, shown.Pipelines[0], object{"state": "streaming", "healthy": true, "lag_seconds": 1.5})
	require.Subset(t, shown.Pipelines[1], object{"healthy": false, "warnings": []any{object{"code": "capture_stopped", "message": "start the job"}}})
	require.Subset(t, shown.Pipelines[2], object{"healthy": false, "dead_letters": 1.0})
	require.Subset(t, shown.Pipelines[3], object{"state": "failed", "healthy": false, "detail": "set D_DSN"})
}
