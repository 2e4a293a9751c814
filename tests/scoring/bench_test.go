package scoring

import (
	"flag"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/tests/chtest"
)

var (
	benchRows = flag.Int("rows", 1_000_000, "how many measurements the query benchmark spreads over 100 days")
	benchDSN  = flag.String("dsn", "", "keep the benchmark's rows in this database, and reuse them if they are there")
)

const (
	benchOperations = 500
	benchDays       = 100
)

// One domain holds all rows. Operations are used by Zipf's law, durations are log-normal around a
// median of each operation's own, there are 1,000 users, and a release comes every 10 days.
const fillSQL = `
INSERT INTO measurements (domain, operation_id, started_at, session, recorded_at, duration_ms, weight, user, failed, comment, config_version, client, sign)
WITH toUInt32(pow(%[5]d, cityHash64(number, 1) / 0xFFFFFFFFFFFFFFFF)) AS operation, cityHash64(number, 2) %% 1000 AS person
SELECT 'erp', reinterpretAsUUID(MD5(toString(operation))),
    fromUnixTimestamp64Milli(toInt64(%[3]d + number * %[4]f), 'UTC') AS start, person + 1000 * intDiv(number, 100000), start + 60,
    toInt64(randLogNormal(0, 0.9) * (100 + cityHash64(operation) %% 2000)), 1, concat('Пользователь ', toString(person)), number %% 199 = 0,
    concat('{"КонфВер":"', version, '"}'), concat('2.5.', toString(intDiv(toUnixTimestamp(start), 864000)), '.1') AS version,
    ['Тонкий клиент', 'Веб-клиент', ''][person %% 3 + 1], 1
FROM numbers(%[1]d, %[2]d)`

func fill(w *world) {
	const chunk = 1_000_000
	w.publish(apdex.Settings{Domain: "erp", TimeZone: "Europe/Moscow"})
	w.exec(`INSERT INTO operations_changes (domain, operation_id, name, target_ms, sign, _version, _arrived_at)
		SELECT 'erp', reinterpretAsUUID(MD5(toString(number))), concat('Операция', toString(number)), 500 * (1 + number % 8), 1, '1', now()
		FROM numbers(?)`, benchOperations+1)
	length := benchDays * 24 * time.Hour
	from, spacing := time.Now().Add(-length).UnixMilli(), float64(length.Milliseconds())/float64(*benchRows)
	for first := 0; first < *benchRows; first += chunk {
		w.exec(fmt.Sprintf(fillSQL, first, min(chunk, *benchRows-first), from, spacing, benchOperations))
	}
	require.Eventually(w.t, func() bool {
		var merges uint64
		return w.db.QueryRow(w.t.Context(), "SELECT count() FROM system.merges").Scan(&merges) == nil && merges == 0
	}, 10*time.Minute, time.Second)
}

// BenchmarkQueries times each query of the page, alone. The operation is the busiest one.
func BenchmarkQueries(b *testing.B) {
	if *benchDSN == "" {
		*benchDSN = chtest.DSN(b)
	}
	w := newWorldAt(b, *benchDSN)
	if len(w.scores(apdex.Query{})) == 0 {
		fill(w)
	}
	all := w.scores(apdex.Query{By: []apdex.Key{apdex.ByOperation}})
	busiest := slices.MaxFunc(all, func(a, b apdex.Score) int { return int(a.Count - b.Count) })
	require.EqualValues(b, *benchRows, w.scores(apdex.Query{})[0].Count)
	domains, err := apdex.ActiveDomains(b.Context(), w.db)
	require.NoError(b, err)
	newest, err := apdex.Newest(b.Context(), w.db, domains)
	require.NoError(b, err)

	for _, days := range []int{1, benchDays} {
		period := apdex.Period{From: newest["erp"].AddDate(0, 0, -days), To: newest["erp"]}
		step := map[int]apdex.Key{1: apdex.ByFiveMinutes, benchDays: apdex.ByDay}[days]
		domain := apdex.Query{Period: period, Filter: apdex.Filter{Domains: []string{"erp"}}}
		list, historical, operation := domain, domain, domain
		list.Percentiles, historical.Historical, operation.Operations = days == 1, true, []string{busiest.OperationID}
		ranked := operation
		ranked.Percentiles = true
		selection := apdex.Selection{Domain: "erp", OperationID: busiest.OperationID, Period: period}
		total := w.scores(ranked)[0]

		run := func(name string, query func() error) {
			b.Run(fmt.Sprintf("%dd/%s", days, name), func(b *testing.B) {
				for b.Loop() {
					require.NoError(b, query())
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(math.Round(b.Elapsed().Seconds()*1000/float64(b.N)), "ms/query")
			})
		}
		scores := func(name string, q apdex.Query, by ...apdex.Key) {
			q.By, q.Brief = by, !slices.Contains([]string{"total", "operations", "operation_total", "release_side"}, name)
			run(name, func() error { return failure(apdex.Scores(b.Context(), w.db, q)) })
		}
		run("newest", func() error { return failure(apdex.Newest(b.Context(), w.db, domains)) })
		scores("tiles", domain, apdex.ByDomain)
		scores("tile_timelines", domain, apdex.ByDomain, step)
		scores("total", domain)
		scores("timeline", domain, step)
		scores("timeline_historical", historical, step)
		scores("operations", list, apdex.ByOperation)
		scores("users", domain, apdex.ByUser)
		scores("clients", domain, apdex.ByClient)
		scores("versions", domain, apdex.ByVersion)
		run("releases", func() error { return failure(apdex.Releases(b.Context(), w.db, "erp", period)) })
		scores("operation_total", ranked, apdex.ByOperation)
		scores("operation_timeline", ranked, step)
		scores("operation_users", operation, apdex.ByUser)
		run("operation_histogram", func() error { return failure(apdex.Histogram(b.Context(), w.db, selection, 1000)) })
		run("operation_slowest", func() error { return failure(apdex.Slowest(b.Context(), w.db, selection, total, 20)) })

		if days == benchDays {
			releases, err := apdex.Releases(b.Context(), w.db, "erp", period)
			require.NoError(b, err)
			side, release := domain, releases[len(releases)/2]
			side.Period = apdex.Period{From: release.Time.AddDate(0, 0, -7), To: release.Time.AddDate(0, 0, 7)}
			side.Versions, side.Percentiles = []string{release.Version}, true
			scores("release_side", side, apdex.ByOperation)
		}
	}
}

func failure[T any](_ T, err error) error { return err }
