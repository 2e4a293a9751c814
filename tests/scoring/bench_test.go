package scoring

import (
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/apdex/report"
	"github.com/apdex-stream/apdex-stream/internal/app/web/page"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
)

var (
	benchRows = flag.Int("rows", 1_000_000, "how many measurements the benchmark of the page spreads over three years")
	benchDSN  = flag.String("dsn", "", "keep the benchmark's rows in this database, and reuse them if they are there")
)

const (
	benchOperations = 500
	benchDays       = 1095
)

// Operations are used by Zipf's law around the clock, durations are log-normal around a median of each
// operation's own, there are 1,000 users, and a release comes every 10 days.
const fillSQL = `
INSERT INTO measurements (domain, operation_id, started_at, session, recorded_at, duration_ms, weight, user, failed, comment, config_version, client, sign)
WITH toUInt32(pow(%[5]d, cityHash64(number, 1) / 0xFFFFFFFFFFFFFFFF)) AS operation, cityHash64(number, 2) %% 1000 AS person
SELECT '%[6]s', arrayMap(n -> reinterpretAsUUID(MD5(toString(n))), range(1, %[5]d + 1))[operation],
    fromUnixTimestamp64Milli(toInt64(%[3]d + number * %[4]f), 'UTC') AS start, person + 1000 * intDiv(number, 100000), start + 60,
    toInt64(randLogNormal(0, 0.9) * (100 + cityHash64(operation) %% 2000)), 1, concat('Пользователь ', toString(person)), number %% 199 = 0,
    concat('{"КонфВер":"', version, '"}'), concat('2.5.', toString(intDiv(toUnixTimestamp(start), 864000)), '.1') AS version,
    ['Тонкий клиент', 'Веб-клиент', ''][person %% 3 + 1], 1
FROM numbers(%[1]d, %[2]d)`

func fill(w *world, domain, zone string, rows int) {
	const chunk = 1_000_000
	w.publish(apdex.Settings{Domain: domain, TimeZone: zone})
	if len(w.scores(apdex.Query{Filter: apdex.Filter{Domains: []string{domain}}})) > 0 {
		return
	}
	w.exec(`INSERT INTO operations_changes (domain, operation_id, name, target_ms, sign, _version, _arrived_at)
		SELECT ?, reinterpretAsUUID(MD5(toString(number))), concat('Операция', toString(number)), 500 * (1 + number % 8), 1, '1', now()
		FROM numbers(?)`, domain, benchOperations+1)
	length := benchDays * 24 * time.Hour
	from, spacing := time.Now().Add(-length).UnixMilli(), float64(length.Milliseconds())/float64(rows)
	for first := 0; first < rows; first += chunk {
		w.exec(fmt.Sprintf(fillSQL, first, min(chunk, rows-first), from, spacing, benchOperations, domain))
	}
}

// BenchmarkViews times the page's answers and some reports, one at a time and with nothing cached. The clocks of the
// large domain change twice a year, and a small one is in another zone. The operation is the busiest.
func BenchmarkViews(b *testing.B) {
	if *benchDSN == "" {
		*benchDSN = chtest.DSN(b)
	}
	w := newWorldAt(b, *benchDSN)
	fill(w, "erp", "Europe/Berlin", *benchRows)
	fill(w, "shop", "Asia/Kathmandu", *benchRows/500)
	began := time.Now()
	days := w.sum(apdex.BusyDay)
	b.Logf("%d days summed in %s", days, time.Since(began).Round(time.Second))
	require.Eventually(b, func() bool {
		var merges uint64
		return w.db.QueryRow(b.Context(), "SELECT count() FROM system.merges").Scan(&merges) == nil && merges == 0
	}, 10*time.Minute, time.Second)
	var measurements, totals uint64
	require.NoError(b, w.db.QueryRow(b.Context(), `SELECT sumIf(bytes_on_disk, table = 'measurements'), sumIf(bytes_on_disk, table = 'measurement_totals')
		FROM system.parts WHERE active AND database = currentDatabase()`).Scan(&measurements, &totals))
	b.Logf("measurements take %d MB, and their totals %d MB", measurements>>20, totals>>20)

	erp := apdex.Filter{Domains: []string{"erp"}}
	busiest := slices.MaxFunc(w.scores(apdex.Query{By: []apdex.Key{apdex.ByOperation}}), func(a, b apdex.Score) int { return int(a.Count - b.Count) })
	require.EqualValues(b, *benchRows, w.scores(apdex.Query{Filter: erp})[0].Count)

	run := func(name string, ask func()) {
		b.Run(name, func(b *testing.B) {
			var took []time.Duration
			for b.Loop() {
				began := time.Now()
				ask()
				took = append(took, time.Since(began))
			}
			slices.Sort(took)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(took[len(took)/2].Milliseconds()), "median-ms")
		})
	}
	reader := w.reader()
	view := func(name, address string) {
		run(name, func() {
			mux, response := http.NewServeMux(), httptest.NewRecorder()
			page.Mount(mux, reader, nil)
			mux.ServeHTTP(response, httptest.NewRequestWithContext(b.Context(), http.MethodGet, "/api/"+address, nil))
			require.Equal(b, http.StatusOK, response.Code, response.Body.String())
		})
	}
	operation := "operation?domain=erp&operation=" + busiest.OperationID
	for _, period := range []string{"24h", "2d", "14d", "100d", "1y", "1100d"} {
		view("scores/overview/"+period, "overview?range="+period)
		view("scores/domain/"+period, "domain?domain=erp&range="+period)
		view("scores/operation/"+period, operation+"&range="+period)
	}
	view("scores/historical/1100d", "domain?domain=erp&range=1100d&targets=historical")
	view("scores/release", "release?domain=erp")
	for _, period := range []string{"1y", "1100d"} {
		view("details/domain/"+period, "domain?domain=erp&details=on&range="+period)
		view("details/operation/"+period, operation+"&details=on&range="+period)
		view("details/user/"+period, "domain?domain=erp&user="+url.QueryEscape("Пользователь 7")+"&range="+period)
	}
	view("details/release", "release?domain=erp&details=on")

	year := apdex.Query{Period: apdex.Period{From: time.Now().AddDate(-1, 0, 0), To: time.Now()}, Filter: erp, By: []apdex.Key{apdex.ByOperation}}
	run("year/operations", func() { w.scores(year) })
	run("year/sla", func() { w.report(report.Options{From: "1y", Filter: erp, SLA: "0.85"}) })
	run("year/sla_by_operation", func() { w.report(report.Options{From: "1y", Filter: erp, SLA: "0.85", By: []string{"operation"}}) })
	run("year/sla_by_operation_in_working_hours", func() {
		w.report(report.Options{From: "1y", Filter: erp, SLA: "0.85", By: []string{"operation"}, Hours: "9-18", Days: "mon-fri"})
	})
	run("details/report_by_operation/1y", func() { w.report(report.Options{From: "1y", Filter: erp, By: []string{"operation"}}) })

	// A trial target has every row read.
	for name, scan := range map[string]struct {
		from    string
		domains []string
	}{"one_offset": {"04-01", erp.Domains}, "clock_change": {"03-15", erp.Domains}, "mixed_zones": {"03-15", []string{"erp", "shop"}}} {
		from := at(fmt.Sprintf("%d-%sT00:00:00Z", time.Now().Year()-1, scan.from))
		q := apdex.Query{Period: apdex.Period{From: from, To: from.AddDate(0, 0, 100)}, By: []apdex.Key{apdex.ByDay}, TrialTarget: time.Second, Brief: true}
		q.Domains = scan.domains
		run("scan/100d/"+name, func() { w.scores(q) })
	}
}
