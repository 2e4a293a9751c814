package scoring

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/apdex/report"
)

var (
	january  = at("2026-01-10T00:00:00Z")
	february = at("2026-02-10T00:00:00Z")
	march    = at("2026-03-10T00:00:00Z")
	april    = at("2026-04-10T00:00:00Z")
)

func byName(rows []object) map[any]object {
	named := map[any]object{}
	for _, row := range rows {
		named[row["operation"]] = row
	}
	return named
}

func TestTheTargetComesFromYAMLThenTheProfileThenTheCatalog(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.publish(apdex.Settings{Domain: "d", Profile: "Основной", Targets: []apdex.Target{
		{Operation: "ByName", Target: 7 * time.Second},
		{Operation: strings.ToUpper(id(6).String()), Name: "ByUUID", Target: 1500 * time.Millisecond},
	}})
	w.log(catalogLog,
		added(january, item("d", id(1), "ByName", 2000)...),
		added(january, item("d", id(2), "InProfile", 2000)...),
		added(january, item("d", id(3), "InAnotherProfile", 2000)...),
		added(january, item("d", id(4), "Untouched", 1000)...),
		added(january, "d", id(5), "Deleted.Удельный", "", int64(30), true),
		added(january, item("other", id(7), "Foreign", 9000)...))
	w.log(catalogLog, removed(february, "d", id(5), "", "", int64(0), false))
	w.log(profileLog, added(january, "d", id(100), "Основной"), added(january, "d", id(101), "Другой"))
	w.log(linesLog,
		added(january, "d", id(100), int64(1), id(1), int64(5000)),
		added(january, "d", id(100), int64(2), id(2), int64(1000)),
		added(january, "d", id(101), int64(1), id(3), int64(5000)))
	var measurements []measurement
	for n := 1; n <= 7; n++ {
		measurements = append(measurements, measurement{domain: "d", operation: id(n), start: march, ms: 1800})
	}
	w.store(1, measurements...)
	// The logs expire, and the targets must not.
	for _, log := range []string{"operations", "profiles", "profile_operations"} {
		w.exec("TRUNCATE TABLE " + log + "_changes")
	}

	rows := byName(w.report(report.Options{}))
	require.Len(t, rows, 7)
	for name, want := range map[string][]any{
		"ByName":           {7.0, "override", false, 1.0},
		"InProfile":        {1.0, "profile", false, 0.5},
		"InAnotherProfile": {2.0, "catalog", false, 1.0},
		"Untouched":        {1.0, "catalog", true, 0.5},
		"Deleted.Удельный": {0.03, "catalog", false, 0.0},
		"ByUUID":           {1.5, "override", false, 0.5},
		id(7).String():     {1.0, "default", true, 0.5},
	} {
		row := rows[name]
		require.Equal(t, want, []any{row["target_seconds"], row["target_origin"], row["automatic_target"], row["apdex"]}, name)
	}
	total := func(filter apdex.Filter) int64 { return w.scores(apdex.Query{Filter: filter})[0].Count }
	require.EqualValues(t, 6, total(apdex.Filter{WithoutPerUnit: true}))
	require.EqualValues(t, 2, total(apdex.Filter{ProfileOnly: true}))
}

func TestAnOverrideOfTheNameAloneLeavesTheTarget(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.publish(apdex.Settings{Domain: "d", Targets: []apdex.Target{{Operation: id(1).String(), Name: "Renamed"}}})
	w.log(catalogLog, added(january, item("d", id(1), "Post", 3000)...))
	w.store(1, measurement{domain: "d", operation: id(1), start: february, ms: 2500})
	require.Subset(t, w.report(report.Options{})[0], object{"operation": "Renamed", "target_seconds": 3.0, "target_origin": "catalog", "apdex": 1.0})
}

func TestPastMeasurementsCanBeScoredByTheTargetOfTheirTime(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.publish(apdex.Settings{Domain: "d", Profile: "P"})
	w.log(catalogLog, added(january, item("d", id(1), "Post", 1000)...))
	w.log(profileLog, added(january, "d", id(100), "P"))
	w.log(linesLog, added(january, "d", id(100), int64(1), id(2), int64(100)))
	w.log(linesLog, added(february, "d", id(100), int64(2), id(1), int64(2000)))
	// 1C saves a tabular section by deleting its lines and writing them again.
	w.log(linesLog, removed(march, "d", id(100), int64(2), id(1), int64(2000)), added(march, "d", id(100), int64(2), id(1), int64(3000)))
	w.log(linesLog, removed(april, "d", id(100), int64(2), id(1), int64(3000)))
	w.publish(apdex.Settings{Domain: "d", Profile: "P", Targets: []apdex.Target{{Operation: "Post", Target: 9 * time.Second}}})
	var measurements []measurement
	for _, start := range []time.Time{january.AddDate(-1, 0, 0), february.Add(-time.Millisecond), february, march, april, time.Now().AddDate(0, 0, 1)} {
		measurements = append(measurements, measurement{domain: "d", operation: id(1), start: start, ms: 2500})
	}
	w.store(1, measurements...)

	var got [][]any
	for _, row := range w.report(report.Options{By: []string{"operation,day"}, Targets: "historical"}) {
		got = append(got, []any{row["target_seconds"], row["target_origin"], row["apdex"]})
	}
	require.Equal(t, [][]any{
		{1.0, "catalog", 0.5}, {1.0, "catalog", 0.5}, {2.0, "profile", 0.5}, {3.0, "profile", 1.0}, {1.0, "catalog", 0.5}, {9.0, "override", 1.0},
	}, got)
	require.Subset(t, w.report(report.Options{})[0], object{"target_seconds": 9.0, "apdex": 1.0})

	var steps []int64
	require.NoError(t, w.db.QueryRow(t.Context(), `SELECT groupArray(target_ms)
		FROM (SELECT target_ms FROM target_history WHERE operation = 'Post' ORDER BY valid_from)`).Scan(&steps))
	require.Equal(t, []int64{1000, 2000, 3000, 1000, 9000}, steps)
}

func TestPublishingStoresOnlyChangesAndRemovesOnlyExpiredRows(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	old, recent := time.Now().AddDate(0, 0, -32), time.Now().AddDate(0, 0, -29)
	settings := apdex.Settings{Domain: "d", TimeZone: "America/New_York", Retention: 30 * 24 * time.Hour}
	w.publish(settings)
	w.store(1, measurement{domain: "d", start: old}, measurement{domain: "d", start: recent}, measurement{domain: "other", start: old})
	count := func(query string) (n uint64) {
		require.NoError(t, w.db.QueryRow(t.Context(), "SELECT count() FROM "+query).Scan(&n))
		return n
	}

	w.publish(settings)
	require.Eventually(t, func() bool { return count("measurements WHERE domain = 'd'") == 1 }, time.Minute, 20*time.Millisecond)
	w.publish(settings)
	require.EqualValues(t, 1, count("domain_settings"))
	require.EqualValues(t, 1, count("system.mutations WHERE database = currentDatabase() AND command LIKE '%DELETE%'"))
	require.EqualValues(t, 2, count("measurements"))

	require.NoError(t, apdex.Retire(t.Context(), w.db, "d"))
	active, err := apdex.ActiveDomains(t.Context(), w.db)
	require.NoError(t, err)
	require.Empty(t, active)
	require.Len(t, w.report(report.Options{}), 2, "a retired domain, and one that was never published, can be reported on")
	w.publish(settings)
	require.EqualValues(t, 1, count("domains WHERE NOT retired"))
	require.NoError(t, apdex.Forget(t.Context(), w.db, "d"))
	require.Zero(t, count("domain_settings"))

	_, err = apdex.Publish(t.Context(), w.db, apdex.Settings{Domain: "d", TimeZone: "MSK+3"})
	require.ErrorContains(t, err, "Europe/Moscow")
}
